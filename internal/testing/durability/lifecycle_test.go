package durability

import (
	"flag"
	"fmt"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/parley-relay/parley/api"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
)

func init() {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "12", "rapid.steps": "30", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil { // the command line can still override these
			panic(err)
		}
	}
}

// The model's clock ticks in hours, so the real time that a test takes does not matter.
const (
	leaseHours    = 2
	deadlineHours = 24
)

type modelCall struct {
	id, lease            string
	status               api.Status
	deliveries           int
	deadline, leaseUntil int // 0 for no lease
}

// lifecycle drives one pull agent's calls beside a model of the documented rules.
type lifecycle struct {
	w        *World
	ada, bob *Agent
	policy   api.Redelivery
	grant    api.Grant
	hour     int
	calls    []*modelCall
}

func (m *lifecycle) pick(t *rapid.T) *modelCall {
	if len(m.calls) == 0 {
		t.Skip()
	}
	return m.calls[len(m.calls)-1-rapid.IntRange(0, min(3, len(m.calls)-1)).Draw(t, "age")]
}

func expect(t *rapid.T, err error, allowed bool) bool {
	if (err == nil) != allowed || (err != nil && api.CodeOf(err).HTTPStatus() != 409) {
		t.Fatalf("got %v, and the model says allowed: %v", err, allowed)
	}
	return allowed
}

func (c *modelCall) held() bool { return !c.status.Final() && c.lease != "" }

func (c *modelCall) withdraw() {
	c.status = api.Rejected
	if c.deliveries > 0 {
		c.status = api.Failed
	}
}

func (m *lifecycle) Invoke(*rapid.T) {
	m.calls = append(m.calls, &modelCall{id: m.ada.Send(m.bob.Request("work", `{}`)), status: api.Pending, deadline: m.hour + deadlineHours})
}

func (m *lifecycle) Claim(t *rapid.T) {
	hours := rapid.SampledFrom([]int{leaseHours, leaseHours, 0}).Draw(t, "lease")
	claimed := Must(m.bob.Claim(t.Context(), api.ClaimRequest{Limit: 1, LeaseSecs: hours * 3600}))(m.w.T)
	oldest := slices.IndexFunc(m.calls, func(c *modelCall) bool { return c.status == api.Pending })
	if (oldest < 0) != (len(claimed) == 0) || (oldest >= 0 && claimed[0].ID != m.calls[oldest].id) {
		t.Fatalf("claimed %v, want call %d", claimed, oldest)
	}
	if oldest >= 0 {
		c := m.calls[oldest]
		c.status, c.lease, c.leaseUntil = api.InProgress, claimed[0].LeaseID, 0
		c.deliveries++
		if hours > 0 {
			c.leaseUntil = m.hour + hours
		}
	}
}

func (m *lifecycle) Heartbeat(t *rapid.T) {
	if c := m.pick(t); expect(t, Err(m.bob.Heartbeat(t.Context(), c.id, api.LeaseRequest{LeaseID: c.lease, LeaseSecs: leaseHours * 3600})), c.held()) {
		c.status, c.leaseUntil = api.InProgress, m.hour+leaseHours
	}
}

func (m *lifecycle) Release(t *rapid.T) {
	if c := m.pick(t); expect(t, Err(m.bob.Release(t.Context(), c.id, c.lease)), c.status == api.InProgress) {
		c.status, c.lease, c.deliveries = api.Pending, "", c.deliveries-1
	}
}

func (m *lifecycle) Respond(t *rapid.T) {
	if c := m.pick(t); expect(t, m.bob.Answer(api.Invocation{ID: c.id, LeaseID: c.lease}, `1`), c.held()) {
		c.status = api.Succeeded
	}
}

func (m *lifecycle) Cancel(t *rapid.T) {
	if c := m.pick(t); expect(t, Err(m.ada.CancelInvocation(t.Context(), c.id)), !c.status.Final()) {
		c.withdraw()
	}
}

func (m *lifecycle) Regrant(t *rapid.T) {
	if rapid.IntRange(0, 2).Draw(t, "rarely") != 2 {
		t.Skip()
	}
	Must(m.bob.Owner.RevokeGrant(t.Context(), m.grant.ID, ""))(m.w.T)
	m.grant = m.bob.Allow(m.ada, "work")
	for _, c := range m.calls {
		if !c.status.Final() {
			c.withdraw()
		}
	}
}

func (m *lifecycle) Wait(t *rapid.T) {
	hours := rapid.SampledFrom([]int{1, 2, 2, 11}).Draw(t, "hours")
	m.hour += hours
	m.w.Clock.Advance(time.Duration(hours) * time.Hour)
	for _, c := range m.calls {
		switch {
		case c.status.Final():
		case m.hour >= c.deadline:
			c.status = api.Timeout
		case c.status == api.Pending || c.leaseUntil == 0 || m.hour < c.leaseUntil:
		case m.policy == api.RedeliverNever:
			c.status = api.Failed
		case m.policy == api.RedeliverAuto && c.deliveries >= 3:
			c.status = api.Timeout
		default:
			c.status = api.Pending
		}
	}
}

func (m *lifecycle) Check(t *rapid.T) {
	var want, got []string
	for _, c := range slices.Backward(m.calls) {
		want = append(want, fmt.Sprint(c.id, " ", c.status, " ", c.deliveries))
	}
	for giveUp := time.Now().Add(5 * time.Second); time.Now().Before(giveUp); <-time.After(10 * time.Millisecond) { // the sweeper follows the clock
		got = nil
		for _, inv := range Must(m.bob.Invocations(t.Context(), api.Filter{}))(m.w.T).Items {
			got = append(got, fmt.Sprint(inv.ID, " ", inv.Status, " ", inv.Deliveries))
		}
		if slices.Equal(got, want) {
			return
		}
	}
	t.Fatalf("the relay has %q, and the model %q", got, want)
}

func TestLifecycleMatchesItsModel(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		ada, owner, runs := w.NewAgent("ada"), w.NewOwner("bob"), 0
		rapid.Check(t, func(t *rapid.T) {
			runs++
			m := &lifecycle{w: w, ada: ada, bob: owner.NewAgent(fmt.Sprint("run-", runs), api.AgentEdit{})}
			m.policy = rapid.SampledFrom([]api.Redelivery{api.RedeliverAuto, api.RedeliverAlways, api.RedeliverNever}).Draw(t, "policy")
			ada.Befriend(m.bob)
			m.bob.Offer("work", api.CapabilityEdit{Redelivery: m.policy})
			m.grant = m.bob.Allow(ada, "work")
			t.Repeat(rapid.StateMachineActions(m))
		})
	})
}
