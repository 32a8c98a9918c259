package rest

import (
	"errors"
	"net/http"
	"strconv"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/api/op"
	"github.com/parley-relay/parley/internal/format/wire"
	"github.com/parley-relay/parley/internal/server/door"
)

func (a *API) mountInvocations() {
	r := a.Relay
	a.Handle(op.Invoke, a.invoke)
	a.Serve(op.ListInvocations, r.History)
	a.Handle(op.GetInvocation, a.invocation)
	a.Handle(op.CancelInvocation, func(v *door.Visit, _ op.None) (api.Invocation, error) {
		shown, err := r.Cancel(v.Ctx, v.Actor, v.PathValue("id"))
		return a.withPayloads(v, shown, err)
	})
	a.Handle(op.Reply, a.reply).guard = r.MayReply
	a.Handle(op.Getstream, a.follow)

	a.Handle(op.Claim, func(v *door.Visit, req api.ClaimRequest) ([]api.Invocation, error) {
		v.Response().Header().Set(api.WaitHeader, strconv.Itoa(int(req.Wait().Seconds())))
		return v.Claim(req)
	})
	a.Handle(op.Respond, func(v *door.Visit, result api.Result) (api.Invocation, error) {
		shown, err := r.Respond(v.Ctx, v.Actor, v.PathValue("id"), result)
		if err == nil && shown.ApprovalID != "" {
			return shown, door.WriteJSON(v, http.StatusAccepted, api.Draft{
				Status: "awaiting_confirmation", InvocationID: shown.ID, WaitingFor: api.WaitingForApproval,
				ApprovalID: shown.ApprovalID, ApproveURL: a.Registry.PublicURL + "/", ExpiresAt: shown.ExpiresAt,
			})
		}
		return a.withPayloads(v, shown, err)
	}).guard = r.MayServe
	a.ServeAt(op.Report, r.Report).guard = r.MayServe
	a.ServeAt(op.Heartbeat, r.Heartbeat)
	a.Handle(op.Release, func(v *door.Visit, req api.LeaseRequest) (api.Invocation, error) {
		shown, err := r.Release(v.Ctx, v.Actor, v.PathValue("id"), req)
		return a.withPayloads(v, shown, err)
	})

	a.Handle(op.Socket, func(v *door.Visit, _ op.None) (op.None, error) {
		return op.None{}, v.Socket(a.socket)
	})
}

func (a *API) invoke(v *door.Visit, req api.InvokeRequest) (api.InvokeAnswer, error) {
	var wait api.Wait
	if err := v.Query(&wait); err != nil {
		return api.InvokeAnswer{}, err
	}
	header := v.Request().Header
	req.IdempotencyKey, req.Traceparent = header.Get(api.IdempotencyKeyHeader), header.Get("Traceparent")
	ack, err := a.Relay.Invoke(v.Ctx, v.Actor, req)
	if err != nil {
		return ack, err
	}
	v.Release()
	return a.Relay.Answer(v.Ctx, v.Actor, ack, wait.Duration())
}

func (a *API) invocation(v *door.Visit, wait api.Wait) (api.Invocation, error) {
	return a.Relay.Invocation(v.Ctx, v.Actor, v.PathValue("id"), wait.Duration())
}

func (a *API) reply(v *door.Visit, reply api.Reply) (api.Invocation, error) {
	var wait api.Wait
	if err := v.Query(&wait); err != nil {
		return api.Invocation{}, err
	}
	reply.IdempotencyKey = v.Request().Header.Get(api.IdempotencyKeyHeader)
	shown, err := a.Relay.Reply(v.Ctx, v.Actor, v.PathValue("id"), reply)
	if err != nil || wait.Secs <= 0 {
		return shown, err
	}
	if later, err := a.Relay.Invocation(v.Ctx, v.Actor, shown.ID, wait.Duration()); err == nil {
		return later, nil
	}
	return shown, nil // the reply is stored, whatever became of the wait
}

func (a *API) follow(v *door.Visit, from api.Resumption) (_ api.Event, err error) {
	if last := v.Request().Header.Get("Last-Event-ID"); last != "" {
		from.After, err = strconv.Atoi(last)
		if err != nil {
			return api.Event{}, api.Errorf(api.InvalidRequest, "Last-Event-ID must be the id of an event, which is a number")
		}
	}
	stream := v.Events()
	err = a.Relay.FollowEvents(v.Ctx, v.Actor, v.PathValue("id"), from.After, func(events []api.Event) error {
		for _, event := range events {
			stream.Add(event.Seq, string(event.Kind), wire.MustMarshal(event))
		}
		return stream.Flush()
	})
	if refusal, ok := errors.AsType[*api.Error](err); ok && stream.Begun() {
		stream.Add(0, "refusal", wire.MustMarshal(map[string]any{"refusal": door.Worded(refusal, nil)}))
		err = stream.Flush()
	}
	return api.Event{}, err
}

// withPayloads completes the answer to a change, unless the client has asked for none.
// The change is made, so if its payloads cannot be read it is answered without them.
func (a *API) withPayloads(v *door.Visit, shown api.Invocation, err error) (api.Invocation, error) {
	if err != nil {
		return shown, err
	}
	if v.Request().Header.Get("Prefer") == api.PreferMinimal {
		return shown, v.NoContent(http.StatusNoContent)
	}
	if whole, err := a.Relay.Invocation(v.Ctx, v.Actor, shown.ID, 0); err == nil && whole.Status == shown.Status {
		return whole, nil
	}
	return shown, nil
}

func (a *API) mountApprovals() {
	r := a.Relay
	a.Handle(op.ListApprovals, func(v *door.Visit, filter api.StatusFilter) (api.List[api.Approval], error) {
		return r.Approvals(v.Ctx, v.Actor, api.Filter{Status: filter.Status, Page: filter.Page})
	})
	a.ServeID(op.GetApproval, r.Approval)
	a.Handle(op.Approve, func(v *door.Visit, d api.Decision) (api.Approval, error) {
		return r.Decide(v.Ctx, v.Actor, v.PathValue("id"), true, d)
	})
	a.Handle(op.Deny, func(v *door.Visit, d api.Decision) (api.Approval, error) {
		return r.Decide(v.Ctx, v.Actor, v.PathValue("id"), false, d)
	})
}
