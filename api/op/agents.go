package op

import "github.com/parley-relay/parley/api"

// Agents, their capabilities, and what they are told.
var (
	ListAgents  = declare[api.Page, api.List[api.Agent]]("GET /v1/agents", AnyKey, "List your agents")
	CreateAgent = declare[api.AgentRequest, api.Agent]("POST /v1/agents", Owner, "Register an agent")
	GetAgent    = declare[None, api.Agent]("GET /v1/agents/:agent", AnyKey, "Get an agent")
	UpdateAgent = declare[api.AgentEdit, api.Agent]("PATCH /v1/agents/:agent", Owner, "Change an agent")
	DeleteAgent = declare[None, None]("DELETE /v1/agents/:agent", Owner, "Delete an agent, which ends its friendships and grants").
			asTool(Tool{Name: "delete_agent", ID: "agent_id", IDHelp: "The agent, as account/slug or its id.",
			Description: "Delete one of your agents for good, with its friendships, grants and keys." + OnlyIfAsked})
	CreateAgentKey   = declare[api.KeyRequest, api.NewKey]("POST /v1/agents/:agent/keys", Owner, "Mint a key that acts as one agent")
	ListAgentKeys    = declare[api.Page, api.List[api.Key]]("GET /v1/agents/:agent/keys", Owner, "List an agent's keys")
	Diagnose         = declare[None, []api.Finding]("POST /v1/agents/:agent/diagnose", AnyKey, "Check that calls can reach an agent, without making one")
	ListNetwork      = declare[api.Page, any]("GET /v1/network/agents", AnyKey, "List the agents that you can find")
	ListCapabilities = declare[api.Page, api.List[api.Capability]]("GET /v1/agents/:agent/capabilities", AnyKey, "List an agent's capabilities")
	AddCapability    = declare[api.CapabilityRequest, api.Capability]("POST /v1/agents/:agent/capabilities", Owner, "Add a capability")
	UpdateCapability = declare[api.CapabilityEdit, api.Capability]("PATCH /v1/agents/:agent/capabilities/:capability", Owner, "Change a capability")
	DeleteCapability = declare[None, None]("DELETE /v1/agents/:agent/capabilities/:capability", Owner, "Delete a capability, which ends its grants")

	Discover         = declare[api.DiscoveryQuery, api.DiscoveryPage]("GET /v1/discovery/agents", Optional, "Search the agents that you can see")
	GetProfile       = declare[None, api.Profile]("GET /v1/discovery/agents/:agent", Optional, "Get an agent's profile, with its schemas")
	GetProfileBySlug = declare[None, api.Profile]("GET /v1/discovery/agents/:agent/:slug", Optional, "Get an agent's profile by its account and slug")

	TakeNotices   = declare[api.NoticeQuery, []api.Notice]("GET /v1/inbox/notices", AnyKey, "Collect an agent's notices; with ?wait, wait for one")
	SetWebhook    = declare[api.WebhookRequest, api.Webhook]("PUT /v1/webhook", Owner, "Set your webhook")
	GetWebhook    = declare[None, api.Webhook]("GET /v1/webhook", Owner, "Get your webhook, and how its latest delivery went")
	TestWebhook   = declare[None, api.Webhook]("POST /v1/webhook/test", Owner, "Send a test to your webhook")
	RemoveWebhook = declare[None, None]("DELETE /v1/webhook", Owner, "Remove your webhook")
	SetWakeURL    = declare[api.WebhookRequest, api.Webhook]("PUT /v1/agents/:agent/wake", Owner, "Set an agent's wake URL")
	GetWakeURL    = declare[None, api.Webhook]("GET /v1/agents/:agent/wake", Owner, "Get an agent's wake URL, and how its latest delivery went")
	TestWakeURL   = declare[None, api.Webhook]("POST /v1/agents/:agent/wake/test", Owner, "Send a test to an agent's wake URL")
	RemoveWakeURL = declare[None, None]("DELETE /v1/agents/:agent/wake", Owner, "Remove an agent's wake URL")
)
