package a2adoor_test

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	sdk "github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2aclient"
	"github.com/a2aproject/a2a-go/v2/a2aclient/agentcard"
	"github.com/a2aproject/a2a-go/v2/a2acrypto"
	"github.com/a2aproject/a2a-go/v2/a2asrv"

	"github.com/parley-relay/parley/a2a"
	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
	"github.com/parley-relay/parley/internal/testing/testenv"
)

// Every target says back the input's "say", first asks "Which?" if the input has "ask",
// and works until it is cancelled if it has "hang".

type goParrot struct{}

func (goParrot) Execute(ctx context.Context, call *a2asrv.ExecutorContext) iter.Seq2[sdk.Event, error] {
	return func(yield func(sdk.Event, error) bool) {
		input, _ := call.Message.Parts[0].Data().(map[string]any)
		update := func(state sdk.TaskState, text string) bool {
			return yield(sdk.NewStatusUpdateEvent(call, state, sdk.NewMessage(sdk.MessageRoleAgent, sdk.NewTextPart(text))), nil)
		}
		switch {
		case call.StoredTask == nil && !yield(sdk.NewSubmittedTask(call, call.Message), nil), !update(sdk.TaskStateWorking, "thinking"):
		case input["hang"] == true:
			<-ctx.Done()
		case input["ask"] == true:
			update(sdk.TaskStateInputRequired, "Which?")
		case yield(sdk.NewArtifactEvent(call, sdk.NewDataPart(map[string]any{"said": input["say"]})), nil):
			yield(sdk.NewStatusUpdateEvent(call, sdk.TaskStateCompleted, nil), nil)
		}
	}
}

func (goParrot) Cancel(_ context.Context, call *a2asrv.ExecutorContext) iter.Seq2[sdk.Event, error] {
	return func(yield func(sdk.Event, error) bool) {
		yield(sdk.NewStatusUpdateEvent(call, sdk.TaskStateCanceled, nil), nil)
	}
}

func goServer(t *testing.T) string {
	mux := http.NewServeMux()
	server := httptest.NewServer(mux)
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	mux.Handle("/", a2asrv.NewJSONRPCHandler(a2asrv.NewHandler(goParrot{})))
	mux.Handle(a2asrv.WellKnownAgentCardPath, a2asrv.NewStaticAgentCardHandler(&sdk.AgentCard{
		SupportedInterfaces: []*sdk.AgentInterface{sdk.NewAgentInterface(server.URL, sdk.TransportProtocolJSONRPC)},
		Capabilities:        sdk.AgentCapabilities{Streaming: true},
	}))
	return server.URL
}

type order struct {
	Say       string
	Ask, Hang bool
}

func orderIn(raw json.RawMessage) (o order) {
	_ = json.Unmarshal(raw, &o)
	return o
}

func pullParrot(ctx context.Context, call api.Invocation) (json.RawMessage, error) {
	o := orderIn(call.Input)
	if call.Reply != nil {
		o = orderIn(call.Reply)
	}
	switch err := client.Report(ctx, api.Progress{Message: "thinking"}); {
	case err != nil:
		return nil, err
	case o.Hang:
		<-ctx.Done()
		return nil, ctx.Err()
	case o.Ask:
		return nil, client.Ask(JSON(`"Which?"`))
	}
	return fmt.Appendf(nil, `{"said":%q}`, o.Say), nil
}

func hybridServer(t *testing.T) string {
	return NewGateway(t, `{"supported_interfaces":[{"url":"$URL/a2a/jsonrpc","protocol_binding":"JSONRPC","protocol_version":"0.3"}]}`, func(c *RPC) {
		if c.Method == "tasks/get" {
			c.Reply(`{"id":"t","status":{"state":"working"}}`)
		} else if c.Method != "SendMessage" {
			c.Fail(200, -32601, "unknown method")
		} else if o := orderIn(c.Params.Message.Parts[0].Data); o.Hang {
			c.Reply(`{"id":"t","status":{"state":"working"}}`)
		} else {
			c.Reply(`{"id":"t","status":{"state":"completed"},"artifacts":[{"parts":[{"data":{"said":"` + o.Say + `"}}]}]}`)
		}
	}).URL
}

type target struct {
	Card      string `json:"card"`
	Converses bool   `json:"converses"`
}

type results = map[string]map[string]string

func TestOfficialClientsReachEveryKindOfAgent(t *testing.T) {
	w := newWorld(t)
	ada, bob := w.NewAgent("ada"), w.NewOwner("bob")
	targets, want := map[string]target{}, results{}
	add := func(name, gateway string) *Agent {
		agent := bob.NewAgent(name, api.AgentEdit{CardURL: api.OrNil(gateway)})
		ada.Befriend(agent)
		targets[name] = target{agent.Allow(ada, "work").CardURL, name != "hybrid"}
		want[name] = map[string]string{"send": "completed hello", "get": "completed hello", "stream": "again completed", "cancel": "canceled"}
		if name != "hybrid" {
			want[name]["stream"], want[name]["question"] = "thinking again completed", "input-required Which?, completed blue"
		}
		return agent
	}
	add("early", testenv.NodeServer(t, "agent-0.3.js"))
	add("current", goServer(t))
	add("hybrid", hybridServer(t))
	serve(t, &client.Worker{Client: add("pull", "").Client, Handler: pullParrot})
	forwardTo(t, add("forwarded", ""), goServer(t))

	for _, version := range []string{"0.3", "1.0"} {
		t.Run("JavaScript "+version, func(t *testing.T) {
			t.Parallel()
			var got results
			printed := Must(testenv.Node(t, "caller.js", version, ada.Key, string(Must(json.Marshal(targets))(t))).Output())(t)
			OK(t, json.Unmarshal(printed, &got))
			Equal(t, got, want)
		})
	}
	for binding, transport := range map[string]func(*http.Client) a2aclient.FactoryOption{"JSON-RPC": a2aclient.WithJSONRPCTransport, "HTTP+JSON": a2aclient.WithRESTTransport} {
		t.Run("Go "+binding, func(t *testing.T) {
			t.Parallel()
			keys := a2acrypto.NewJWKSKeyResolver(nil, []string{w.URL + a2a.JWKSPath})
			resolver := agentcard.Resolver{Verifier: a2acrypto.NewVerifier(a2acrypto.VerifierConfig{KeyResolver: keys})}
			for name, target := range targets {
				card := Must(resolver.Resolve(t.Context(), target.Card))(t)
				c := Must(a2aclient.NewFromCard(t.Context(), card, a2aclient.WithDefaultsDisabled(), transport(&http.Client{Transport: bearer(ada.Key)})))(t)
				Equal(t, results{name: exercise(t, c, target.Converses)}, results{name: want[name]})
				Equal(t, []int{len(card.Signatures), len(Must(c.GetExtendedAgentCard(t.Context(), &sdk.GetExtendedAgentCardRequest{}))(t).Skills)}, []int{2, 1})
			}
		})
	}
}

type bearer string

func (key bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+string(key))
	return http.DefaultTransport.RoundTrip(r)
}

func stateWord(status sdk.TaskStatus) string {
	return strings.ToLower(strings.ReplaceAll(strings.TrimPrefix(string(status.State), "TASK_STATE_"), "_", "-"))
}

func word(parts sdk.ContentParts) string {
	if data, ok := parts[0].Data().(map[string]any); ok {
		return fmt.Sprint(data["said"])
	}
	return parts[0].Text()
}

func gist(task *sdk.Task) string {
	if len(task.Artifacts) > 0 {
		return stateWord(task.Status) + " " + word(task.Artifacts[0].Parts)
	}
	return stateWord(task.Status) + " " + word(task.Status.Message.Parts)
}

func exercise(t *testing.T, c *a2aclient.Client, converses bool) map[string]string {
	request := func(key string, value any, taskID sdk.TaskID) *sdk.SendMessageRequest {
		m := sdk.NewMessage(sdk.MessageRoleUser, sdk.NewDataPart(map[string]any{key: value}))
		m.TaskID = taskID
		return &sdk.SendMessageRequest{Message: m, Config: &sdk.SendMessageConfig{ReturnImmediately: key == "hang"}}
	}
	send := func(key string, value any, taskID sdk.TaskID) *sdk.Task {
		return Must(c.SendMessage(t.Context(), request(key, value, taskID)))(t).(*sdk.Task)
	}
	sent := send("say", "hello", "")
	seen := map[string]string{"send": gist(sent), "get": gist(Must(c.GetTask(t.Context(), &sdk.GetTaskRequest{ID: sent.ID}))(t))}
	Equal(t, Must(c.ListTasks(t.Context(), &sdk.ListTasksRequest{ContextID: sent.ContextID}))(t).Tasks[0].ID, sent.ID)

	var last sdk.TaskStatus
	for event, err := range c.SendStreamingMessage(t.Context(), request("say", "again", "")) {
		switch OK(t, err); event := event.(type) {
		case *sdk.TaskArtifactUpdateEvent:
			seen["stream"] += word(event.Artifact.Parts) + " "
		case *sdk.TaskStatusUpdateEvent:
			last = event.Status
			if last.Message != nil {
				seen["stream"] += word(last.Message.Parts) + " "
			}
		}
	}
	seen["stream"] += stateWord(last)
	seen["cancel"] = stateWord(Must(c.CancelTask(t.Context(), &sdk.CancelTaskRequest{ID: send("hang", true, "").ID}))(t).Status)
	if converses {
		asked := send("ask", true, "")
		seen["question"] = gist(asked) + ", " + gist(send("say", "blue", asked.ID))
	}
	return seen
}
