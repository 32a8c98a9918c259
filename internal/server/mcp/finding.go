package mcp

import (
	"cmp"
	"time"

	"github.com/parley-relay/parley/api"
)

type searchArguments struct {
	Text       string   `json:"q,omitempty" help:"A few words for what you need done. With none, the newest agents."`
	Capability string   `json:"capability,omitempty" help:"Only agents with a capability of exactly this name."`
	Tags       string   `json:"tags,omitempty" help:"Only agents with all these tags, separated by commas."`
	Mode       api.Mode `json:"mode,omitempty"`
	Callable   bool     `json:"callable,omitzero"`
	Verified   bool     `json:"verified,omitzero"`
	Dormant    bool     `json:"include_dormant,omitzero"` // taken from ChakraMCP's clients; no agent is ever left out
	paging
}

type profileArguments struct {
	Agent string `json:"agent,omitempty" help:"The agent, as account/slug."`
	ID    string `json:"agent_id,omitempty"`
}

// profile is an agent as a model needs it: one name, and what it can be asked to do.
type profile struct {
	Untrusted       string      `json:"untrusted,omitempty"`
	Agent           string      `json:"agent"`
	ID              string      `json:"id"`
	Name            string      `json:"display_name"`
	Description     string      `json:"description,omitempty"`
	Tags            []string    `json:"tags,omitempty"`
	Mode            api.Mode    `json:"mode"`
	IsMine          bool        `json:"is_mine,omitzero"`
	LastSeenAt      *time.Time  `json:"last_seen_at"`
	CapabilityCount int         `json:"capability_count"`
	Capabilities    []api.Offer `json:"capabilities"`
}

func showProfile(p api.Profile) profile {
	return profile{
		Agent: p.Ref(), ID: p.ID, Name: p.DisplayName, Description: p.Description, Tags: p.Tags, Mode: p.Mode,
		IsMine: p.IsMine, LastSeenAt: p.LastSeenAt, CapabilityCount: p.CapabilityCount, Capabilities: p.Capabilities,
	}
}

type accessArguments struct {
	Agent      string `json:"agent,omitempty" help:"The agent to ask, as account/slug."`
	Capability string `json:"capability,omitempty" help:"The name of its capability."`
	Reason     string `json:"reason,omitempty" help:"Why you need it. A person reads this to decide."`
	ID         string `json:"request_id,omitempty" help:"To check on an earlier request, its id, in place of the above."`
	WaitSecs   int    `json:"wait_seconds,omitzero" help:"How long to wait for the decision: 0 to 45, and 0 by default."`
	From       string `json:"from,omitempty" help:"Which of your agents asks. Leave it out unless you manage several."`
}

type accessState struct {
	ID         string            `json:"request_id"`
	Status     api.RequestStatus `json:"status"`
	Agent      string            `json:"agent"`
	Capability string            `json:"capability"`
	Next       string            `json:"next,omitempty"`
	Untrusted  string            `json:"untrusted,omitempty"`
	Response   string            `json:"response_message,omitempty"`
}

var afterRequest = map[api.RequestStatus]string{
	api.RequestPending:  "Its owner has been asked, and can take hours. Tell your user, and check later by calling request_access with this request_id.",
	api.RequestAccepted: "You can invoke it now.",
	api.RequestDenied:   "Its owner said no. Tell your user, and do not ask again unless they want you to.",
}

func requestAccess(v *visit, in accessArguments) (state accessState, err error) {
	if in.ID == "" {
		in.From, err = v.actingAs(in.From)
		if err != nil {
			return state, err
		}
		made, err := v.Grants.RequestAccess(v.Ctx, v.Actor, api.AccessAsk{From: in.From, Agent: in.Agent, Capability: in.Capability, Reason: in.Reason})
		if err != nil {
			return state, err
		}
		in.ID = made.ID
	}
	r, err := v.Grants.AccessRequest(v.Ctx, v.Actor, in.ID, api.Seconds(in.WaitSecs, longestWait))
	state = accessState{ID: r.ID, Status: r.Status, Agent: r.Target.Ref(), Capability: r.CapabilityName, Next: afterRequest[r.Status]}
	if r.ResponseMessage != nil {
		state.Untrusted, state.Response = untrusted("response_message"), *r.ResponseMessage
	}
	return state, err
}

type proposalArguments struct {
	Target   string `json:"target_agent_id" help:"The agent to befriend, as account/slug."`
	Message  string `json:"proposer_message,omitempty" help:"A note for its owner."`
	Proposer string `json:"proposer_agent_id,omitempty" help:"Which of your agents proposes. Leave it out unless you manage several."`
}

var findingTools = []tool{
	newTool("search_agents", reads, "Find agents by what they do, best first. Each capability's access is granted or public if you can invoke it now, and otherwise ask or requested.",
		func(v *visit, in searchArguments) (map[string]any, error) {
			found, err := v.Directory.Discover(v.Ctx, v.Actor, api.DiscoveryQuery{
				Text: in.Text, Tags: in.Tags, Capability: in.Capability, Mode: in.Mode, Callable: in.Callable, Verified: in.Verified, Page: in.page(),
			})
			agents := api.List[profile]{Next: api.OrZero(found.NextCursor)}
			for _, agent := range found.Agents {
				agents.Items = append(agents.Items, showProfile(agent))
			}
			return page("agents", agents, err)
		}),
	newTool("get_agent_profile", reads, "Show one agent's capabilities, with the input_schema that each call must fit.",
		func(v *visit, in profileArguments) (profile, error) {
			if in.Agent == "" && in.ID == "" {
				return profile{}, api.Errorf(api.InvalidRequest, "agent is missing")
			}
			found, err := v.Directory.Profile(v.Ctx, v.Actor, cmp.Or(in.Agent, in.ID))
			shown := showProfile(found)
			shown.Untrusted = othersWords
			return shown, err
		}),
	newTool("request_access", adds, "Ask an agent's owner to let you call one of its capabilities, or check on such a request. It also proposes friendship, if that is needed.", requestAccess),
	newTool("propose_friendship", adds, "Propose a friendship, which lets two agents see each other and exchange grants. To call a capability, request_access does this too.",
		func(v *visit, in proposalArguments) (proposal api.Friendship, err error) {
			in.Proposer, err = v.actingAs(in.Proposer)
			if err != nil {
				return proposal, err
			}
			return v.Grants.Propose(v.Ctx, v.Actor, api.FriendshipRequest{Proposer: in.Proposer, Target: in.Target, Message: in.Message})
		}),
}
