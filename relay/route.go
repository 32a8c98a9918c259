package relay

import (
	"cmp"
	"slices"
	"strings"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/grants"
	"github.com/parley-relay/parley/registry"
	"github.com/parley-relay/parley/store"
)

// route finds who is calling what. A letter need name neither, if its sender has only one choice.
func route(v *registry.Viewer, letter Letter) (grants.Call, error) {
	from, capability := cmp.Or(letter.Routing.From, v.Actor.AgentID), cmp.Or(letter.To.Capability, letter.Routing.Capability)
	inherited := "" // the parent's capability, which counts only if this agent has one of that name
	if letter.To.Capability == "" && letter.Routing.PassedOn() {
		inherited, capability = capability, ""
	}
	if from != "" && capability != "" {
		return grants.Resolve(v, api.InvokeRequest{From: from, Agent: letter.To.Agent, Capability: capability})
	}
	choices, err := choicesOf(v, letter.To.Agent, from, capability)
	if err != nil {
		return grants.Call{}, err
	}
	if namesakes := callsWhere(choices, func(c grants.Call) bool { return isNamed(c.Capability, inherited) }); len(namesakes) > 0 {
		choices = namesakes
	}
	open := callsWhere(choices, func(c grants.Call) bool { return grants.Standing(v, c) == nil })
	granted := callsWhere(open, func(c grants.Call) bool { return !c.Public })
	switch {
	case len(open) == 0: // let the call be refused, and recorded, for the reason that its sender would expect
		return choices[max(0, slices.IndexFunc(choices, func(c grants.Call) bool { return c.Grant.ID != "" }))], nil
	case len(open) == 1:
		return open[0], nil
	case len(granted) == 1:
		return granted[0], nil
	}
	return grants.Call{}, ambiguous(open)
}

func callsWhere(calls []grants.Call, holds func(grants.Call) bool) []grants.Call {
	return slices.DeleteFunc(slices.Clone(calls), func(c grants.Call) bool { return !holds(c) })
}

func isNamed(c store.Capability, ref string) bool { return ref == c.Name || ref == c.ID }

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
			if caller.ID == target.ID || (capability != "" && !isNamed(c, capability)) {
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
