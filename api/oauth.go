package api

import (
	"time"
)

// Scopes of OAuth. They are wishes: the owner decides a token's [Reach].
const (
	RelayScope = "relay.full"
	OwnerScope = "relay.owner" // asks for UserReach, as `parley login` does
)

// Grant types of the token endpoint.
const (
	CodeGrant    = "authorization_code"
	RefreshGrant = "refresh_token"
	DeviceGrant  = "urn:ietf:params:oauth:grant-type:device_code"
)

// The CLI is a client that every relay knows. Its redirect may name any port.
const (
	CLIClientID    = "parley-cli"
	CLIRedirectURI = "http://127.0.0.1/callback"
)

// OAuthError is a refusal in the form that OAuth clients read.
type OAuthError struct {
	Code        string `json:"error"`
	Description string `json:"error_description,omitempty"`
}

func (e *OAuthError) Error() string { return e.Description + " (" + e.Code + ")" }

// ClientMetadata describes an OAuth client (RFC 7591).
type ClientMetadata struct {
	ClientID      string   `json:"client_id,omitempty"`
	IssuedAt      int64    `json:"client_id_issued_at,omitzero"`
	Name          string   `json:"client_name,omitempty"`
	RedirectURIs  []string `json:"redirect_uris"`
	GrantTypes    []string `json:"grant_types,omitempty"`
	ResponseTypes []string `json:"response_types,omitempty"`
	AuthMethod    string   `json:"token_endpoint_auth_method,omitempty"`
}

// TokenRequest exchanges a code or a refresh token.
type TokenRequest struct {
	GrantType    string `json:"grant_type"`
	ClientID     string `json:"client_id,omitempty"`
	Code         string `json:"code,omitempty"`
	CodeVerifier string `json:"code_verifier,omitempty"`
	RedirectURI  string `json:"redirect_uri,omitempty"`
	DeviceCode   string `json:"device_code,omitempty"`
	RefreshToken string `json:"refresh_token,omitempty"`
	Resource     string `json:"resource,omitempty"`
}

// Token is the answer of the token endpoint.
type Token struct {
	AccessToken  string `json:"access_token"`
	TokenType    string `json:"token_type"`
	ExpiresIn    int    `json:"expires_in"`
	RefreshToken string `json:"refresh_token,omitempty"`
	Scope        string `json:"scope"`
	AgentID      string `json:"agent_id,omitempty"`
	AgentSlug    string `json:"agent_slug,omitempty"`
	AccountSlug  string `json:"account_slug,omitempty"`
}

// AgentHints are what a machine suggests for the agent that it will act as.
type AgentHints struct {
	Persona     string     `json:"persona,omitempty"` // what the machine calls itself
	Slug        string     `json:"agent_slug_hint,omitempty"`
	DisplayName string     `json:"agent_display_name_hint,omitempty"`
	Description string     `json:"agent_description_hint,omitempty"`
	Visibility  Visibility `json:"agent_visibility_hint,omitempty"`
}

// PairingRequest begins a device's sign-in (RFC 8628).
type PairingRequest struct {
	ClientID string `json:"client_id,omitempty"`
	Scope    string `json:"scope,omitempty"`
	Resource string `json:"resource,omitempty"`
	AgentHints
}

// Pairing is a device's sign-in that waits for an owner.
type Pairing struct {
	DeviceCode  string `json:"device_code,omitempty"`
	UserCode    string `json:"user_code"`
	URI         string `json:"verification_uri"`
	URIComplete string `json:"verification_uri_complete"`
	URIOfQR     string `json:"verification_uri_qr"` // a picture of URIComplete
	ExpiresIn   int    `json:"expires_in"`
	Interval    int    `json:"interval"`
}

// SignInChoice is an owner's answer to a sign-in: an agent that exists, or else a new pull agent.
type SignInChoice struct {
	Agent       string     `json:"existing_agent_id,omitempty"`
	Account     string     `json:"account_slug,omitempty"`
	Slug        string     `json:"agent_slug,omitempty"`
	DisplayName string     `json:"agent_display_name,omitempty"`
	Description string     `json:"agent_description,omitempty"`
	Visibility  Visibility `json:"agent_visibility,omitempty"`
	Manage      bool       `json:"manage,omitzero"` // give an owner credential
}

// PairingDecision answers the device that shows UserCode.
type PairingDecision struct {
	UserCode string `json:"user_code"`
	SignInChoice
}

// Paired acknowledges the approval of a device.
type Paired struct {
	Status      string `json:"status"`
	AgentID     string `json:"agent_id"`
	AgentSlug   string `json:"agent_slug"`
	AccountSlug string `json:"account_slug"`
}

// Reach is how much a connection may do.
type Reach string

// The reaches, from narrowest to widest.
const (
	AgentReach   Reach = "agent"   // an agent credential
	AccountReach Reach = "account" // an owner credential, confined to its agent's account
	UserReach    Reach = "user"    // all that its user can do
)

// Connection is an application or a machine that an owner has let in.
type Connection struct {
	ID         string        `json:"id"`
	Kind       string        `json:"kind"` // "oauth" or "device"
	Name       string        `json:"name"` // as the client gave it
	Origin     string        `json:"origin"`
	Reach      Reach         `json:"reach"`
	Agent      *AgentSummary `json:"agent"`
	Resource   *string       `json:"resource"` // the one URL at which it works, if there is one
	ApprovedBy string        `json:"approved_by"`
	CreatedAt  time.Time     `json:"created_at"`
	LastUsedAt *time.Time    `json:"last_used_at"`
	ExpiresAt  time.Time     `json:"expires_at"` // unless it is refreshed first
}
