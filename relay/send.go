package relay

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/parley-relay/parley/a2a"
	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/grants"
	"github.com/parley-relay/parley/internal/schema"
	"github.com/parley-relay/parley/registry"
	"github.com/parley-relay/parley/store"
)

// namingWait is how long a message to a task waits for the gateway to name that task.
const namingWait = 3 * time.Second

// Letter is an A2A message to an agent.
type Letter struct {
	To          Address
	Message     a2a.Message
	Routing     a2a.Routing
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
		if req.ParentID == "" && routing.InvocationID != "" {
			if parent, found := v.Invocation(routing.InvocationID); found && parent.Target == call.Caller.ID {
				req.ParentID = parent.ID
			}
		}
		if grants.Standing(v, call) != nil { // a stranger gets no work out of the schema, and reserves no address
			call.Capability.InputSchema, letter.Webhook = json.RawMessage(schema.None), nil
		}
		return call, err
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
	if slices.ContainsFunc(m.Parts, func(p a2a.Part) bool { return p.File != nil }) && !slices.ContainsFunc(m.Parts, func(p a2a.Part) bool { return p.Data != nil }) {
		err = a2a.Recode(err, api.InvalidInput, a2a.CodeContentType)
	}
	return Sent{TaskRef: TaskRef{letter.To, ack.InvocationID}, Queued: call.Target.Mode() == api.Pull}, err
}

// isStructured tells JSON from text such as "42", where no schema says which is wanted.
func isStructured(value json.RawMessage) bool { return value[0] == '{' || value[0] == '[' }

func (r *Relay) sendReply(ctx context.Context, actor registry.Actor, letter Letter) (Sent, error) {
	m := &letter.Message
	sent := Sent{TaskRef: TaskRef{letter.To, m.TaskID}}
	var account string
	err := r.reg.Await(ctx, eventTopic(m.TaskID), namingWait, func(bool) (bool, error) {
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

// route finds who is calling what. A letter need name neither, if its sender has only one choice.
func route(v *registry.Viewer, letter Letter) (grants.Call, error) {
	from, capability := cmp.Or(letter.Routing.From, v.Actor.AgentID), cmp.Or(letter.To.Capability, letter.Routing.Capability)
	if passedOn := letter.Routing.Caller != "" && letter.Routing.InvocationID != ""; passedOn && letter.To.Capability == "" {
		if _, err := choicesOf(v, letter.To.Agent, from, capability); err != nil {
			capability = "" // it was the parent's
		}
	}
	if from != "" && capability != "" {
		return grants.Resolve(v, api.InvokeRequest{From: from, Agent: letter.To.Agent, Capability: capability})
	}
	choices, err := choicesOf(v, letter.To.Agent, from, capability)
	if err != nil {
		return grants.Call{}, err
	}
	if open := slices.DeleteFunc(slices.Clone(choices), func(c grants.Call) bool { return grants.Standing(v, c) != nil }); len(open) > 0 {
		choices = open
	} else {
		// Let the call be refused, and recorded, for the reason that its sender would expect.
		return choices[max(0, slices.IndexFunc(choices, func(c grants.Call) bool { return c.Grant.ID != "" }))], nil
	}
	if granted := slices.DeleteFunc(slices.Clone(choices), func(c grants.Call) bool { return c.Public }); len(granted) == 1 {
		return granted[0], nil
	}
	if len(choices) == 1 {
		return choices[0], nil
	}
	return grants.Call{}, ambiguous(choices)
}

// choicesOf returns at least one call that the actor could mean, allowed or not.
func choicesOf(v *registry.Viewer, agent, from, capability string) (choices []grants.Call, err error) {
	callers := v.OwnAgents()
	if from != "" {
		caller, err := v.OwnAgent(from)
		if err != nil {
			return nil, err
		}
		callers = []store.Agent{caller}
	}
	target, err := v.Agent(agent)
	if err != nil {
		return nil, err
	}
	for _, caller := range callers {
		for _, c := range store.CapabilitiesByAgent.All(v, target.ID) {
			if caller.ID == target.ID || (capability != "" && capability != c.Name && capability != c.ID) {
				continue
			}
			if call, err := grants.Resolve(v, api.InvokeRequest{From: caller.ID, Agent: target.ID, Capability: c.ID}); err == nil {
				choices = append(choices, call)
			}
		}
	}
	switch {
	case len(choices) > 0:
		return choices, nil
	case capability != "":
		return nil, registry.NoSuchCapability(target, capability)
	}
	return nil, api.Errorf(api.GrantRequired, "%s has granted you nothing", target.Ref()).WithHint("its owner can run `parley grants create`")
}

func ambiguous(choices []grants.Call) error {
	var capabilities, callers []string
	for _, c := range choices {
		capabilities, callers = append(capabilities, c.Capability.Name), append(callers, c.Caller.Ref())
	}
	slices.Sort(capabilities)
	if capabilities = slices.Compact(capabilities); len(capabilities) > 1 {
		return api.Errorf(api.InvalidRequest, "the message could be for any of these capabilities: %s", strings.Join(capabilities, ", ")).
			WithHint("name one in metadata.parley.capability, or use the card_url of its grant")
	}
	return api.Errorf(api.InvalidRequest, "the message could be from any of these agents: %s", strings.Join(callers, ", ")).
		WithHint("use that agent's own key, or name it in metadata.parley.from")
}
