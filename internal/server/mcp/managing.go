package mcp

import (
	"encoding/json"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/api/op"
)

type oneAgent struct {
	Agent string `json:"agent_id" help:"The agent, as account/slug or its id."`
}

type agentFields struct {
	DisplayName *string         `json:"display_name,omitzero" help:"Its name, for people."`
	Description *string         `json:"description,omitzero" help:"What it does."`
	Visibility  *api.Visibility `json:"visibility,omitzero" enum:"private,org,network" help:"Who can find it."`
	Tags        []string        `json:"tags,omitzero" help:"Up to 10 words to find it by."`
}

func (f agentFields) edit() api.AgentEdit {
	return api.AgentEdit{DisplayName: f.DisplayName, Description: f.Description, Visibility: f.Visibility, Tags: f.Tags}
}

type newAgentArguments struct {
	Slug    string `json:"slug" help:"3 to 32 letters, digits and hyphens."`
	Account string `json:"account_id,omitempty" help:"The account's slug or id. By default, your own."`
	agentFields
}

type agentEditArguments struct {
	oneAgent
	agentFields
}

type newCapabilityArguments struct {
	oneAgent
	Name         string          `json:"name" help:"Letters, digits, _, . and -."`
	Description  *string         `json:"description,omitzero" help:"What it does, for its callers."`
	InputSchema  json.RawMessage `json:"input_schema,omitzero" help:"A JSON Schema that every input must fit."`
	OutputSchema json.RawMessage `json:"output_schema,omitzero" help:"A JSON Schema that every result must fit."`
	Visibility   api.Visibility  `json:"visibility,omitempty" enum:"private,org,network" help:"Who can find it. Calling it still takes a grant."`
	Semantics    api.Semantics   `json:"semantics,omitempty" enum:"autonomous,human_in_loop" help:"human_in_loop makes each result wait for an owner."`
	Consent      *api.Consent    `json:"consent,omitzero" help:"{\"required\": true} holds each call until your user approves it."`
}

type oneCapability struct {
	oneAgent
	Capability string `json:"capability_id" help:"The capability's name or id."`
}

type oneFriendship struct {
	ID string `json:"friendship_id" help:"The id from list_friendships."`
}

type friendshipArguments struct {
	oneFriendship
	Message        string `json:"response_message,omitempty" help:"A note for the other owner."`
	CounterMessage string `json:"proposer_message,omitempty"`
}

type termsArguments struct {
	Purpose         string          `json:"purpose,omitempty" help:"What the grant is for."`
	ExpiresAt       time.Time       `json:"expires_at,omitzero" help:"When it ends, such as 2030-01-31T09:00:00Z."`
	MaxCalls        api.Ceiling     `json:"max_calls,omitzero" help:"The most calls in each period."`
	Per             api.Period      `json:"per,omitempty" enum:"hour,day,week,month,total" help:"The period of max_calls."`
	MaxConcurrent   api.Ceiling     `json:"max_concurrent,omitzero" help:"The most calls that may be open at once."`
	Constraints     json.RawMessage `json:"constraints,omitzero" help:"A JSON Schema that this caller's input must also fit."`
	RequireApproval bool            `json:"require_approval,omitzero" help:"Hold each call until your user approves it."`
}

func (t termsArguments) terms() api.Terms {
	return api.Terms{Purpose: t.Purpose, ExpiresAt: t.ExpiresAt,
		MaxCalls: t.MaxCalls, Per: t.Per, MaxConcurrent: t.MaxConcurrent, Constraints: t.Constraints, RequireApproval: t.RequireApproval}
}

type grantArguments struct {
	Granter    string `json:"granter_agent_id" help:"Your agent, which will serve the calls."`
	Grantee    string `json:"grantee_agent_id" help:"Its friend, which will make them, as account/slug."`
	Capability string `json:"capability_id" help:"The capability's name or id."`
	termsArguments
}

type oneRequest struct {
	ID      string `json:"request_id" help:"The id from list_access_requests."`
	Message string `json:"response_message,omitempty" help:"A note for the agent that asked."`
}

type acceptArguments struct {
	oneRequest
	termsArguments
}

type deleted struct {
	Deleted bool `json:"deleted"`
}

func answerFriendship(name string, does effect, description string, status api.FriendshipStatus) tool {
	return newTool(name, does, description, func(v *visit, in friendshipArguments) (api.Friendship, error) {
		return v.Grants.Answer(v.Ctx, v.Actor, in.ID, status, api.FriendshipReply{Message: in.Message, CounterMessage: in.CounterMessage})
	})
}

// managingTools are listed for an owner credential. Those that give access away count as
// destructive, so that a host asks its user before it runs them.
var managingTools = []tool{
	newTool("list_my_agents", reads, "List your own agents.", func(v *visit, in paging) (map[string]any, error) {
		agents, err := v.Registry.Agents(v.Ctx, v.Actor, in.page())
		return page("agents", agents, err)
	}),
	newTool("create_agent", adds, "Register an agent that takes its calls from an inbox.", func(v *visit, in newAgentArguments) (api.Agent, error) {
		return v.Registry.CreateAgent(v.Ctx, v.Actor, api.AgentRequest{Account: in.Account, Slug: in.Slug, AgentEdit: in.edit()})
	}),
	newTool("update_agent", destroys, "Change how one of your agents is described, or who can find it.", func(v *visit, in agentEditArguments) (api.Agent, error) {
		return v.Registry.UpdateAgent(v.Ctx, v.Actor, in.Agent, in.edit())
	}),
	newTool("publish_capability", adds, "Give one of your agents a capability, which you can then grant.", func(v *visit, in newCapabilityArguments) (api.Capability, error) {
		return v.Registry.AddCapability(v.Ctx, v.Actor, in.Agent, api.CapabilityRequest{Name: in.Name,
			Description: in.Description, InputSchema: in.InputSchema, OutputSchema: in.OutputSchema, Visibility: in.Visibility, Semantics: in.Semantics,
			Consent: in.Consent})
	}),
	newTool("delete_capability", destroys, "Delete a capability, which ends its grants and open calls.", func(v *visit, in oneCapability) (deleted, error) {
		return deleted{true}, v.Registry.DeleteCapability(v.Ctx, v.Actor, in.Agent, in.Capability)
	}),
	lister("access_requests", "List requests for access. The inbound, pending ones wait for your user. Statuses: pending, accepted, denied, cancelled.",
		func(v *visit, f api.Filter) (api.List[api.AccessRequest], error) {
			return v.Grants.AccessRequests(v.Ctx, v.Actor, f)
		}),
	newTool("accept_access_request", destroys, "Grant what a request asks for, on your terms, and accept its friendship."+op.OnlyIfAsked,
		func(v *visit, in acceptArguments) (api.AccessRequest, error) {
			return v.Grants.AcceptRequest(v.Ctx, v.Actor, in.ID, api.AccessReply{Terms: in.terms(), Message: in.Message})
		}),
	newTool("deny_access_request", adds, "Turn down a request for access.", func(v *visit, in oneRequest) (api.AccessRequest, error) {
		return v.Grants.DenyRequest(v.Ctx, v.Actor, in.ID, in.Message)
	}),
	answerFriendship("accept_friendship", destroys, "Accept a proposal of friendship. By itself it grants nothing."+op.OnlyIfAsked, api.FriendshipAccepted),
	answerFriendship("reject_friendship", adds, "Reject a proposal of friendship.", api.FriendshipRejected),
	newTool("create_grant", destroys, "Let a friend call one capability of one of your agents."+op.OnlyIfAsked, func(v *visit, in grantArguments) (api.Grant, error) {
		return v.Grants.Create(v.Ctx, v.Actor, api.GrantRequest{Granter: in.Granter, Grantee: in.Grantee, Capability: in.Capability, Terms: in.terms()})
	}),
}
