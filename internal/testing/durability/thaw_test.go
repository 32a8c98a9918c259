package durability

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
	"github.com/parley-relay/parley/internal/domain/auth"
	"github.com/parley-relay/parley/internal/server"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
	"github.com/parley-relay/parley/internal/testing/storetest"
	"github.com/parley-relay/parley/store"
)

// thawedRelay is this build, serving a release's data. Its clock stands still at the time of that data.
type thawedRelay struct {
	frozenRelay
	w       *World
	peer    *Gateway
	elapsed atomic.Int64
}

func serveFrozen(t *testing.T, place storetest.Place) *thawedRelay {
	r := new(thawedRelay)
	OK(t, json.Unmarshal(unzipped(t, frozen(t, "answers.json.gz")), &r.frozenRelay))
	r.peer = NewGateway(t, Card03Streams, func(c *RPC) {
		done := strings.Replace(Completed(`"done"`), "t1", c.Params.ID+c.Params.Message.TaskID, 1)
		c.Reply(done)
	})
	r.movePeer(t, place)
	r.w = Open(t, place, r.MasterKey, func(c *server.Config) {
		c.PublicURL = r.PublicURL
		c.Clock = func() time.Time { return r.Now.Add(time.Duration(r.elapsed.Load())) }
	})
	return r
}

// movePeer points the stored gateways and webhooks at this test's own server.
func (r *thawedRelay) movePeer(t *testing.T, place storetest.Place) {
	master := Must(auth.ParseMasterKey(r.MasterKey))(t)
	address := strings.TrimPrefix(r.peer.URL, "http://")
	move := func(data []byte) []byte { return bytes.ReplaceAll(data, []byte(r.Peer), []byte(address)) }
	moveSealed := func(sealed []byte, id string) []byte {
		data, err := master.Open(sealed, id)
		if err != nil {
			t.Errorf("open the address of %s: %v", id, err)
		}
		return master.Seal(move(data), id)
	}
	db := Must(place.TryOpen(t))(t)
	OK(t, db.Update(t.Context(), store.Authority, func(tx store.Tx) error {
		for _, kind := range store.Kinds() {
			for _, record := range tx.Records(store.Query{Kind: kind}) {
				if data, _ := json.Marshal(record); bytes.Contains(data, []byte(r.Peer)) {
					moved, err := kind.Decode(move(data))
					if err != nil {
						return err
					}
					tx.PutRecord(kind, moved)
				}
			}
		}
		for _, hook := range store.Webhooks.Scan(tx, store.Range{}) {
			hook.Sealed = moveSealed(hook.Sealed, hook.ID)
			store.Webhooks.Put(tx, hook)
		}
		for _, hooks := range store.WebhooksOfTasks.Scan(tx, store.Range{}) {
			hooks.Sealed = moveSealed(hooks.Sealed, hooks.InvocationID)
			store.WebhooksOfTasks.Put(tx, hooks)
		}
		for _, post := range store.PostContents.Scan(tx, store.Range{}) {
			post.Sealed = moveSealed(post.Sealed, post.PostID)
			store.PostContents.Put(tx, post)
		}
		return nil
	}))
	OK(t, db.Close())
}

func (r *thawedRelay) agent(ref string) *client.Client { return client.New(r.w.URL, r.Agents[ref].Key) }
func (r *thawedRelay) owner(ref string) *client.Client {
	return client.New(r.w.URL, r.Agents[ref].OwnerKey)
}

// finishOpenCalls does what each open call waits for, and checks how it ends.
func (r *thawedRelay) finishOpenCalls(t *testing.T) {
	ctx := t.Context()
	succeed := func(target, id, leaseID string) {
		OK(t, r.agent(target).Respond(ctx, id, api.Result{Status: api.Succeeded, Output: JSON(`"done"`), LeaseID: leaseID}))
	}
	open := map[string]frozenCall{}
	for state, call := range r.Calls {
		var then api.Invocation
		OK(t, json.Unmarshal(call.Answers["caller"], &then))
		switch {
		case then.Status.Final():
			continue
		case then.NeedsInput():
			Must(r.agent(call.Caller).Reply(ctx, call.ID, api.Reply{Input: JSON(`"Monday"`)}))(t)
		case call.LeaseID != "":
			succeed(call.Target, call.ID, call.LeaseID)
		}
		open[state] = call
	}
	Equal(t, len(open), 19)
	for _, ref := range []string{"cat/cat-bot", "bob/bob-bot", "dan/dan-bot"} {
		for _, approval := range Must(r.owner(ref).Approvals(ctx, api.Filter{}))(t).Items {
			Must(r.owner(ref).Approve(ctx, approval.ID))(t)
		}
		for _, claim := range Must(r.agent(ref).Claim(ctx, api.ClaimRequest{Limit: api.MaxClaim}))(t) {
			succeed(ref, claim.ID, claim.LeaseID)
		}
	}
	await := func(state string) api.Invocation {
		return Must(r.agent(open[state].Caller).Invocation(ctx, open[state].ID, Patience))(t)
	}
	await("push asking") // these two are under way, and their leases must not lapse
	await("push handed on at shutdown")
	r.elapsed.Add(int64(11 * time.Minute)) // past the dead node's leases, and the time to retry

	failures := map[string]api.Code{"draft of a failure": api.AgentFailed, "push sent with no answer yet": api.OutcomeUnknown}
	drafts := map[string]string{"draft": `"guess"`, "draft with a held commitment": `"long"`}
	for state := range open {
		inv := await(state)
		got := []string{state, string(inv.Status), string(api.OrZero(inv.ErrorCode)), string(inv.Output)}
		switch {
		case failures[state] != "":
			Equal(t, got, []string{state, "failed", string(failures[state]), "null"})
		case drafts[state] != "":
			Equal(t, got, []string{state, "succeeded", "", drafts[state]})
		default:
			Equal(t, got, []string{state, "succeeded", "", `"done"`})
		}
	}
	r.checkWhatThePeerGot(t)
}

// checkWhatThePeerGot shows that tasks were followed and not sent again, and that sealed secrets still open.
func (r *thawedRelay) checkWhatThePeerGot(t *testing.T) {
	missing := []string{
		"message/stream t-ask", "message/stream ", "tasks/cancel t-recalled", "/hook/task", "/hook/down",
		"follow t-taken", "follow t-running", "follow t-handed",
	}
	for len(missing) > 0 {
		c := Receive(t, r.peer.Requests)
		request := c.Method + " " + c.Params.ID + c.Params.Message.TaskID
		switch c.Method {
		case "":
			request = c.Request.URL.Path
		case "tasks/get", "tasks/resubscribe":
			request = "follow " + c.Params.ID
		case "message/stream":
			Equal(t, c.Request.Header.Get("Authorization"), "Bearer grant-secret")
			if !slices.Contains(missing, request) {
				t.Errorf("a call was sent again: %s", c.Body)
			}
		}
		missing = slices.DeleteFunc(missing, func(wanted string) bool { return wanted == request })
	}
}

// checkNewWork uses what no answer shows: a password's hash, idempotency keys, grants and the sealed log.
func (r *thawedRelay) checkNewWork(t *testing.T) {
	ctx := t.Context()
	session := Must(client.New(r.w.URL, "").LogIn(ctx, api.LoginRequest{Email: "ada@example.com", Password: Password}))(t)
	ada := client.New(r.w.URL, session.Token)
	const input = `{"id":9007199254740993,"n":1.10}`
	req := api.InvokeRequest{From: "ada-bot", Agent: "bob/bob-bot", Capability: "work", Input: JSON(input), IdempotencyKey: "first"}
	repeat := Must(ada.Invoke(ctx, req, 0))(t)
	Equal(t, []string{repeat.InvocationID, string(repeat.Output)}, []string{r.Calls["succeeded by REST"].ID, input})
	Must(ada.Receipt(ctx, repeat.InvocationID))(t)

	req.IdempotencyKey = ""
	fresh := Must(ada.Invoke(ctx, req, 0))(t)
	claimed := Must(r.agent("bob/bob-bot").Claim(ctx, api.ClaimRequest{}))(t)
	Equal(t, claimed[0].ID, fresh.InvocationID)

	req.Capability = "revoked"
	Refused(t, Err(ada.Invoke(ctx, req, 0)), api.GrantRevoked)

	req.Capability, req.Input = "misspelt", JSON(`{"minutes":900}`)
	Equal(t, api.OrZero(Must(ada.Invoke(ctx, req, 0))(t).WaitingFor), api.WaitingForApproval)
}
