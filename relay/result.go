package relay

import (
	"cmp"
	"context"
	"encoding/json"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/manifest"
	"github.com/parley-relay/parley/internal/schema"
	"github.com/parley-relay/parley/internal/wire"
	"github.com/parley-relay/parley/registry"
	"github.com/parley-relay/parley/store"
)

// Respond ends a claimed call with its result. The first result wins, even after a lapse.
func (r *Relay) Respond(ctx context.Context, actor registry.Actor, id string, result api.Result) (api.Invocation, error) {
	s, err := r.subject(ctx, actor, id, serving)
	if err != nil {
		return api.Invocation{}, err
	}
	o, err := outcomeOf(result, s.capability)
	if err != nil {
		return api.Invocation{}, err
	}
	shown, err := r.change(ctx, s, func(e *registry.Editor, inv *store.Invocation) error {
		confirmed := result.ConfirmedByHuman && actor.AgentID == ""
		err := checkHolder(inv, result.LeaseID, api.NotClaimed)
		if err == nil || (confirmed && isDraft(inv)) {
			if denial := hear(e, inv, o, confirmed); denial != nil {
				return denial
			}
			return nil
		}
		if inv.Status.Final() && holds(inv, result.LeaseID) {
			keepLate(e, inv, o)
		}
		return err
	})
	if err == nil {
		r.usage.add(shown.GranteeAccountID, o.size())
	}
	return shown, err
}

func needsHuman(v *registry.Viewer, inv *store.Invocation) bool {
	return store.Capabilities.Ref(v, inv.CapabilityID).Semantics == api.HumanInLoop
}

func outcomeOf(result api.Result, capability store.Capability) (outcome, error) {
	o, err := judgeResult(result, capability)
	if result.Ending == nil || err != nil {
		return o, err
	}
	ending := *result.Ending
	ending.Events, err = checkEvents(ending.Events)
	o.ending = &ending
	return o, cmp.Or(err, checkContent(ending.Message))
}

// size is what the outcome costs its caller's quota.
func (o outcome) size() int { return max(len(o.output.json), weigh(api.OrZero(o.ending).Events)) }

func judgeResult(result api.Result, capability store.Capability) (outcome, error) {
	switch result.Status {
	case api.Succeeded:
		commitment, badCommitment := manifest.CheckCommitment(result.Commitment)
		o, err := judgeOutput(result.Output, capability)
		o.commitment = commitment
		return o, cmp.Or(err, badCommitment)
	case api.Failed:
		o := failure(api.AgentFailed, "%s", cmp.Or(result.Error, "the agent gave no reason"))
		if result.ErrorCode == api.UpstreamFailed || result.ErrorCode == api.OutcomeUnknown {
			o.code = result.ErrorCode
		}
		var err error
		if !wire.IsNull(result.Output) {
			o.output, err = checkPayload("output", result.Output, api.InvalidRequest)
		}
		return o, err
	case api.NeedsInput:
		if wire.IsNull(result.Output) {
			return outcome{}, api.Errorf(api.InvalidRequest, "input_required needs the question as its output")
		}
		question, err := checkPayload("question", result.Output, api.InvalidRequest)
		return outcome{status: api.NeedsInput, output: question}, err
	}
	return outcome{}, api.Errorf(api.InvalidRequest, "status must be succeeded, failed or input_required")
}

// judgeOutput turns an output that does not fit the schema into a failure, which keeps it.
func judgeOutput(raw json.RawMessage, capability store.Capability) (outcome, error) {
	if len(raw) == 0 {
		raw = json.RawMessage("null")
	}
	output, err := checkPayload("output", raw, api.InvalidRequest)
	if err != nil {
		return outcome{}, err
	}
	o := outcome{status: api.Succeeded}
	if misfit := schema.Check(capability.OutputSchema, output.json); misfit != nil {
		o = failure(api.InvalidOutput, "the agent's output does not fit the schema of %s", capability.Name)
		o.cause = misfit.Error() // it can quote the output, which the caller is not given
	}
	o.output = output
	return o, nil
}

// holds reports whether a worker has the call's latest delivery. Stock workers send no lease id.
func holds(inv *store.Invocation, leaseID string) bool {
	return !inv.Push && inv.LeaseID != "" && (leaseID == "" || leaseID == inv.LeaseID)
}

func checkHolder(inv *store.Invocation, leaseID string, unclaimed api.Code) error {
	switch {
	case inv.Status.Final():
		return settled(inv)
	case isDraft(inv):
		return api.Errorf(api.AlreadySettled, "the call already has a result, which waits for an owner").WithHint("see `parley approvals list`")
	case inv.Detail.Asking > 0:
		return api.Errorf(api.AlreadySettled, "the call is waiting for its caller's reply").WithHint("it comes back to the inbox with that")
	case holds(inv, leaseID):
		return nil
	case holds(inv, ""):
		return api.Errorf(api.LeaseSuperseded, "the lease lapsed, and the call has been delivered again").WithHint("stop working on it")
	}
	return api.Errorf(unclaimed, "the call has not been claimed").WithHint("take it from the inbox first, with `parley inbox pull`")
}

func settled(inv *store.Invocation) error {
	refusal := api.Errorf(api.AlreadySettled, "the call has already ended as %s", inv.Status)
	if inv.Detail.ErrorCode != "" {
		refusal.Message += " (" + string(inv.Detail.ErrorCode) + ")"
	}
	return refusal
}

// Heartbeat renews a claim's lease, and returns the call without its payloads. If asked
// to wait, it returns early when the call ends, which is how a worker learns to stop.
func (r *Relay) Heartbeat(ctx context.Context, actor registry.Actor, id string, req api.LeaseRequest) (shown api.Invocation, err error) {
	shown, err = r.act(ctx, actor, id, serving, func(e *registry.Editor, inv *store.Invocation) error {
		err := checkHolder(inv, req.LeaseID, api.NotClaimed)
		if err == nil {
			renew(e.Viewer, inv, api.Seconds(req.LeaseSecs, api.MaxLease))
			save(e, inv)
		}
		return err
	})
	if err == nil && req.WaitSecs > 0 {
		err = r.await(ctx, actor, id, api.Seconds(req.WaitSecs, api.MaxWait), func(v *registry.Viewer, inv store.Invocation) { shown = show(v, inv) })
	}
	return shown, err
}

// Release gives back a claimed call that was not worked on. It does not count as a delivery.
func (r *Relay) Release(ctx context.Context, actor registry.Actor, id string, req api.LeaseRequest) (api.Invocation, error) {
	return r.act(ctx, actor, id, serving, func(e *registry.Editor, inv *store.Invocation) error {
		if inv.Status != api.InProgress {
			return api.Errorf(api.NotReleasable, "the call is %s, and only one in progress can be released", inv.Status)
		}
		err := checkHolder(inv, req.LeaseID, api.NotReleasable)
		if err == nil {
			undeliver(inv)
			audit(e, inv, callRequeued, "released by its worker", store.Payload{})
			requeue(e, inv, time.Time{})
		}
		return err
	})
}

// Cancel ends a call at its caller's wish.
func (r *Relay) Cancel(ctx context.Context, actor registry.Actor, id string) (api.Invocation, error) {
	return r.act(ctx, actor, id, calling, func(e *registry.Editor, inv *store.Invocation) error {
		if inv.Status.Final() {
			return settled(inv)
		}
		withdraw(e, inv, api.Cancelled, "the caller cancelled it")
		return nil
	})
}
