package grants

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/store"
)

// Wish is a call whose sender may have left out who calls, or which capability.
type Wish struct {
	From, Agent, Capability string
	Preferred               string // a capability that counts only if the agent has one of that name
}

// Choose finds who is calling what. A sender need name neither, if they have only one choice.
func Choose(v *txn.Viewer, wish Wish) (Call, error) {
	from := cmp.Or(wish.From, v.Actor.AgentID)
	if from != "" && wish.Capability != "" {
		return Resolve(v, api.InvokeRequest{From: from, Agent: wish.Agent, Capability: wish.Capability})
	}
	choices, err := choicesOf(v, wish.Agent, from, wish.Capability)
	if err != nil {
		return Call{}, err
	}
	if namesakes := callsWhere(choices, func(c Call) bool { return isNamed(c.Capability, wish.Preferred) }); len(namesakes) > 0 {
		choices = namesakes
	}
	open := callsWhere(choices, func(c Call) bool { return Standing(v, c) == nil })
	granted := callsWhere(open, func(c Call) bool { return !c.Public })
	switch {
	case len(open) == 0: // let the call be refused, and recorded, for the reason that its sender would expect
		return likeliest(choices), nil
	case len(open) == 1:
		return open[0], nil
	case len(granted) == 1:
		return granted[0], nil
	}
	return Call{}, ambiguous(open)
}

// likeliest picks among calls that would all be refused. A grant that has ended is the likelier reason.
func likeliest(choices []Call) Call {
	return choices[max(0, slices.IndexFunc(choices, func(c Call) bool { return c.Grant.ID != "" }))]
}

// MayCall refuses an actor who can call nothing at an agent, or not the capability if one is named.
// A door asks this before it reads a large body, so that a stranger's costs nothing.
func (g *Grants) MayCall(ctx context.Context, actor txn.Actor, agent, capability string) error {
	_, err := g.reg.Read(ctx, actor, func(v *txn.Viewer) (struct{}, error) {
		choices, err := choicesOf(v, agent, actor.AgentID, capability)
		if err == nil && !slices.ContainsFunc(choices, func(c Call) bool { return Standing(v, c) == nil }) {
			err = Standing(v, likeliest(choices))
		}
		return struct{}{}, err
	})
	return err
}

func callsWhere(calls []Call, holds func(Call) bool) []Call {
	return slices.DeleteFunc(slices.Clone(calls), func(c Call) bool { return !holds(c) })
}

func isNamed(c store.Capability, ref string) bool { return ref == c.Name || ref == c.ID }

// choicesOf returns at least one call that the actor could mean, allowed or not.
func choicesOf(v *txn.Viewer, agent, from, capability string) (choices []Call, err error) {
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
			if caller.ID == target.ID || (capability != "" && !isNamed(c, capability)) {
				continue
			}
			if call, err := Resolve(v, api.InvokeRequest{From: caller.ID, Agent: target.ID, Capability: c.ID}); err == nil {
				choices = append(choices, call)
			}
		}
	}
	switch {
	case len(choices) > 0:
		return choices, nil
	case capability != "":
		return nil, txn.NoSuchCapability(target, capability)
	}
	return nil, api.Errorf(api.GrantRequired, "%s has granted you nothing", target.Ref()).WithStep(api.GrantSomething)
}

func ambiguous(choices []Call) error {
	var capabilities, callers []string
	for _, c := range choices {
		capabilities, callers = append(capabilities, c.Capability.Name), append(callers, c.Caller.Ref())
	}
	slices.Sort(capabilities)
	capabilities = slices.Compact(capabilities)
	if len(capabilities) > 1 {
		return api.Errorf(api.InvalidRequest, "the message could be for any of these capabilities: %s", strings.Join(capabilities, ", ")).
			WithHint("name one in metadata.parley.capability, or use the card_url of its grant")
	}
	return api.Errorf(api.InvalidRequest, "the message could be from any of these agents: %s", strings.Join(callers, ", ")).
		WithHint("use that agent's own key, or name it in metadata.parley.from")
}
