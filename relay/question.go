package relay

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/parley-relay/parley/a2a"
	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/grants"
	"github.com/parley-relay/parley/internal/delegation"
	"github.com/parley-relay/parley/internal/domain/auth"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/internal/format/schema"
	"github.com/parley-relay/parley/store"
)

// heldReply is the largest reply that an approval can show whole.
const heldReply = 2000

// askCaller stops a call until its caller replies. Nobody holds it meanwhile, so only its deadline runs.
func askCaller(e *txn.Editor, inv *store.Invocation, res result, confirmed bool) *api.Error {
	wantsAuth := a2a.State(res.ending.State) == a2a.AuthRequired
	switch {
	case inv.Phase == store.Draft:
		return api.Errorf(api.Conflict, "the call already has a result, which waits for an owner")
	case needsHuman(e, inv) && !confirmed:
		return api.Errorf(api.HumanRequired, "the capability is human_in_loop, so a question needs confirmed_by_human and an owner's credential").
			WithStep(api.ConfirmQuestion, inv.ID)
	case wantsAuth && inv.Detail.MessageID == "": // only an A2A client knows what to do about that
		interrupt(e, inv, failure(api.AuthRequired, "the agent needs authorization: %s", cmp.Or(a2a.PartOf(res.output.value).Text, string(res.output.value))))
		return nil
	case len(inv.Turns()) >= api.MaxTurns:
		interrupt(e, inv, failure(api.InputRequired, "the agent asked more than the limit of %d questions", api.MaxTurns))
		return nil
	}
	question := res.output.event(api.EventQuestion, api.OrZero(res.ending.Message).ID)
	if !record(e, inv, append(filterOf(e, inv).apply(res.ending.Events), question)...) {
		interrupt(e, inv, failure(api.InputRequired, "the agent's question was not stored: %s", errLogFull().Message))
		return nil
	}
	if wantsAuth {
		inv.Detail.TaskState = res.ending.State
	}
	inv.Detail.ErrorMessage, inv.Detail.Cause, inv.Detail.Retries = "", "", 0
	moveAsk.apply(e, inv, "its agent asked a question", store.Payload{SHA256: res.output.hash})
	save(e, inv)
	return nil
}

// Reply answers a call's question, and queues the call for its agent again. It returns the
// call without its payloads. A repeat under the same idempotency key changes nothing.
func (r *Relay) Reply(ctx context.Context, actor txn.Actor, id string, reply api.Reply) (api.Invocation, error) {
	if len(reply.Input) == 0 && reply.Message == nil {
		return api.Invocation{}, api.Errorf(api.InvalidRequest, "the reply has no input").WithHint(`send {"input": …}`)
	}
	input, err := newContent("input", reply.Message, reply.Input, api.InvalidInput)
	err = cmp.Or(err, txn.CheckText("the idempotency key", reply.IdempotencyKey, 255))
	if err != nil {
		return api.Invocation{}, err
	}
	s, err := r.subject(ctx, actor, id, calling)
	if err != nil {
		return api.Invocation{}, err
	}
	if err := r.vetReply(ctx, s, input); err != nil {
		return api.Invocation{}, err
	}
	var shown api.Invocation
	stored, size := false, len(input.body())
	if overQuota := s.allowance.chargeCaller(size); overQuota != nil {
		err = overQuota
	} else {
		shown, err = r.changeSubject(ctx, s, func(e *txn.Editor, inv *store.Invocation) error {
			before := len(inv.Turns())
			refusal := resume(e, inv, reply, input)
			stored = len(inv.Turns()) > before
			return refusal
		})
	}
	if err != nil || !stored { // it was refused, or is a repeat
		s.allowance.refundCaller(size)
	}
	return shown, err
}

// vetReply holds a reply to the grant's constraints, as if it amended the input. The input
// schema does not apply: the agent chose its question.
func (r *Relay) vetReply(ctx context.Context, s subject, reply content) error {
	var call grants.Call
	input, err := r.reg.Read(ctx, s.actor, func(v *txn.Viewer) ([]byte, error) {
		inv, err := find(v, s.id)
		call = callOf(v, &inv)
		if call.Grant.Constraints == nil || inv.Ended() {
			return nil, err
		}
		return loadContent(v, inv.Input).value, err
	})
	if input != nil {
		if misfit := call.CheckConstraints(schema.Overlay(input, reply.value)); misfit != nil {
			return api.Errorf(api.GrantConstraint, "the reply takes the call outside the terms of the grant: %v", misfit).
				WithStep(api.ReadTerms)
		}
	}
	return err
}

func resume(e *txn.Editor, inv *store.Invocation, reply api.Reply, input content) error {
	turn := store.Turn{Reply: inv.Detail.Events + 1}
	if inv.Phase == store.Asking {
		turn.Question = inv.Detail.Events
	}
	if reply.IdempotencyKey != "" {
		turn.Key, turn.Hash = auth.Hash(reply.IdempotencyKey)[:16], input.hash[:8]
		if at := slices.IndexFunc(inv.Turns(), func(t store.Turn) bool { return t.Key == turn.Key }); at >= 0 {
			if !bytes.Equal(inv.Turns()[at].Hash, turn.Hash) {
				return api.Errorf(api.IdempotencyConflict, "the idempotency key was used for another reply").WithHint("use a new key for each reply")
			}
			return nil
		}
	}
	if err := checkTurn(inv, reply.Turn); err != nil {
		return err
	}
	call := callOf(e, inv)
	passes := unchecked(call, &inv.Detail)
	if err := checkResumable(inv, call, input, reply.Message != nil && passes); err != nil {
		return err
	}
	if denial := delegation.Rule(e.Viewer, call, call.Caller, inv.Detail.Commitment).Denial; denial != nil && denial.Code == api.NoManifest {
		return denial
	}
	if !passes {
		input = input.valueOnly()
	}
	before := inv.Detail.EventLog
	if !record(e, inv, input.event(api.EventReply, api.OrZero(reply.Message).ID)) {
		inv.Detail.EventLog = before // a shorter reply may fit
		return errLogFull()
	}
	inv.Detail.Answered = new(append(slices.Clip(inv.Turns()), turn))
	inv.Deliveries, inv.Detail.TaskState = 0, ""
	moveReply.apply(e, inv, "its caller replied", store.Payload{SHA256: input.hash})
	if call.NeedsApproval() {
		holdIfNeeded(e, inv, call, "Your agent asked a question, and the caller replies: "+string(input.value))
	}
	requeue(e, inv)
	e.Tx.Notify(CallTopic(inv.ID)) // a push that is still following the task gives way
	return nil
}

// checkResumable lets an A2A caller add to a gateway's task unasked, as the protocol
// allows, but only where that gets round no check.
func checkResumable(inv *store.Invocation, call grants.Call, input content, mayInterject bool) error {
	interjects := mayInterject && inv.Phase == store.InProgress && inv.Detail.TaskID != "" && len(inv.Turns()) < api.MaxTurns
	switch {
	case inv.Ended():
		return errEnded(inv)
	case inv.Phase != store.Asking && !interjects:
		return api.Errorf(api.Conflict, "the call is not waiting for input").WithHint("wait until its agent asks, or make a new call in the same context")
	case call.Capability.RequireEnvelope:
		return api.Errorf(api.EnvelopeRefused, "%s takes only signed input, and a reply cannot be signed", call.Capability.Name).
			WithHint("cancel the call, and make a new one that holds the answer")
	case call.NeedsApproval() && len(input.value) > heldReply:
		return api.Errorf(api.PayloadTooLarge, "the agent's owner approves each reply, so the limit is %d bytes", heldReply).
			WithHint("make a new call that holds the answer")
	}
	return nil
}

// checkTurn refuses an answer that was written for another turn of an open call. Zero names no turn.
func checkTurn(inv *store.Invocation, turn int) error {
	current := len(inv.Turns()) + 1
	if turn == 0 || turn == current || inv.Ended() {
		return nil
	}
	return api.Errorf(api.Conflict, "the answer was written for turn %d, and the call is at turn %d, so it was not sent", turn, current).
		WithHint("read the call again, and answer what it asks now")
}
