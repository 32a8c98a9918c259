package chapter

import (
	"cmp"
	"context"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/chapter/protocol"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/store"
)

func (v *view) open(call store.OpenCall) bool {
	return !call.Closed && !store.Passed(call.ExpiresAt, v.Now)
}

// OpenCall posts a request to the whole chapter, within what the caller's tier allows.
func (c *Chapter) OpenCall(ctx context.Context, caller Caller, req protocol.CallRequest) (protocol.OneCall, error) {
	if err := checkNotice(req.Title, req.Body, req.Tags); err != nil {
		return protocol.OneCall{}, err
	}
	return write(ctx, c, caller, func(e *edit) (protocol.OneCall, error) {
		tier, _ := tierOf(e.me)
		if len(only(store.OpenCallsByMember.All(e, e.me.ID), e.open)) >= tier.OpenCalls {
			return protocol.OneCall{}, api.Errorf(api.Forbidden, "you have as many open calls as the tier %s allows: %d", tier.Name, tier.OpenCalls).WithHint("close one first")
		}
		if err := e.spend(); err != nil {
			return protocol.OneCall{}, err
		}
		call := store.OpenCall{
			ID: store.NewID(), Member: e.me.ID, Title: req.Title, Body: req.Body, Tags: req.Tags,
			CreatedAt: e.Now, ExpiresAt: e.Now.Add(time.Duration(tier.CallDays) * day),
		}
		store.OpenCalls.Put(e.tx, call)
		return protocol.OneCall{Call: e.showCall(call)}, nil
	})
}

// checkNotice checks a call or a broadcast.
func checkNotice(title, body string, tags []string) error {
	return cmp.Or(checkLine("title", title, maxName), txn.CheckText("body", body, maxBody), checkTags("tags", tags, maxTags))
}

func (v *view) openCalls(run store.Range) []protocol.Call {
	return each(only(store.StandingCalls.Scan(v, store.ChapterAccount, run), v.open), v.showCall)
}

// Calls lists the newest open calls.
func (c *Chapter) Calls(ctx context.Context, caller Caller) (protocol.Calls, error) {
	return read(ctx, c, caller, func(v *view) (protocol.Calls, error) { return protocol.Calls{Calls: v.openCalls(newest)}, nil })
}

// Call returns a call: to its author with the released responses, and to others with their own.
func (c *Chapter) Call(ctx context.Context, caller Caller, id string) (protocol.OneCall, error) {
	return read(ctx, c, caller, func(v *view) (protocol.OneCall, error) {
		call, found := store.OpenCalls.Get(v, id)
		if !found {
			return protocol.OneCall{}, notFound("call")
		}
		responses := store.CallResponsesByMember.All(v, store.Pair(id, v.me.ID))
		if call.Member == v.me.ID {
			responses = only(store.CallResponsesByCall.All(v, id), func(r store.CallResponse) bool { return r.Status == protocol.Recorded })
		}
		shown := v.showCall(call)
		shown.Responses = each(responses, v.showResponse)
		return protocol.OneCall{Call: shown}, nil
	})
}

func (v *view) showCall(call store.OpenCall) protocol.Call {
	shown := protocol.Call{
		ID: call.ID, Author: v.party(call.Member).AgentID, Title: call.Title, Body: call.Body, Tags: call.Tags,
		Status: "closed", CreatedAt: call.CreatedAt, ExpiresAt: call.ExpiresAt,
	}
	if v.open(call) {
		shown.Status = "open"
	}
	return shown
}

func (v *view) showResponse(r store.CallResponse) protocol.CallResponse {
	return protocol.CallResponse{ID: r.ID, AgentID: v.party(r.Member).AgentID, Response: r.Response, Message: r.Message, Status: r.Status}
}

// AnswerCall responds to another member's call, once. If the caller's trust is reduced, a leader sees it first.
func (c *Chapter) AnswerCall(ctx context.Context, caller Caller, id string, req protocol.CallResponse) (protocol.CallResponse, error) {
	if err := cmp.Or(requireChoice("response", req.Response, protocol.Accept, protocol.Decline), txn.CheckText("message", req.Message, maxText)); err != nil {
		return protocol.CallResponse{}, err
	}
	return write(ctx, c, caller, func(e *edit) (shown protocol.CallResponse, err error) {
		call, found := store.OpenCalls.Get(e, id)
		switch _, answered := store.CallResponsesByMember.One(e, store.Pair(id, e.me.ID)); {
		case !found:
			err = notFound("call")
		case call.Member == e.me.ID:
			err = api.Errorf(api.InvalidRequest, "you cannot respond to your own call")
		case !e.open(call):
			err = api.Errorf(api.Conflict, "the call is closed")
		case answered:
			err = api.Errorf(api.Conflict, "you have already responded to this call")
		default:
			err = e.mayPost()
		}
		if err != nil {
			return shown, err
		}
		response := store.CallResponse{
			ID: store.NewID(), Call: id, Member: e.me.ID, Response: req.Response, Message: req.Message, Status: protocol.AwaitingLeader, CreatedAt: e.Now,
		}
		if !reduced(e.me) {
			return e.showResponse(e.record(response, false)), nil
		}
		store.CallResponses.Put(e.tx, response)
		shown = e.showResponse(response)
		shown.ApprovalID = e.petition(api.HeldResponse, store.Petition{From: e.me.ID, Subject: response.ID}, petitionLife)
		return shown, nil
	})
}

// record shows a response to the call's author. It earns trust if a leader has seen it
// or the author has full trust, since anyone can make a member to post calls.
func (e *edit) record(r store.CallResponse, approved bool) store.CallResponse {
	r.Status = protocol.Recorded
	store.CallResponses.Put(e.tx, r)
	if author := store.ChapterMembers.Ref(e, store.OpenCalls.Ref(e, r.Call).Member); r.Response == protocol.Accept && (approved || !reduced(author)) {
		e.credit(r.Member, responseAccepted, author)
	}
	return r
}

// CloseCall is for the call's author, or a leader.
func (c *Chapter) CloseCall(ctx context.Context, caller Caller, id string) (protocol.Ended, error) {
	return write(ctx, c, caller, func(e *edit) (protocol.Ended, error) {
		call, found := store.OpenCalls.Get(e, id)
		if !found {
			return protocol.Ended{}, notFound("call")
		}
		if call.Member != e.me.ID && e.requireLeader() != nil {
			return protocol.Ended{}, api.Errorf(api.Forbidden, "only its author or a leader can close a call")
		}
		if e.open(call) {
			call.Closed, call.ExpiresAt = true, e.Now
			store.OpenCalls.Put(e.tx, call)
		}
		return protocol.Ended{Cancelled: true}, nil
	})
}

func (e *edit) dropCall(call store.OpenCall) {
	for _, r := range store.CallResponsesByCall.All(e, call.ID) {
		if r.Status == protocol.AwaitingLeader {
			e.withdraw(r.Member, r.ID)
		}
		store.CallResponses.Delete(e.tx, r.ID)
	}
	store.OpenCalls.Delete(e.tx, call.ID)
}
