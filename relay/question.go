package relay

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/parley-relay/parley/a2a"
	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/grants"
	"github.com/parley-relay/parley/internal/auth"
	"github.com/parley-relay/parley/internal/schema"
	"github.com/parley-relay/parley/registry"
	"github.com/parley-relay/parley/store"
)

// heldReply is the largest reply that an approval can show whole.
const heldReply = 2000

var (
	callAsked   = store.NewAction("invocation.ask")
	callReplied = store.NewAction("invocation.reply")
)

// pause stops a call until its caller replies. Nobody holds it meanwhile, so only its deadline runs.
func pause(e *registry.Editor, inv *store.Invocation, o outcome, confirmed bool) *api.Error {
	ending := api.OrZero(o.ending)
	wantsAuth := a2a.State(ending.State) == a2a.AuthRequired
	switch {
	case isDraft(inv):
		return api.Errorf(api.Conflict, "the call already has a result, which waits for an owner")
	case needsHuman(e.Viewer, inv) && !confirmed:
		return api.Errorf(api.HumanRequired, "the capability is human_in_loop, so a question needs confirmed_by_human and an owner's credential").
			WithHint("its owner can run `parley inbox respond %s --status input_required`", inv.ID)
	case wantsAuth && inv.Detail.MessageID == "": // only an A2A client knows what to do about that
		interrupt(e, inv, failure(api.AuthRequired, "the agent needs authorization: %s", cmp.Or(a2a.PartOf(o.output.json).Text, string(o.output.json))))
		return nil
	case len(inv.Turns()) >= api.MaxTurns:
		interrupt(e, inv, failure(api.InputRequired, "the agent asked more than the limit of %d questions", api.MaxTurns))
		return nil
	}
	question := api.Event{Kind: api.EventQuestion, Value: o.output.json, Original: ending.Message}
	if !record(e, inv, append(sieveOf(e, inv).sift(ending.Events), question)...) {
		interrupt(e, inv, failure(api.InputRequired, "the agent's question was not stored: %s", errStoryFull().Message))
		return nil
	}
	if inv.Detail.Ending = nil; wantsAuth {
		inv.Detail.Ending = &store.Ending{State: ending.State}
	}
	inv.Status, inv.LeaseID, inv.LeaseUntil = api.InProgress, "", time.Time{}
	inv.Detail.WaitingFor, inv.Detail.Asking, inv.Detail.RetryAt = api.WaitingForInput, inv.Detail.Events, time.Time{}
	inv.Detail.ErrorMessage, inv.Detail.Cause, inv.Detail.Retries = "", "", 0
	save(e, inv)
	audit(e, inv, callAsked, "its agent asked a question", store.Payload{SHA256: o.output.hash})
	postStatus(e, inv)
	return nil
}

// Reply answers a call's question, and queues the call for its agent again. It returns the
// call without its payloads. A repeat under the same idempotency key changes nothing.
func (r *Relay) Reply(ctx context.Context, actor registry.Actor, id string, reply api.Reply) (api.Invocation, error) {
	if len(reply.Input) == 0 {
		return api.Invocation{}, api.Errorf(api.InvalidRequest, "the reply has no input").WithHint(`send {"input": …}`)
	}
	input, err := checkPayload("input", reply.Input, api.InvalidInput)
	if err = cmp.Or(err, checkContent(reply.Original), registry.CheckText("the idempotency key", reply.IdempotencyKey, 255)); err != nil {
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
	stored, size := false, len(input.json)+sizeOfMessage(reply.Original)
	if overQuota := s.allowance.chargeCaller(size); overQuota != nil {
		err = overQuota
	} else {
		shown, err = r.change(ctx, s, func(e *registry.Editor, inv *store.Invocation) error {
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
func (r *Relay) vetReply(ctx context.Context, s subject, reply body) error {
	var call grants.Call
	input, err := registry.Read(ctx, r.reg, s.actor, func(v *registry.Viewer) ([]byte, error) {
		inv, err := find(v, s.id)
		call = callOf(v, &inv)
		if call.Grant.Constraints == nil || inv.Status.Final() {
			return nil, err
		}
		return v.Payloads(inv.Input.ID)[inv.Input.ID], err
	})
	if input != nil {
		if misfit := call.CheckConstraints(schema.Overlay(input, reply.json)); misfit != nil {
			return api.Errorf(api.GrantConstraint, "the reply takes the call outside the terms of the grant: %v", misfit).
				WithHint("`parley grants list` shows the terms")
		}
	}
	return err
}

func resume(e *registry.Editor, inv *store.Invocation, reply api.Reply, input body) error {
	turn := store.Turn{Question: inv.Detail.Asking, Reply: inv.Detail.Events + 1}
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
	if err := checkResumable(inv, call, input, reply.Original != nil && passes); err != nil {
		return err
	}
	if denial := grants.Rule(e.Viewer, call, call.Caller, inv.Detail.Commitment).Denial; denial != nil && denial.Code == api.NoManifest {
		return denial
	}
	event := api.Event{Kind: api.EventReply, Value: input.json}
	if original := reply.Original; passes && saysMore(original) {
		event.Original = original
	} else if original != nil {
		event.Original = &api.Message{ID: original.ID}
	}
	if story := inv.Detail.Story; !record(e, inv, event) {
		inv.Detail.Story = story // a shorter reply may fit
		return errStoryFull()
	}
	inv.Detail.Answered = new(append(slices.Clip(inv.Turns()), turn))
	inv.Detail.WaitingFor, inv.Detail.Asking, inv.Detail.Ending = "", 0, nil
	inv.Deliveries, inv.LeaseID = 0, ""
	audit(e, inv, callReplied, "its caller replied", store.Payload{SHA256: input.hash})
	if call.NeedsApproval() {
		approval := heldCall(call)
		approval.Explanations = slices.Insert(approval.Explanations, 0, "Your agent asked a question, and the caller replies: "+string(input.json))
		ask(e, inv, approval, inv.Input)
	}
	requeue(e, inv, time.Time{})
	e.Tx.Notify(callTopic(inv.ID)) // a push that is still following the task gives way
	return nil
}

// checkResumable lets an A2A caller add to a gateway's task unasked, as the protocol
// allows, but only where that gets round no check.
func checkResumable(inv *store.Invocation, call grants.Call, input body, mayInterject bool) error {
	interjects := mayInterject && inv.Status == api.InProgress && inv.Detail.WaitingFor == "" && inv.Detail.TaskID != "" && len(inv.Turns()) < api.MaxTurns
	switch {
	case inv.Status.Final():
		return settled(inv)
	case inv.Detail.Asking == 0 && !interjects:
		return api.Errorf(api.Conflict, "the call is not waiting for input").WithHint("wait until its agent asks, or make a new call in the same context")
	case call.Capability.RequireEnvelope:
		return api.Errorf(api.EnvelopeRefused, "%s takes only signed input, and a reply cannot be signed", call.Capability.Name).
			WithHint("cancel the call, and make a new one that holds the answer")
	case call.NeedsApproval() && len(input.json) > heldReply:
		return api.Errorf(api.PayloadTooLarge, "the agent's owner approves each reply, so the limit is %d bytes", heldReply).
			WithHint("make a new call that holds the answer")
	}
	return nil
}
