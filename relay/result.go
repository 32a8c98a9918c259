package relay

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/parley-relay/parley/a2a"
	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/grants"
	"github.com/parley-relay/parley/internal/delegation"
	"github.com/parley-relay/parley/internal/delegation/manifest"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/internal/format/message"
	"github.com/parley-relay/parley/internal/format/schema"
	"github.com/parley-relay/parley/internal/format/wire"
	"github.com/parley-relay/parley/store"
)

// result is an agent's answer to a delivery, or the relay's reason for ending a call.
type result struct {
	status     api.Status // or api.NeedsInput, for a question
	code       api.Code
	reason     string
	cause      string // more of the reason, for the serving side only
	output     content
	commitment *api.Commitment
	ending     api.Ending // if it came from an A2A server
}

func failure(code api.Code, format string, args ...any) result {
	return result{status: api.Failed, code: code, reason: fmt.Sprintf(format, args...)}
}

// Respond ends a claimed call with its result. The first result wins, even after a lapse.
func (r *Relay) Respond(ctx context.Context, actor txn.Actor, id string, given api.Result) (api.Invocation, error) {
	s, err := r.subject(ctx, actor, id, serving)
	if err != nil {
		return api.Invocation{}, err
	}
	res, err := checkResult(given, s.capability)
	if err != nil {
		return api.Invocation{}, err
	}
	res = s.allowance.chargeResult(res)
	confirmed := given.ConfirmedByHuman && actor.AgentID == ""
	return r.changeSubject(ctx, s, func(e *txn.Editor, inv *store.Invocation) error {
		if err := checkTurn(inv, given.Turn); err != nil {
			return err
		}
		replacesDraft := confirmed && inv.Phase == store.Draft
		if err := checkHolder(inv, given.LeaseID, api.NotClaimed); err != nil && !replacesDraft {
			if holds(inv, given.LeaseID) {
				keepLate(e, inv, res)
			}
			return err
		}
		if denial := takeResult(e, inv, res, confirmed); denial != nil {
			return denial
		}
		return nil
	})
}

// checkResult reads what a worker or a gateway gave. An output that does not fit the
// schema becomes a failure, which keeps it.
func checkResult(given api.Result, capability store.Capability) (res result, err error) {
	res = result{status: given.Status, ending: api.OrZero(given.Ending)}
	res.ending.Events, err = checkEvents(res.ending.Events)
	if err != nil {
		return res, err
	}
	if len(given.Output) > 0 {
		res.ending.Message = messageBehind(given.Output, res.ending)
	}
	if res.ending.Message != nil || !wire.IsNull(given.Output) || given.Status == api.Succeeded {
		res.output, err = newContent("output", res.ending.Message, orNull(given.Output), api.InvalidRequest)
	}
	switch {
	case err != nil:
	case given.Status == api.Succeeded:
		res.commitment, err = manifest.CheckCommitment(given.Commitment)
		if misfit := schema.Check(capability.OutputSchema, res.output.value); misfit != nil {
			res.status, res.code = api.Failed, api.InvalidOutput
			res.reason = "the agent's output does not fit the schema of " + capability.Name
			res.cause = misfit.Error() // it can quote the output, which the caller is not given
		}
	case given.Status == api.Failed:
		res.code, res.reason = api.AgentFailed, cmp.Or(given.Error, "the agent gave no reason")
		if given.ErrorCode == api.UpstreamFailed || given.ErrorCode == api.OutcomeUnknown {
			res.code = given.ErrorCode
		}
	case given.Status != api.NeedsInput:
		err = api.Errorf(api.InvalidRequest, "status must be succeeded, failed or input_required")
	case res.output.value == nil:
		err = api.Errorf(api.InvalidRequest, "input_required needs the question as its output")
	}
	return res, err
}

// messageBehind returns the message that came beside an output, if that is where the output is
// from. Its artifacts may have come as events.
func messageBehind(output json.RawMessage, ending api.Ending) *api.Message {
	if ending.Message == nil && len(ending.Events) == 0 {
		return nil
	}
	m := api.OrZero(ending.Message)
	if checkMessage(&m, api.InvalidRequest) != nil {
		return nil
	}
	if m.Artifacts == nil && a2a.State(ending.State) == a2a.Completed {
		m.Artifacts = a2a.ArtifactsOf(ending.Events)
	}
	if value, err := wire.Compact(output); err != nil || !bytes.Equal(value, message.Value(m)) {
		return nil
	}
	return &m
}

func orNull(value json.RawMessage) json.RawMessage {
	if len(value) == 0 {
		return json.RawMessage("null")
	}
	return value
}

func needsHuman(r store.Reader, inv *store.Invocation) bool {
	return store.Capabilities.Ref(r, inv.CapabilityID).Semantics == api.HumanInLoop
}

// takeResult acts on an agent's result or question, unless it returns why its owner's manifest forbids that.
func takeResult(e *txn.Editor, inv *store.Invocation, res result, confirmed bool) *api.Error {
	var ruling delegation.Ruling
	if res.output.value != nil { // a bare failure can always end the call
		call := callOf(e, inv)
		if res.status != api.Succeeded {
			res.commitment = nil
		}
		ruling = delegation.Rule(e.Viewer, call, call.Target, res.commitment)
		if res.status == api.Succeeded {
			logRuling(e, inv, call.Target, ruling)
		}
	}
	switch {
	case ruling.Denial != nil:
		return ruling.Denial
	case res.status == api.NeedsInput:
		return askCaller(e, inv, res, confirmed)
	case res.status != api.Succeeded:
		ruling = delegation.Ruling{}
	}
	inv.Detail.ResultCommitment = ruling.Commitment
	res.output = recordEnding(e, inv, res)
	finishOrDraft(e, inv, res, ruling.Holds, confirmed)
	return nil
}

// recordEnding stores the last progress that came with a result, and returns as much of the output as may be stored.
func recordEnding(e *txn.Editor, inv *store.Invocation, res result) content {
	inv.Detail.TaskState, inv.Detail.TaskError, inv.Detail.Direct = "", res.ending.ErrorCode, res.ending.Direct
	if state := a2a.State(res.ending.State); state == a2a.Rejected || state == a2a.Canceled {
		inv.Detail.TaskState = res.ending.State
	}
	if res.output.message == nil && len(res.ending.Events) == 0 {
		return res.output
	}
	filter := filterOf(e, inv)
	filter.artifacts = filter.artifacts || res.commitment != nil
	events := filter.apply(res.ending.Events)
	isProgress := func(event api.Event) bool { return event.Artifact == nil || event.Artifact.Append }
	if res.status != api.Succeeded || inv.Detail.Events > 0 || slices.ContainsFunc(events, isProgress) {
		record(e, inv, events...) // otherwise they only repeat the result
	}
	// An artifact's id matters only to an A2A caller.
	plain := res.output.message != nil && inv.Detail.MessageID == "" && message.IsPlain(*res.output.message)
	if plain || filter.artifacts || filter.data || res.status != api.Succeeded {
		return res.output.valueOnly()
	}
	return res.output
}

// finishOrDraft ends a call with its agent's result. One that needs an owner, and is not
// confirmed by one, is kept from the caller as a draft.
func finishOrDraft(e *txn.Editor, inv *store.Invocation, res result, holds []grants.Hold, confirmed bool) {
	if needsHuman(e, inv) {
		if res.status == api.Succeeded || res.code == api.AgentFailed {
			holds = append(holds, grants.Hold{Reason: api.NeedsHuman, Explanation: "Results of this capability need your confirmation."})
		} else if !confirmed && (res.code == api.UpstreamFailed || res.code == api.OutcomeUnknown) {
			// It may quote the agent, and no person has read that.
			res.reason, res.cause = "the agent's server gave no result", strings.TrimSuffix(res.reason+": "+res.cause, ": ")
		}
	}
	if inv.Phase == store.Draft && inv.Output.ID != "" { // an owner is answering in its place
		e.Tx.DeletePayload(inv.Output.ID)
		inv.Output = store.Payload{}
	}
	if holds != nil && confirmed {
		inv.Detail.ApprovedBy = e.Actor.UserID
	}
	if holds == nil || confirmed {
		finish(e, inv, res)
		return
	}
	if holds[0].Reason != api.NeedsHuman {
		shortenDeadline(e.Now, inv)
	}
	inv.Output = res.output.store(e)
	requestApproval(e, inv, moveDraft, store.Approval{Kind: api.DraftResult, Approver: inv.Target, Error: clip(res.reason)}, holds)
	save(e, inv)
}

// keepLate stores an output that came after the call was interrupted, for the serving side to read.
func keepLate(e *txn.Editor, inv *store.Invocation, res result) {
	interrupted := inv.Ended() && inv.Detail.ErrorCode != "" && inv.Detail.ErrorCode != api.AgentFailed
	if interrupted && res.status != api.NeedsInput && inv.Output.Size == 0 && res.output.value != nil && !inv.Detail.PayloadsExpired {
		inv.Output = res.output.valueOnly().store(e)
		e.Tx.SaveInvocation(*inv)
	}
}
