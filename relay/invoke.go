package relay

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"regexp"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/grants"
	"github.com/parley-relay/parley/internal/delegation"
	"github.com/parley-relay/parley/internal/delegation/manifest"
	"github.com/parley-relay/parley/internal/domain/auth"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/store"
)

// firstLook is when a caller that has heard nothing first reads the call that it just made.
const firstLook = 100 * time.Millisecond

var traceparent = regexp.MustCompile(`^[0-9a-f]{2}-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}$`)

// errStale means that what was checked before a transaction had changed by the time it ran.
var errStale = errors.New("the capability changed during the call")

// Invoke makes a call, and returns once it is stored. A refusal is an [*api.Error].
func (r *Relay) Invoke(ctx context.Context, actor txn.Actor, req api.InvokeRequest) (api.InvokeAnswer, error) {
	input, err := checkRequest(&req)
	if err != nil {
		return api.InvokeAnswer{}, err
	}
	for {
		if answer, err := r.submit(ctx, actor, req, input); !errors.Is(err, errStale) {
			return answer, err
		}
	}
}

// Answer waits for a call that [Relay.Invoke] has just acknowledged, and adds its output.
// The call is stored, so at worst the caller gets the acknowledgement. Only the repeat of
// a call that had already stopped can fail, since without its output that would mislead.
func (r *Relay) Answer(ctx context.Context, actor txn.Actor, ack api.InvokeAnswer, wait time.Duration) (api.InvokeAnswer, error) {
	if ack.Status.Final() || api.OrZero(ack.WaitingFor) == api.WaitingForInput {
		return Await(ctx, r, actor, ack.InvocationID, 0, showAnswer)
	}
	if wait > 0 {
		if answer, err := awaitAfter(ctx, r, actor, ack.InvocationID, firstLook, wait, showAnswer); err == nil {
			return answer, nil
		}
	}
	return ack, nil // an error would invite a second call
}

func checkRequest(req *api.InvokeRequest) (content, error) {
	if req.ExpiresIn != nil && *req.ExpiresIn < int(shortestLife/time.Second) {
		return content{}, api.Errorf(api.InvalidRequest, "expires_in must be at least %d seconds", shortestLife/time.Second)
	}
	if req.Traceparent != "" && !traceparent.MatchString(req.Traceparent) {
		req.Traceparent = ""
	}
	if len(req.Input) == 0 {
		req.Input = json.RawMessage("{}")
	}
	input, err := newContent("input", req.Message, req.Input, api.InvalidInput)
	commitment, badCommitment := manifest.CheckCommitment(req.Commitment)
	req.Input, req.Commitment = input.value, commitment

	return input, cmp.Or(err, badCommitment,
		txn.CheckText("context_id", req.ContextID, 255),
		txn.CheckText("the idempotency key", req.IdempotencyKey, 255))
}

// submission is a call on its way in, with the work that is too slow for a transaction done.
type submission struct {
	req        api.InvokeRequest
	input      content
	call       grants.Call // as it was before the transaction
	hops       int
	standing   bool
	inspection *grants.Inspection // nil without standing
	judges     []Judge
	allowance  allowance
	overQuota  *api.Error

	// A worker, or a push slot, that is free now gets the call in the commit that accepts it.
	worker *idleWorker
	slot   bool
}

// admission is what the transaction made of a submission.
type admission struct {
	answer    api.InvokeAnswer
	refusal   *api.Error
	isNew     bool
	forWorker *api.Invocation
	startPush func()
}

func (r *Relay) submit(ctx context.Context, actor txn.Actor, req api.InvokeRequest, input content) (api.InvokeAnswer, error) {
	s, err := r.reg.Read(ctx, actor, func(v *txn.Viewer) (*submission, error) { return r.prepare(v, req, input) })
	if err != nil {
		return api.InvokeAnswer{}, err
	}
	target, size := s.call.Target, sizeOfCall(req, input)
	if s.standing { // a stranger gets no work out of the schema, and learns nothing of it
		s.inspection = grants.Inspect(s.call, input.value)
		for _, screen := range r.screens {
			if judge := screen(req); judge != nil {
				s.judges = append(s.judges, judge)
			}
		}
	}
	s.overQuota = s.allowance.chargeCaller(size)
	if s.inspection.Passed() && !s.call.NeedsApproval() {
		s.worker = r.idleWorkers.takeFor(target.ID, len(input.value)+len(input.encoded))
		s.slot = target.Mode() == api.Push && r.Pusher.TakeSlot(target.ID)
	}

	admitted, err := r.reg.Write(ctx, actor, store.Inbox(target.ID), func(e *txn.Editor) (admission, error) { return r.admit(e, s) })

	if !admitted.isNew {
		s.allowance.refundCaller(size)
	}
	if s.worker != nil {
		s.worker.handed <- admitted.forWorker
	}
	if admitted.startPush != nil {
		admitted.startPush()
	} else if s.slot {
		r.Pusher.FreeSlot(target.ID)
	}
	if admitted.refusal != nil {
		return api.InvokeAnswer{}, admitted.refusal
	}
	return admitted.answer, err
}

func (r *Relay) prepare(v *txn.Viewer, req api.InvokeRequest, input content) (s *submission, err error) {
	s = &submission{req: req, input: input, hops: req.Hops}
	s.call, err = grants.Resolve(v, req)
	if err != nil {
		return nil, err
	}
	s.standing = grants.Standing(v, s.call) == nil
	s.allowance = r.allowanceOf(v, s.call.Caller, s.call.Target).loaded(v)
	if req.ParentID != "" {
		parent, found := v.Invocation(req.ParentID)
		if !found || parent.Target != s.call.Caller.ID {
			return nil, api.Errorf(api.NotFound, "parent_id is not a call that was made to %s", s.call.Caller.Ref())
		}
		s.hops = max(s.hops, parent.Detail.Hops+1)
	}
	return s, nil
}

// admit judges the call and records it, accepted or refused.
func (r *Relay) admit(e *txn.Editor, s *submission) (admission, error) {
	call, err := grants.Resolve(e.Viewer, s.req)
	if err != nil {
		return admission{}, err
	}
	if call.Target.ID != s.call.Target.ID || call.Caller.ID != s.call.Caller.ID {
		return admission{}, errStale
	}
	inv := newInvocation(e.Now, call, s)
	if used, found := store.IdempotencyKeys.Get(e, inv.Detail.IdempotencyKey); found {
		return replay(e, used, inv)
	}
	if !s.inspection.Covers(call) && grants.Standing(e.Viewer, call) == nil {
		return admission{}, errStale
	}
	refusal := grants.Authorize(e.Viewer, call, s.inspection)
	if refusal == nil {
		refusal = s.checkLimits(e.Viewer, call)
	}
	var ruling delegation.Ruling
	if refusal == nil {
		ruling = delegation.Rule(e.Viewer, call, call.Caller, s.req.Commitment)
		inv.Detail.Commitment, refusal = ruling.Commitment, ruling.Denial
	}
	for i := 0; refusal == nil && i < len(s.judges); i++ {
		refusal = s.judges[i](e, call, &inv.Detail)
	}
	if refusal != nil {
		refusal = refuse(e, inv, refusal)
		if ruling.Denial != nil && refusal.InvocationID == inv.ID {
			logRuling(e, &inv, call.Caller, ruling)
		}
		return admission{refusal: refusal}, nil
	}
	logRuling(e, &inv, call.Caller, ruling)
	return r.accept(e, inv, call, ruling, s), nil
}

func newInvocation(now time.Time, call grants.Call, s *submission) store.Invocation {

	inv := store.Invocation{
		ID: store.NewID(), Target: call.Target.ID, Caller: call.Caller.ID, CapabilityID: call.Capability.ID, GrantID: call.Grant.ID,
		Push: call.Target.Mode() == api.Push, CreatedAt: now, Salt: auth.Random(16),
		Input:  store.Payload{Size: len(s.input.value), SHA256: s.input.hash},
		Detail: store.Detail{ContextID: s.req.ContextID, ParentID: s.req.ParentID, Hops: s.hops, Traceparent: s.req.Traceparent, Commitment: s.req.Commitment},
	}
	inv.Detail.Followed, inv.Detail.MessageID = s.req.Follow, api.OrZero(s.req.Message).ID
	if s.req.ExpiresIn != nil {
		inv.Detail.CallerDeadline = now.Add(api.Seconds(*s.req.ExpiresIn, longestLife))
	}
	inv.Deadline = deadlineFrom(now, call, &inv)
	if s.req.IdempotencyKey != "" {
		inv.Detail.IdempotencyKey = auth.Hash(inv.Target + inv.Caller + s.req.IdempotencyKey)[:32]
	}
	return inv
}

// replay answers a repeat of a call with the first.
func replay(e *txn.Editor, used store.Idempotency, repeat store.Invocation) (admission, error) {
	first, _ := e.Invocation(used.InvocationID)
	if first.CapabilityID != repeat.CapabilityID || !bytes.Equal(first.Input.SHA256, repeat.Input.SHA256) ||
		!sameCommitment(first.Detail.Commitment, repeat.Detail.Commitment) {
		return admission{}, api.Errorf(api.IdempotencyConflict, "the idempotency key was used for call %s, which had another capability or input", first.ID).
			WithHint("use a new key for each new call")
	}
	return admission{answer: acknowledge(viewOf(e.Viewer, first))}, nil // an update cannot wait for room, so Answer loads the output
}

func (s *submission) checkLimits(v *txn.Viewer, call grants.Call) *api.Error {
	switch {
	case s.hops >= api.MaxHops:
		return api.Errorf(api.TooManyHops, "the chain of calls has reached the limit of %d hops", api.MaxHops).
			WithHint("look for agents that pass work round in a loop")
	case v.Backlog(call.Target.ID, call.Caller.ID) >= api.MaxOpenCalls:
		return api.Errorf(api.InboxFull, "%s already has %d open calls to %s, which is the limit", call.Caller.Ref(), api.MaxOpenCalls, call.Target.Ref()).
			WithHint("wait for some to end, or cancel them").RetryIn(5 * time.Second)
	}
	return s.overQuota
}

func (r *Relay) accept(e *txn.Editor, inv store.Invocation, call grants.Call, ruling delegation.Ruling, s *submission) admission {
	input := s.input
	if input.message != nil && !unchecked(call, &inv.Detail) {
		input = input.valueOnly()
	}
	inv.Input = input.store(e)
	grants.Spend(e, call)
	moveAccept.apply(e, &inv, "accepted", inv.Input)
	if ruling.Holds != nil {
		holdCommitment(e, &inv, ruling)
	} else {
		holdIfNeeded(e, &inv, call)
	}

	admitted := admission{isNew: true, answer: acknowledge(View{Invocation: inv})}
	if inv.Phase == store.Pending && inv.Push && s.slot {
		admitted.startPush = r.leasePush(e, &inv, input)
	} else if inv.Phase == store.Pending && !inv.Push && s.worker != nil {
		admitted.forWorker = s.worker.deliver(e, &inv, input)
	}
	e.Tx.AddInvocation(inv)
	announce(e, &inv)
	if key := inv.Detail.IdempotencyKey; key != "" {
		store.IdempotencyKeys.Put(e.Tx, store.Idempotency{Key: key, Target: inv.Target, InvocationID: inv.ID})
	}
	return admitted
}
