package durability

import (
	"bufio"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/parley-relay/parley/api"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
)

// frozenRelay is answers.json: what a release said of each call, and what it takes to ask again.
type frozenRelay struct {
	Now       time.Time              `json:"now"`
	PublicURL string                 `json:"public_url"`
	MasterKey string                 `json:"master_key"`
	Peer      string                 `json:"peer"`   // the address of its gateway, and of every webhook
	Agents    map[string]frozenAgent `json:"agents"` // by account/slug
	Calls     map[string]frozenCall  `json:"calls"`  // by the state that each is in
}

type frozenAgent struct {
	Key      string `json:"key"`
	OwnerKey string `json:"owner_key"`
}

type frozenCall struct {
	ID      string                     `json:"id"`
	Caller  string                     `json:"caller"`
	Target  string                     `json:"target"`
	LeaseID string                     `json:"lease_id,omitempty"` // of the worker that has it
	Answers map[string]json.RawMessage `json:"answers"`
}

// ask reads a call in each way that its parties can.
func (f frozenRelay) ask(w *World, call frozenCall) map[string]json.RawMessage {
	caller, target := f.Agents[call.Caller].Key, f.Agents[call.Target].Key
	path := "/v1/invocations/" + call.ID
	rpc := func(method string) json.RawMessage {
		request := `{"jsonrpc":"2.0","id":1,"method":"` + method + `","params":{"id":"` + call.ID + `","historyLength":100}}`
		return JSON(w.HTTP(caller, "POST /agents/"+call.Target+"/a2a/jsonrpc", request).Body)
	}
	return map[string]json.RawMessage{
		"caller":        JSON(w.HTTP(caller, "GET "+path, "").Body),
		"target":        JSON(w.HTTP(target, "GET "+path, "").Body),
		"caller_events": storedEvents(w, caller, path),
		"target_events": storedEvents(w, target, path),
		"task_1.0":      rpc("GetTask"),
		"task_0.3":      rpc("tasks/get"),
	}
}

// storedEvents returns a call's stream as a JSON array, up to the status that follows the stored events.
func storedEvents(w *World, key, path string) json.RawMessage {
	t := w.T
	req := Must(http.NewRequestWithContext(t.Context(), http.MethodGet, w.URL+path+"/events", nil))(t)
	req.Header.Set("Authorization", "Bearer "+key)
	resp, err := http.DefaultTransport.RoundTrip(req)
	OK(t, err)
	defer resp.Body.Close()
	var events []string
	for lines := bufio.NewScanner(resp.Body); lines.Scan(); {
		data, isEvent := strings.CutPrefix(lines.Text(), "data: ")
		if !isEvent {
			continue
		}
		events = append(events, data)
		var event api.Event
		OK(t, json.Unmarshal([]byte(data), &event))
		if event.Kind == api.EventStatus {
			break
		}
	}
	return JSON("[" + strings.Join(events, ",") + "]")
}

// checkAnswers compares what this build says of each call with what the release said.
func (r *thawedRelay) checkAnswers(t *testing.T) {
	for state, call := range r.Calls {
		if state == "push handed on at shutdown" { // the relay took it over as it started
			continue
		}
		answers := r.ask(r.w, call)
		for way, frozen := range call.Answers {
			then := plain(t, frozen)
			if strings.HasPrefix(way, "target") && slices.Contains(neverSent, state) {
				continue
			}
			if fields, isObject := then.(map[string]any); isObject {
				delete(fields, "peer") // who is online is no part of a call
				if way == "target" {
					delete(fields, "context_id") // the release showed the caller's own
				}
			}
			if !keeps(plain(t, answers[way]), then) {
				t.Errorf("the call %q, read as %s, is\n%s\nand was\n%s", state, way, answers[way], Must(json.Marshal(then))(t))
			}
		}
	}
}

// neverSent are the calls that their caller's side kept back. The release showed their target too much.
var neverSent = []string{"held as an unreleased commitment", "denied while unreleased", "refused by the caller's manifest"}
