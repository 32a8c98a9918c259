package rest

import (
	"errors"
	"net/http"
	"reflect"
	"strconv"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/server/door"
	"github.com/parley-relay/parley/internal/wire"
)

func (a *API) mountInvocations() {
	r := a.Relay
	invoke := handle(a, "POST /v1/invoke", "Make a call; with ?wait, also wait for its result", a.invoke).withPayload().withWait()
	invoke.In, invoke.Status = reflect.TypeFor[api.InvokeRequest](), http.StatusAccepted
	list(a, "GET /v1/invocations", "List the calls that your agents made or received", func(v *door.Visit, filter api.Filter) (api.List[api.Invocation], error) {
		return r.History(v.Ctx, v.Actor, filter)
	})
	get := handle(a, "GET /v1/invocations/:id", "Get a call; with ?wait, once it has ended or needs input", a.invocation)
	handle(a, "POST /v1/invocations/:id/cancel", "Cancel a call that you made", func(v *door.Visit, _ nothing) (api.Invocation, error) {
		shown, err := r.Cancel(v.Ctx, v.Actor, v.PathValue("id"))
		return a.withPayloads(v, shown, err)
	})
	handle(a, "POST /v1/invocations/:id/reply", "Answer the question of a call that you made; with ?wait, also wait for its result", a.reply).withPayloadFor(r.MayReply).withWait()
	handle(a, "GET /v1/invocations/:id/events", "Follow a call until it ends, as server-sent events; resume with Last-Event-ID", a.follow)

	claim := handle(a, "GET /v1/inbox", "Claim calls; with ?wait, wait for one", func(v *door.Visit, req api.ClaimRequest) ([]api.Invocation, error) {
		v.Response().Header().Set(api.WaitHeader, strconv.Itoa(int(req.Wait().Seconds())))
		return v.Claim(req)
	})
	respond := handle(a, "POST /v1/invocations/:id/result", "End a claimed call with its result, or ask its caller a question", func(v *door.Visit, result api.Result) (api.Invocation, error) {
		shown, err := r.Respond(v.Ctx, v.Actor, v.PathValue("id"), result)
		if err == nil && shown.ApprovalID != "" {
			return shown, door.WriteJSON(v, http.StatusAccepted, api.Draft{
				Status: "awaiting_confirmation", InvocationID: shown.ID, WaitingFor: api.WaitingForApproval,
				ApprovalID: shown.ApprovalID, ApproveURL: a.Registry.PublicURL + "/", ExpiresAt: shown.ExpiresAt,
			})
		}
		return a.withPayloads(v, shown, err)
	}).withPayloadFor(r.MayServe)
	handle(a, "POST /v1/invocations/:id/events", "Report progress on a claimed call", func(v *door.Visit, progress api.Progress) (api.Invocation, error) {
		return r.Report(v.Ctx, v.Actor, v.PathValue("id"), progress)
	}).withPayloadFor(r.MayServe)
	heartbeat := handle(a, "POST /v1/invocations/:id/heartbeat", "Renew the lease of a claim", func(v *door.Visit, req api.LeaseRequest) (api.Invocation, error) {
		return r.Heartbeat(v.Ctx, v.Actor, v.PathValue("id"), req)
	})
	handle(a, "POST /v1/invocations/:id/release", "Give back a claim that was not worked on", func(v *door.Visit, req api.LeaseRequest) (api.Invocation, error) {
		shown, err := r.Release(v.Ctx, v.Actor, v.PathValue("id"), req)
		return a.withPayloads(v, shown, err)
	})

	a.onSocket(invoke, get, claim, respond, heartbeat)
	handle(a, "GET "+api.SocketPath, "Open a WebSocket that carries many calls, claims and results at once", func(v *door.Visit, _ nothing) (nothing, error) {
		return nothing{}, v.Socket(a.socket)
	}).Status = http.StatusSwitchingProtocols
}

func (a *API) invoke(v *door.Visit, body invokeBody) (api.InvokeAnswer, error) {
	req := body.InvokeRequest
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
		if from.After, err = strconv.Atoi(last); err != nil {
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
		stream.Add(0, "refusal", wire.MustMarshal(map[string]any{"refusal": refusal}))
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
