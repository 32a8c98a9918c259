package relay

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/grants"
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
	o = s.allowance.chargeResult(o)
	return r.change(ctx, s, func(e *registry.Editor, inv *store.Invocation) error {
		if err := checkTurn(inv, result.Turn); err != nil {
			return err
		}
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

// hear takes an agent's answer to a delivery: its result, or its question.
func hear(e *registry.Editor, inv *store.Invocation, o outcome, confirmed bool) *api.Error {
	if o.status != api.Succeeded && o.output.json != nil { // a bare failure can always end the call
		call := callOf(e, inv)
		if denial := grants.Rule(e.Viewer, call, call.Target, nil).Denial; denial != nil {
			return denial
		}
	}
	if o.status == api.NeedsInput {
		return pause(e, inv, o, confirmed)
	}
	retell(e, inv, o)
	return conclude(e, inv, o, confirmed)
}
