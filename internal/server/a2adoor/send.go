package a2adoor

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	"github.com/parley-relay/parley/a2a"
	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/grants"
	"github.com/parley-relay/parley/internal/domain/room"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/internal/format/message"
	"github.com/parley-relay/parley/internal/format/schema"
	"github.com/parley-relay/parley/relay"
	"github.com/parley-relay/parley/store"
)

const (
	// undecidedWait is for a 0.3 client that does not say whether it blocks. Some such expect
	// the result and some the task at once, and those give up after half a minute.
	undecidedWait = 20 * time.Second

	namingWait    = 3 * time.Second // how long a message to a task waits for the gateway to name that task
	maxReferences = 16              // of a message's references, those that are looked up
)

// sent is a message that has been stored.
type sent struct {
	queued bool // it waits in a pull agent's inbox
	after  int  // the events that came before it
}

// sendCall makes a call of a message, whose id is its idempotency key.
func (x *exchange) sendCall(followed bool) (sent, error) {
	m, routing := &x.in.Message, x.in.Routing
	req := api.InvokeRequest{
		ContextID: m.ContextID, ParentID: routing.ParentID, Commitment: routing.Commitment, Envelope: routing.Envelope, Follow: followed,
		IdempotencyKey: m.ID, Traceparent: x.Request().Header.Get("Traceparent"),
	}
	if routing.Hops != nil {
		req.Hops = min(max(*routing.Hops, 0), api.MaxHops) + 1
	}
	wish := grants.Wish{From: routing.From, Agent: x.at.agent, Capability: cmp.Or(x.at.capability, routing.Capability)}
	if x.at.capability == "" && routing.PassedOn() { // so the capability is that of the parent
		wish.Capability, wish.Preferred = "", routing.Capability
	}
	call, err := x.Registry.Read(x.Ctx, x.Actor, func(v *txn.Viewer) (grants.Call, error) {
		call, err := grants.Choose(v, wish)
		if err != nil {
			return call, err
		}
		req.ContextID = cmp.Or(req.ContextID, referencedContext(v, call, x.in.References))
		if req.ParentID == "" && routing.InvocationID != "" {
			if parent, _ := relay.Find(v, routing.InvocationID); parent.Target == call.Caller.ID {
				req.ParentID = parent.ID
			}
		}
		if grants.Standing(v, call) != nil { // a stranger gets no work out of the schema, and reserves no address
			call.Capability.InputSchema, x.in.Webhook = json.RawMessage(schema.None), nil
		}
		return call, nil
	})
	if err == nil {
		err = x.checkWebhook(call.Caller.AccountID)
	}
	if err != nil {
		return sent{}, err
	}
	req.From, req.Agent, req.Capability = call.Caller.ID, call.Target.ID, call.Capability.ID
	req.Message = message.AsInput(*m.Content(), func(value json.RawMessage) bool {
		if string(call.Capability.InputSchema) == schema.None {
			return isStructured(value)
		}
		return schema.Check(call.Capability.InputSchema, value) == nil
	})
	ack, err := x.Relay.Invoke(x.Ctx, x.Actor, req)
	if hasFilesButNoData(m.Parts) {
		err = a2a.Recode(err, api.InvalidInput, a2a.CodeContentType)
	}
	x.in.TaskID = ack.InvocationID
	return sent{queued: call.Target.Mode() == api.Pull}, err
}

// referencedContext returns the context of the first reference that is a task between the
// same two agents. The ids themselves go no further: a gateway has other names for its
// tasks, and would look up another partner's as readily as this one's.
func referencedContext(v *txn.Viewer, call grants.Call, references []string) string {
	for _, id := range references[:min(len(references), maxReferences)] {
		if view, _ := relay.Find(v, id); view.Caller == call.Caller.ID && view.Target == call.Target.ID {
			return task{View: view}.contextID()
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

// sendReply makes a reply of a message that names a task.
func (x *exchange) sendReply() (sent, error) {
	m := &x.in.Message
	x.in.TaskID = m.TaskID
	var seen task
	var account string
	// The wait is not given the request's ticket, since the message is still in hand and must keep its room.
	err := x.Registry.Await(room.With(x.Ctx, nil), relay.EventTopic(m.TaskID), namingWait, func(bool) (bool, error) {
		return readTask(x, func(t task) bool {
			seen, account = task{View: t.View}, store.Agents.Ref(t.v, t.Caller).AccountID
			return !t.Push || t.Detail.TaskID != "" || t.Stopped()
		})
	})
	if err == nil && m.ContextID != "" && m.ContextID != seen.contextID() {
		err = api.Errorf(api.InvalidRequest, "contextId is not that of the task").WithHint("leave it out, or send %q", seen.contextID())
	}
	if err == nil {
		err = x.checkWebhook(account)
	}
	if err != nil {
		return sent{}, err
	}
	shown, err := x.Relay.Reply(x.Ctx, x.Actor, m.TaskID, api.Reply{Message: message.AsInput(*m.Content(), isStructured), IdempotencyKey: m.ID})
	err = a2a.Recode(a2a.Recode(err, api.AlreadySettled, a2a.CodeUnsupported), api.Conflict, a2a.CodeUnsupported)
	return sent{queued: !seen.Push, after: shown.Events}, err
}
