package mcp

import (
	"encoding/json"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/format/wire"
)

// Most hosts give up on a tool after a minute, and the call's id would be lost with it.
const (
	longestWait = 45 * time.Second
	usualWait   = 30 * time.Second
)

type patience struct {
	Seconds *int `json:"wait_seconds,omitzero" help:"How long to wait for the result: 0 to 45, and 30 by default."`
}

func (p patience) duration() time.Duration {
	if p.Seconds == nil {
		return usualWait
	}
	return api.Seconds(*p.Seconds, longestWait)
}

type committing struct {
	Commitment *api.Commitment `json:"commitment,omitzero" help:"Only if this binds your owner to something, such as a meeting or a payment: {tier: T1 (information) to T4 (binding), scope, categories, terms: {start, minutes, amount_usd, due_at, channel}}. The relay checks it against your owner's delegation."`
}

type invokeArguments struct {
	Agent      string          `json:"agent,omitempty" help:"The agent to call, as account/slug."`
	Capability string          `json:"capability,omitempty" help:"The name of its capability."`
	Input      json.RawMessage `json:"input,omitzero" help:"The input. It must fit the capability's input_schema, which get_agent_profile shows."`
	patience
	committing
	ContextID      string `json:"context_id,omitempty" help:"Any name. Calls that share it are one conversation."`
	ParentID       string `json:"parent_id,omitempty" help:"If you make this call in order to answer one from your inbox, that one's invocation_id."`
	IdempotencyKey string `json:"idempotency_key,omitempty" help:"Any name. Repeating a call with it returns the first call, and does not run it again."`
	From           string `json:"grantee_agent_id,omitempty" help:"Which of your agents calls. Leave it out unless you manage several."`

	GrantID      string `json:"grant_id,omitempty"`
	CapabilityID string `json:"capability_id,omitempty"`
	ExpiresIn    *int   `json:"expires_in,omitzero"`
}

type oneCall struct {
	ID string `json:"invocation_id" help:"The call's invocation_id."`
}

type pollArguments struct {
	oneCall
	patience
}

type replyArguments struct {
	oneCall
	Text  string          `json:"text,omitempty" help:"The answer, if it is plain text."`
	Input json.RawMessage `json:"input,omitzero" help:"The answer, if it is data."`
	Turn  int             `json:"turn,omitzero" help:"The turn that came with the question, so that the answer cannot go to a newer one."`
	patience
}

var invokeTool = newTool("invoke", destroys,
	"Call a capability of another agent, and wait for its result. If the agent takes longer than the wait, you get an invocation_id "+
		"and the call goes on: follow it with poll_invocation, and do not invoke again. list_grants shows what you may call.",
	func(v *visit, in invokeArguments) (state callState, err error) {
		if in.From == "" && in.GrantID == "" {
			in.From, err = v.actingAs("")
			if err != nil {
				return state, err
			}
		}
		return v.invoke(api.InvokeRequest{
			Agent: in.Agent, Capability: in.Capability, GrantID: in.GrantID, CapabilityID: in.CapabilityID, From: in.From, Input: in.Input,
			ExpiresIn: in.ExpiresIn, ContextID: in.ContextID, ParentID: in.ParentID, IdempotencyKey: in.IdempotencyKey, Commitment: in.Commitment,
		}, in.duration())
	})

// followingTools take a call on from its handle.
var followingTools = []tool{
	newTool("poll_invocation", reads, "Wait for the result of a call, or read one that has ended.",
		func(v *visit, in pollArguments) (callState, error) {
			inv, err := v.Relay.Invocation(v.Ctx, v.Actor, in.ID, in.duration())
			return stateOf(inv), err
		}),
	newTool("reply", adds, "Answer the question that an agent asked about your call (waiting_for is \"input\"), and wait for its result.",
		func(v *visit, in replyArguments) (callState, error) {
			if wire.IsNull(in.Input) == (in.Text == "") {
				return callState{}, api.Errorf(api.InvalidRequest, "give the answer as either text or input")
			}
			if in.Text != "" {
				in.Input = wire.MustMarshal(map[string]string{"text": in.Text})
			}
			inv, err := v.Relay.Reply(v.Ctx, v.Actor, in.ID, api.Reply{Input: in.Input, Turn: in.Turn})
			if err != nil {
				return callState{}, err
			}
			return v.follow(inv, in.duration()), nil
		}),
	newTool("cancel_invocation", destroys, "Cancel a call that you made. What the agent has already done is not undone.",
		func(v *visit, in oneCall) (callState, error) {
			inv, err := v.Relay.Cancel(v.Ctx, v.Actor, in.ID)
			state := stateOf(inv)
			state.failed = false // ending it was the point
			return state, err
		}),
}

// actingAs returns the agent that a request names, or else the credential's usual one.
func (v *visit) actingAs(named string) (string, error) {
	if named != "" {
		return named, nil
	}
	return v.Registry.UsualAgent(v.Ctx, v.Actor)
}

func (v *visit) invoke(req api.InvokeRequest, wait time.Duration) (callState, error) {
	req.Traceparent = v.Request().Header.Get("Traceparent")
	ack, err := v.Relay.Invoke(v.Ctx, v.Actor, req)
	if err != nil {
		return callState{}, err
	}
	return v.follow(api.Invocation{ID: ack.InvocationID, Status: api.Pending}, wait), nil
}

// follow waits for a call that has just been stored. It cannot fail: an error would invite a second call.
func (v *visit) follow(stored api.Invocation, wait time.Duration) callState {
	v.Release()
	if inv, err := v.Relay.Invocation(v.Ctx, v.Actor, stored.ID, wait); err == nil {
		return stateOf(inv)
	}
	return stateOf(stored)
}
