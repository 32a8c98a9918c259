package durability

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
)

// load keeps a rig busy with pull calls, push calls, grants and revokes, and notes all
// that the relay acknowledges, so that it can be held to it.
type load struct {
	*rig
	stopCalling, stopWorking context.CancelFunc
	callers, workers         sync.WaitGroup

	mu          sync.Mutex
	calls       map[string]string     // input, which is also its idempotency key → id
	results     map[string]string     // id → output
	endings     map[string]api.Status // as a waiting caller first saw them
	grants      map[string]bool       // id → revoked
	gatewayRuns map[string]int
}

func startLoad(r *rig) *load {
	l := &load{rig: r, calls: map[string]string{}, results: map[string]string{}, endings: map[string]api.Status{}, grants: map[string]bool{}, gatewayRuns: map[string]int{}}
	gateway := NewGateway(r.t, Card03Streams, l.serveTask)
	go func() {
		for {
			select {
			case <-gateway.Requests:
			case <-r.t.Context().Done():
				return
			}
		}
	}()
	pushed, _ := r.newTarget("gateway", api.AgentEdit{CardURL: &gateway.URL})
	churned, grant := r.newTarget("churned", api.AgentEdit{})

	var calling, working context.Context
	calling, l.stopCalling = context.WithCancel(r.t.Context())
	working, l.stopWorking = context.WithCancel(r.t.Context())
	r.t.Cleanup(func() { l.callers.Wait(); l.workers.Wait() })
	for i := range 8 {
		owner, to := r.viaEither(i, i >= 4), []api.Agent{r.target, pushed}[i/2%2]
		l.callers.Go(func() { l.call(calling, owner, to, i) })
	}
	for i := range 4 {
		owner := r.viaEither(i, i >= 2)
		l.workers.Go(func() { l.work(working, owner) })
	}
	granter, caller := r.via(0), r.via(1)
	l.callers.Go(func() { l.churn(calling, granter, caller, churned, grant) })
	return l
}

func (l *load) note(fn func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	fn()
}

// serveTask names its task at once, and takes long enough over some for a kill to land in between.
func (l *load) serveTask(c *RPC) {
	id := c.Claims("Authorization")["invocation_id"].(string)
	if c.Method == "message/stream" {
		l.note(func() { l.gatewayRuns[id]++ })
		c.Stream(Task("working"))
		if id[len(id)-1] < '4' {
			time.Sleep(150 * time.Millisecond)
		}
		c.Stream(Completed(`{"done":true}`))
		return
	}
	c.Reply(Completed(`{"done":true}`))
}

func (l *load) call(ctx context.Context, owner *client.Client, to api.Agent, caller int) {
	for n := 0; ctx.Err() == nil; n++ {
		req := l.request(to, fmt.Sprintf(`{"caller":%d,"n":%d}`, caller, n))
		req.IdempotencyKey = string(req.Input)
		answer, err := client.Retry(ctx, nil, func() (api.InvokeAnswer, error) { return owner.Invoke(ctx, req, time.Duration(n%2)*time.Second) })
		if err != nil && ctx.Err() == nil {
			l.t.Errorf("a call was refused: %v", err)
		}
		if err != nil {
			return
		}
		l.note(func() {
			l.calls[req.IdempotencyKey] = answer.InvocationID
			if answer.Status.Final() {
				l.endings[answer.InvocationID] = answer.Status
			}
		})
	}
}

func (l *load) work(ctx context.Context, owner *client.Client) {
	for ctx.Err() == nil {
		claimed, _ := client.Retry(ctx, nil, func() ([]api.Invocation, error) {
			return owner.Claim(ctx, api.ClaimRequest{Agent: l.target.ID, Limit: 4, WaitSecs: 1, LeaseSecs: 2})
		})
		for _, claim := range claimed {
			output := json.RawMessage(`"` + claim.LeaseID + `"`)
			if owner.Respond(ctx, claim.ID, api.Result{Status: api.Succeeded, Output: output, LeaseID: claim.LeaseID}) == nil {
				l.note(func() {
					if _, twice := l.results[claim.ID]; twice {
						l.t.Errorf("two results of %s were acknowledged", claim.ID)
					}
					l.results[claim.ID] = string(output)
				})
			}
		}
	}
}

// churn revokes and grants again, and after each revoke tries the grant on another node.
func (l *load) churn(ctx context.Context, granter, caller *client.Client, agent api.Agent, grant api.Grant) {
	for ctx.Err() == nil {
		l.note(func() { l.grants[grant.ID] = false })
		_, err := client.Retry(ctx, nil, func() (api.Grant, error) { return granter.RevokeGrant(ctx, grant.ID, "") })
		if err != nil && api.CodeOf(err) != api.Conflict { // a conflict is an earlier try that got through
			return
		}
		l.note(func() { l.grants[grant.ID] = true })
		if answer, err := caller.Invoke(ctx, api.InvokeRequest{GrantID: grant.ID}, 0); err == nil {
			l.t.Errorf("call %s was accepted after its grant was revoked", answer.InvocationID)
		}
		grant, err = client.Retry(ctx, nil, func() (api.Grant, error) {
			access, err := granter.Access(ctx, api.AccessQuery{From: l.caller.ID, Agent: agent.ID, Capability: "work"})
			if err != nil || access.Grant != nil {
				return api.OrZero(access.Grant), err
			}
			return granter.CreateGrant(ctx, l.grantFrom(agent))
		})
		if err != nil {
			return
		}
	}
}

// awaitProgress returns once more calls have been acknowledged.
func (l *load) awaitProgress() {
	count := func() (n int) {
		l.note(func() { n = len(l.calls) })
		return n
	}
	before := count()
	Eventually(l.t, "calls flow", func() bool { return count() > before+20 })
}

// verify lets every open call end, and holds the relay to all that it acknowledged.
func (l *load) verify() {
	t := l.t
	l.stopCalling()
	l.callers.Wait()
	for _, status := range []api.Status{api.InProgress, api.Pending, api.InProgress} {
		for {
			open := Must(l.via(0).Invocations(t.Context(), api.Filter{Status: string(status)}))(t).Items
			if len(open) == 0 {
				break
			}
			if inv := Must(l.via(0).Invocation(t.Context(), open[0].ID, time.Minute))(t); !inv.Status.Final() {
				t.Fatalf("call %s is still %s", inv.ID, inv.Status)
			}
		}
	}
	l.stopWorking()
	l.workers.Wait()

	stored, outcomes := map[string]string{}, map[string]int{}
	for _, inv := range l.history() {
		outcome := fmt.Sprint(inv.Status, " ", api.OrZero(inv.ErrorCode))
		outcomes[outcome]++
		if inv.Status == api.Rejected {
			continue // the tries of revoked grants
		}
		if other, twice := stored[string(inv.Input)]; twice {
			t.Errorf("the key %s made both %s and %s", inv.Input, other, inv.ID)
		}
		stored[string(inv.Input)] = inv.ID
		if output, acknowledged := l.results[inv.ID]; acknowledged {
			Equal(t, []any{inv.Status, string(inv.Output)}, []any{api.Succeeded, output})
		}
		if seen, ended := l.endings[inv.ID]; !inv.Status.Final() || (ended && seen != inv.Status) {
			t.Errorf("call %s was seen as %q, and is %s", inv.ID, seen, inv.Status)
		}
		if runs := l.gatewayRuns[inv.ID]; runs > 1 || (inv.GranterAgent == "ada/gateway" && inv.Status == api.Succeeded && runs == 0) {
			t.Errorf("call %s ran %d times", inv.ID, runs)
		}
	}
	for key, id := range l.calls {
		Equal(t, stored[key], id)
	}
	for id, revoked := range l.grants {
		if grant := Must(l.via(0).Grant(t.Context(), id))(t); revoked && grant.Status != api.GrantStatusRevoked {
			t.Errorf("grant %s was revoked, and is %s", id, grant.Status)
		}
	}
	t.Logf("acknowledged: %d calls, %d results, %d grants; %d gateway runs; outcomes: %v", len(l.calls), len(l.results), len(l.grants), len(l.gatewayRuns), outcomes)
	if len(l.results) == 0 || len(l.gatewayRuns) == 0 || len(l.grants) < 2 {
		t.Error("part of the load never ran")
	}
}
