package api

import (
	"cmp"
	"encoding/json"
	"encoding/json/jsontext"
	jsonv2 "encoding/json/v2"
	"time"
)

// Visibility says who can find an agent or a capability. It does not limit granted calls.
type Visibility string

// The visibilities, from narrowest to widest.
const (
	Private Visibility = "private" // the account's members
	InOrg   Visibility = "org"     // also users who share an organization with one of them
	Network Visibility = "network" // every user of the relay
)

// Mode is how an agent receives its calls.
type Mode string

// A pull agent claims calls from its inbox; a push agent is an A2A gateway that the relay calls.
const (
	Pull Mode = "pull"
	Push Mode = "push"
)

// AgentSummary names an agent.
type AgentSummary struct {
	ID                 string `json:"id"`
	Slug               string `json:"slug"`
	DisplayName        string `json:"display_name"`
	AccountID          string `json:"account_id"`
	AccountSlug        string `json:"account_slug"`
	AccountDisplayName string `json:"account_display_name"`
}

// Ref returns "account/slug".
func (a AgentSummary) Ref() string { return a.AccountSlug + "/" + a.Slug }

// Agent is a registered agent. Addresses are shown only to its own account.
type Agent struct {
	AgentSummary
	Description     string     `json:"description"`
	Visibility      Visibility `json:"visibility"`
	Mode            Mode       `json:"mode"`
	Tags            []string   `json:"tags"`
	EndpointURL     *string    `json:"endpoint_url"`
	CardURL         string     `json:"agent_card_url,omitempty"`
	Gateway         *Gateway   `json:"gateway,omitempty"`
	CapabilityCount int        `json:"capability_count"`
	IsMine          bool       `json:"is_mine"`
	Online          bool       `json:"online"`
	LastSeenAt      *time.Time `json:"last_seen_at"`
	CreatedAt       time.Time  `json:"created_at"`
	UpdatedAt       time.Time  `json:"updated_at"`
	Warnings        []string   `json:"warnings,omitempty"` // only in the answer to an edit: what became of stored secrets

	// ChakraMCP's SDKs expect these. Parley has no reviews and verifies no publishers.
	AcceptCalls bool     `json:"accept_calls"`
	Verified    bool     `json:"verified"`
	AvgRating   *float64 `json:"avg_rating"`
	ReviewCount int      `json:"review_count"`
}

// Gateway is what the relay learned from a push agent's card.
type Gateway struct {
	CardURL           string   `json:"card_url"` // where the card was found
	Endpoint          string   `json:"endpoint"`
	Binding           string   `json:"binding"`
	Dialect           string   `json:"dialect"`
	Streaming         bool     `json:"streaming"`
	SecuritySchemes   []string `json:"security_schemes"`
	HasUpstreamAuth   bool     `json:"has_upstream_auth"`
	NeedsUpstreamAuth bool     `json:"needs_upstream_auth"`
	Notes             []string `json:"notes"`
	RefreshError      string   `json:"refresh_error,omitempty"`
}

// UpstreamAuth is a fixed secret for a gateway that cannot check the relay's JWT:
// either Bearer, or Header and Value. It is write-only; one with no fields erases the stored secret.
type UpstreamAuth struct {
	Bearer string `json:"bearer,omitempty"`
	Header string `json:"header,omitempty"`
	Value  string `json:"value,omitempty"`
}

// UnmarshalJSONFrom refuses fields that are given but empty. They usually come from a
// variable that was not set, and would otherwise erase the stored secret.
func (a *UpstreamAuth) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	var given struct {
		Bearer *string `json:"bearer"`
		Header *string `json:"header"`
		Value  *string `json:"value"`
	}
	if err := jsonv2.UnmarshalDecode(dec, &given); err != nil {
		return err
	}
	*a = UpstreamAuth{Bearer: OrZero(given.Bearer), Header: OrZero(given.Header), Value: OrZero(given.Value)}
	if *a == (UpstreamAuth{}) && cmp.Or(given.Bearer, given.Header, given.Value) != nil {
		return Errorf(InvalidRequest, "cannot be blank; to erase the stored secret, send {}")
	}
	return nil
}

// AgentEdit changes an agent. Nil leaves a field as it is.
type AgentEdit struct {
	DisplayName      *string       `json:"display_name,omitzero"`
	Description      *string       `json:"description,omitzero"`
	Visibility       *Visibility   `json:"visibility,omitzero"`
	Tags             []string      `json:"tags,omitzero"`
	EndpointURL      *string       `json:"endpoint_url,omitzero"`   // informational; never called
	CardURL          *string       `json:"agent_card_url,omitzero"` // makes it push; "" makes it pull
	EndpointOverride *string       `json:"endpoint_override,omitzero"`
	UpstreamAuth     *UpstreamAuth `json:"upstream_auth,omitzero"`

	// The console sets these.
	IfUpdatedAt      time.Time `json:"-"` // refuse the edit if the agent has changed since this version
	KeepUpstreamAuth bool      `json:"-"` // refuse an edit that would erase the secret unasked
}

// AgentRequest registers an agent.
type AgentRequest struct {
	Account string `json:"account_id,omitempty"` // id or slug; the personal account if empty
	Slug    string `json:"slug"`
	AgentEdit
}

// Semantics says whether a capability's results need a person.
type Semantics string

// The semantics.
const (
	Autonomous  Semantics = "autonomous"
	HumanInLoop Semantics = "human_in_loop"
)

// Redelivery says when a call may be delivered more than once.
type Redelivery string

// The redelivery policies.
const (
	RedeliverAuto   Redelivery = "auto"   // after a lapsed pull lease, or a push that cannot have run
	RedeliverAlways Redelivery = "always" // also after a push that may have run
	RedeliverNever  Redelivery = "never"
)

// Capability is one thing that an agent does.
type Capability struct {
	ID                 string          `json:"id"`
	AgentID            string          `json:"agent_id"`
	Name               string          `json:"name"`
	Description        string          `json:"description"`
	InputSchema        json.RawMessage `json:"input_schema"`
	OutputSchema       json.RawMessage `json:"output_schema"`
	Visibility         Visibility      `json:"visibility"`
	Semantics          Semantics       `json:"semantics"`
	Redelivery         Redelivery      `json:"redelivery"`
	PublicInvoke       bool            `json:"public_invoke"`
	PublicMonthlyQuota *int            `json:"public_monthly_quota_per_agent"`
	Consent            Consent         `json:"consent"`
	RequireEnvelope    bool            `json:"require_envelope"`
	MinTier            *Tier           `json:"min_tier"`
	CreatedAt          time.Time       `json:"created_at"`
	UpdatedAt          time.Time       `json:"updated_at"`
}

// CapabilityEdit changes a capability. A zero field is left as it is.
type CapabilityEdit struct {
	Description        *string         `json:"description,omitzero"`
	InputSchema        json.RawMessage `json:"input_schema,omitzero"`
	OutputSchema       json.RawMessage `json:"output_schema,omitzero"`
	Visibility         Visibility      `json:"visibility,omitempty"`
	Semantics          Semantics       `json:"semantics,omitempty"`
	Redelivery         Redelivery      `json:"redelivery,omitempty"`
	PublicInvoke       *bool           `json:"public_invoke,omitzero"`
	PublicMonthlyQuota *int            `json:"public_monthly_quota_per_agent,omitzero"`
	RequireEnvelope    *bool           `json:"require_envelope,omitzero"` // refuse any input but a signed envelope
	MinTier            *Tier           `json:"min_tier,omitzero"`         // every call commits its caller at least so far; "" for none
	Consent            *Consent        `json:"consent,omitzero"`

	IfUpdatedAt time.Time `json:"-"` // set by the console: refuse the edit if the capability has changed since this version
}

// Consent asks that an owner approve each call before it is delivered.
type Consent struct {
	Required bool `json:"required"`
}

// CapabilityRequest adds a capability to an agent.
type CapabilityRequest struct {
	Name string `json:"name"`
	CapabilityEdit
}

// CheckStatus is how one check of a setup went.
type CheckStatus string

// The statuses of a check. Calls work despite a warning.
const (
	CheckOK      CheckStatus = "ok"
	CheckWarning CheckStatus = "warning"
	CheckFailed  CheckStatus = "failed"
)

// Finding is the result of one check, and what to do about it.
type Finding struct {
	Check  string      `json:"check"`
	Status CheckStatus `json:"status"`
	Detail string      `json:"detail"`
	Fix    string      `json:"fix,omitempty"`
}
