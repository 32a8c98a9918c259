package relay

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/parley-relay/parley/a2a"
	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/grants"
	"github.com/parley-relay/parley/internal/room"
	"github.com/parley-relay/parley/internal/schema"
	"github.com/parley-relay/parley/registry"
	"github.com/parley-relay/parley/store"
)

const (
	namingWait    = 3 * time.Second // how long a message to a task waits for the gateway to name that task
	maxReferences = 16              // of a message's references, those that are looked up
)

// Letter is an A2A message to an agent.
type Letter struct {
	To          Address
	Message     a2a.Message
	Routing     a2a.Routing
	References  []string // the earlier tasks that it follows up
	Webhook     *a2a.Webhook
	Followed    bool // its sender wants progress, and not only the result
	Traceparent string
}

// Sent is a letter that has been stored.
type Sent struct {
	TaskRef
	Queued bool // it waits in a pull agent's inbox

	after int // the events that came before it
}

// Send makes a call of an A2A message or, if that names a task, a reply. The message's id
// is its idempotency key.
func (r *Relay) Send(ctx context.Context, actor registry.Actor, letter Letter) (Sent, error) {
	send := r.sendCall
	if letter.Message.TaskID != "" {
		send = r.sendReply
	}
	sent, err := send(ctx, actor, letter)
	if err == nil && letter.Webhook != nil {
		_, err = r.SetWebhook(ctx, actor, sent.TaskRef, *letter.Webhook)
	}
	return sent, err
}

func (r *Relay) sendCall(ctx context.Context, actor registry.Actor, letter Letter) (Sent, error) {
	m, routing := &letter.Message, letter.Routing
	req := api.InvokeRequest{
		ContextID: m.ContextID, ParentID: routing.ParentID, Commitment: routing.Commitment, Envelope: routing.Envelope, Follow: letter.Followed,
		IdempotencyKey: m.ID, Traceparent: letter.Traceparent, Original: m.Content(),
	}
	if routing.Hops != nil {
		req.Hops = min(max(*routing.Hops, 0), api.MaxHops) + 1
	}
	call, err := registry.Read(ctx, r.reg, actor, func(v *registry.Viewer) (grants.Call, error) {
		call, err := route(v, letter)
		if err != nil {
			return call, err
		}
		if req.ContextID == "" {
			req.ContextID = referencedContext(v, call, letter.References)
		}
		if req.ParentID == "" && routing.InvocationID != "" {
			if parent, found := v.Invocation(routing.InvocationID); found && parent.Target == call.Caller.ID {
				req.ParentID = parent.ID
			}
		}
		if grants.Standing(v, call) != nil { // a stranger gets no work out of the schema, and reserves no address
			call.Capability.InputSchema, letter.Webhook = json.RawMessage(schema.None), nil
		}
		return call, nil
	})
	if err != nil {
		return Sent{}, err
	}
	if err := r.checkWebhook(ctx, actor, call.Caller.AccountID, letter.Webhook); err != nil {
		return Sent{}, err
	}
	req.From, req.Agent, req.Capability = call.Caller.ID, call.Target.ID, call.Capability.ID
	req.Input = a2a.Input(m.Parts, func(value json.RawMessage) bool {
		if string(call.Capability.InputSchema) == schema.None {
			return isStructured(value)
		}
		return schema.Check(call.Capability.InputSchema, value) == nil
	})
	ack, err := r.Invoke(ctx, actor, req)
	if hasFilesButNoData(m.Parts) {
		err = a2a.Recode(err, api.InvalidInput, a2a.CodeContentType)
	}
	return Sent{TaskRef: TaskRef{letter.To, ack.InvocationID}, Queued: call.Target.Mode() == api.Pull}, err
}

// referencedContext returns the context of the first reference that is a task between the
// same two agents. The ids themselves go no further: a gateway has other names for its
// tasks, and would look up another partner's as readily as this one's.
func referencedContext(v *registry.Viewer, call grants.Call, references []string) string {
	for _, id := range references[:min(len(references), maxReferences)] {
		if inv, err := find(v, id); err == nil && inv.Caller == call.Caller.ID && inv.Target == call.Target.ID {
			return contextOf(&inv)
		}
	}
	return ""
}

func hasFilesButNoData(parts []a2a.Part) bool {
	return slices.ContainsFunc(parts, func(p a2a.Part) bool { return p.File != nil }) &&
		!slices.ContainsFunc(parts, func(p a2a.Part) bool { return p.Data != nil })
}

// isStructured tells JSON from text such as "42", where no schema says which is wanted.
func isStructured(value json.RawMessage) bool { return value[0] == '{' || value[0] == '[' }

func (r *Relay) sendReply(ctx context.Context, actor registry.Actor, letter Letter) (Sent, error) {
	m := &letter.Message
	sent := Sent{TaskRef: TaskRef{letter.To, m.TaskID}}
	var account string
	// The wait is not given the request's ticket, since the letter is still in hand and must keep its room.
	err := r.reg.Await(room.With(ctx, nil), eventTopic(m.TaskID), namingWait, func(bool) (bool, error) {
		return registry.Read(ctx, r.reg, actor, func(v *registry.Viewer) (bool, error) {
			inv, err := findTask(v, sent.TaskRef)
			if err == nil && m.ContextID != "" && m.ContextID != contextOf(&inv) {
				err = api.Errorf(api.InvalidRequest, "contextId is not that of the task").WithHint("leave it out, or send %q", contextOf(&inv))
			}
			account, sent.Queued = store.Agents.Ref(v, inv.Caller).AccountID, !inv.Push
			return !inv.Push || inv.Detail.TaskID != "" || stopped(&inv), err
		})
	})
	if err == nil {
		err = r.checkWebhook(ctx, actor, account, letter.Webhook)
	}
	if err != nil {
		return sent, err
	}
	shown, err := r.Reply(ctx, actor, m.TaskID, api.Reply{Input: a2a.Input(m.Parts, isStructured), IdempotencyKey: m.ID, Original: m.Content()})
	sent.after = shown.Events
	return sent, a2a.Recode(a2a.Recode(err, api.AlreadySettled, a2a.CodeUnsupported), api.Conflict, a2a.CodeUnsupported)
}

// unchecked reports whether nothing stands between a caller's own words and the agent.
// Otherwise only the input travels, since only that was checked or approved.
func unchecked(call grants.Call, detail *store.Detail) bool {
	return string(call.Capability.InputSchema) == schema.None && (call.Grant.Constraints == nil || string(call.Grant.Constraints) == schema.None) &&
		!call.NeedsApproval() && detail.Commitment == nil && detail.Envelope == nil
}

// saysMore reports whether a message holds anything that its input does not.
func saysMore(m *api.Message) bool {
	return m != nil && (!a2a.OnlyData(m.Parts) || len(m.Metadata) > 0)
}
