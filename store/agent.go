package store

import (
	"encoding/json"
	"time"

	"github.com/parley-relay/parley/api"
)

// Agent is a registered agent. A deleted one stays, so that history can name it.
type Agent struct {
	ID          string         `json:"id"`
	AccountID   string         `json:"account_id"`
	AccountSlug string         `json:"account_slug"`
	Slug        string         `json:"slug"`
	Name        string         `json:"name"`
	Description string         `json:"description,omitempty"`
	Visibility  api.Visibility `json:"visibility"`
	Tags        []string       `json:"tags,omitempty"`
	EndpointURL string         `json:"endpoint_url,omitempty"`
	Gateway     *Gateway       `json:"gateway,omitzero"` // nil for a pull agent
	HasWakeURL  bool           `json:"has_wake_url,omitzero"`
	CreatedAt   time.Time      `json:"created_at"`
	UpdatedAt   time.Time      `json:"updated_at"`
	DeletedAt   time.Time      `json:"deleted_at,omitzero"`
}

// Ref returns "account/slug".
func (a Agent) Ref() string { return Pair(a.AccountSlug, a.Slug) }

// Live reports whether the agent exists and has not been deleted.
func (a Agent) Live() bool { return a.ID != "" && a.DeletedAt.IsZero() }

// Mode says how the agent receives its calls.
func (a Agent) Mode() api.Mode {
	if a.Gateway != nil {
		return api.Push
	}
	return api.Pull
}

// Agents and their indexes. Only AgentsByAccount holds deleted ones.
var (
	Agents              = authorityTable("agents", func(a Agent) string { return a.ID })
	AgentsByRef         = Agents.unique("ref", func(a Agent) string { return when(a.Live(), a.Ref()) })
	AgentsBySlug        = Agents.index("slug", func(a Agent) string { return when(a.Live(), a.Slug) })
	AgentsByAccount     = Agents.index("account_id", func(a Agent) string { return a.AccountID })
	LiveAgentsByAccount = Agents.index("live_account", func(a Agent) string { return when(a.Live(), a.AccountID) })
	AgentsByVisibility  = Agents.index("visibility", func(a Agent) string { return when(a.Live(), string(a.Visibility)) })
)

// AgentsShownInOrg finds, by account, the live agents that it shows to its members' organizations.
var AgentsShownInOrg = Agents.index("shown_in_org", func(a Agent) string { return when(a.Live() && a.Visibility == api.InOrg, a.AccountID) })

// Gateway is how the relay reaches a push agent, from its owner and its last good card.
type Gateway struct {
	GivenURL         string `json:"given_url"`
	EndpointOverride string `json:"endpoint_override,omitempty"`
	SealedAuth       []byte `json:"sealed_auth,omitempty"`
	AuthOrigin       string `json:"auth_origin,omitempty"` // the only origin that the secret goes to
	Maker            Maker  `json:"maker,omitzero"`        // who chose its address

	CardURL         string   `json:"card_url"`
	Endpoint        string   `json:"endpoint"`
	Binding         string   `json:"binding"`
	Dialect         string   `json:"dialect"`
	Tenant          string   `json:"tenant,omitempty"`
	Streaming       bool     `json:"streaming,omitzero"`
	TextOnly        bool     `json:"text_only,omitzero"`
	SecuritySchemes []string `json:"security_schemes,omitempty"`
	WantsSecret     bool     `json:"wants_secret,omitzero"`
	Notes           []string `json:"notes,omitempty"`
}

// CardCheck schedules the refresh of a push agent's card.
type CardCheck struct {
	AgentID string    `json:"agent_id"`
	ETag    string    `json:"etag,omitempty"`
	Error   string    `json:"error,omitempty"`
	NextAt  time.Time `json:"next_at"`
}

// CardChecks and their indexes.
var (
	CardChecks = scopedTable("card_checks",
		func(c CardCheck) string { return c.AgentID },
		func(c CardCheck) Scope { return Inbox(c.AgentID) })
	CardChecksByTime = CardChecks.byTime("next_at", func(c CardCheck) time.Time { return c.NextAt })
	FailedCardChecks = CardChecks.index("failed", func(c CardCheck) string { return when(c.Error != "", c.AgentID) })
)

// Origin reserves a private address for the accounts that may have the relay dial it.
type Origin struct {
	Address  string   `json:"address"`
	Accounts []string `json:"accounts"`
}

// Origins is keyed by address.
var Origins = authorityTable("origins", func(o Origin) string { return o.Address })

// Capability is one thing that an agent does. A deleted one stays, so that history can name it.
type Capability struct {
	ID              string          `json:"id"`
	AgentID         string          `json:"agent_id"`
	Name            string          `json:"name"`
	Description     string          `json:"description,omitempty"`
	InputSchema     json.RawMessage `json:"input_schema"`
	OutputSchema    json.RawMessage `json:"output_schema"`
	Visibility      api.Visibility  `json:"visibility"`
	Semantics       api.Semantics   `json:"semantics"`
	Redelivery      api.Redelivery  `json:"redelivery"`
	PublicQuota     int             `json:"public_quota,omitzero"` // calls a month for each agent with no grant
	RequireApproval bool            `json:"require_approval,omitzero"`
	RequireEnvelope bool            `json:"require_envelope,omitzero"`
	Restored        bool            `json:"restored,omitzero"` // it came back public from a backup, and its owner has not confirmed it
	MinTier         api.Tier        `json:"min_tier,omitempty"`
	CreatedAt       time.Time       `json:"created_at"`
	UpdatedAt       time.Time       `json:"updated_at"`
	DeletedAt       time.Time       `json:"deleted_at,omitzero"`
}

// Live reports whether the capability exists and has not been deleted.
func (c Capability) Live() bool { return c.ID != "" && c.DeletedAt.IsZero() }

// Capabilities, and the indexes of the live ones. ByName takes Pair(agent, name).
var (
	Capabilities        = authorityTable("capabilities", func(c Capability) string { return c.ID })
	CapabilitiesByName  = Capabilities.unique("name", func(c Capability) string { return when(c.Live(), Pair(c.AgentID, c.Name)) })
	CapabilitiesByAgent = Capabilities.index("agent_id", func(c Capability) string { return when(c.Live(), c.AgentID) })
)
