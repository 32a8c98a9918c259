package relay

import (
	"errors"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/parley-relay/parley/a2a"
	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/dial"
	"github.com/parley-relay/parley/registry"
	"github.com/parley-relay/parley/store"
)

const (
	firstRetry   = 250 * time.Millisecond
	slowestRetry = 30 * time.Second
)

// conclusion is what came of a push.
type conclusion struct {
	outcome    outcome // how the call ends, unless its fate allows another try
	fate       a2a.Fate
	retryAfter time.Duration
	handOn     bool // the task is still running, for another node to follow
}

func (r *Relay) conclusionOf(p *push, err error) (c conclusion) {
	if err == nil {
		r.reg.Seen(p.target.ID)
		c = conclusion{outcome: p.allowance.chargeResult(outcomeOfTask(p.task, p.capability)), fate: a2a.Answered}
		if p.lossy && c.outcome.status == api.Succeeded {
			c.outcome.ending = nil
		}
	} else {
		c = concludeFailure(a2a.FailureOf(err))
		c.handOn = errors.Is(err, errDraining)
	}
	// A gateway that refuses a secret may well quote it.
	if _, header, _ := r.reg.CallAuth(p.target, p.secret); header != "" {
		hide := strings.NewReplacer(strings.TrimPrefix(header, "Bearer "), "[upstream_auth]")
		c.outcome.message, c.outcome.cause = hide.Replace(c.outcome.message), hide.Replace(c.outcome.cause)
	}
	return c
}

func outcomeOfTask(task *a2a.Task, capability store.Capability) outcome {
	o, err := outcomeOf(task.Result(), capability)
	if err != nil {
		return failure(api.InvalidOutput, "%v", err)
	}
	return o
}

func concludeFailure(f *a2a.Failure) conclusion {
	result := f.Result()
	c := conclusion{outcome: outcome{status: result.Status, code: result.ErrorCode, message: result.Error, ending: result.Ending}, fate: f.Fate, retryAfter: f.RetryAfter}
	if f.Cause != nil {
		c.outcome.cause = f.Cause.Error()
	}
	switch {
	case errors.Is(f, dial.ErrRefused):
		c.fate, c.outcome.code = a2a.Answered, api.UpstreamUnreachable
		c.outcome.message = "the relay may not dial the gateway's address; its owner should check it against --allow-net"
	case f.MayBeAuth():
		c.outcome.message += " (its owner should check that it accepts the relay's JWT, or that upstream_auth is right)"
	}
	return c
}

// apply ends the call, or queues it for another try where that is safe.
func (c conclusion) apply(e *registry.Editor, inv *store.Invocation, news []api.Event) {
	if c.outcome.ending != nil {
		ending := *c.outcome.ending
		ending.Events, c.outcome.ending = news, &ending
	} else {
		record(e, inv, news...)
	}
	never := store.Capabilities.Ref(e, inv.CapabilityID).Redelivery == api.RedeliverNever
	switch {
	case c.handOn && inv.Detail.TaskID != "":
		lose(e, inv, c.outcome, time.Time{})
	case c.fate == a2a.Unsent, c.fate == a2a.Deferred && !never:
		undeliver(inv)
		requeue(e, inv, c.nextTry(e.Now, inv))
	case c.fate == a2a.Unknown, c.fate == a2a.Crashed:
		inv.Detail.TaskID = "" // if it had one, the gateway has lost it
		lose(e, inv, c.outcome, c.nextTry(e.Now, inv))
	default:
		if denial := hear(e, inv, c.outcome, false); denial != nil && denial.Code == api.HumanRequired {
			interrupt(e, inv, outcome{status: api.Failed, code: api.InputRequired, message: "the agent asked a question that no person confirmed", cause: string(c.outcome.output.json)})
		} else if denial != nil {
			finish(e, inv, outcome{status: api.Failed, code: denial.Code, message: "the gateway's result was denied", cause: denial.Message, output: c.outcome.output})
		}
	}
}

// nextTry also notes on the call why it is waiting.
func (c conclusion) nextTry(now time.Time, inv *store.Invocation) time.Time {
	wait := min(firstRetry<<min(inv.Detail.Retries, 16), slowestRetry)
	inv.Detail.Retries++
	inv.Detail.ErrorMessage, inv.Detail.Cause = clip(c.outcome.message), clip(c.outcome.cause)
	return now.Add(max(wait/2+rand.N(wait/2), c.retryAfter)).Truncate(time.Microsecond)
}
