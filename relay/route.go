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
