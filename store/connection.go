package store

import (
	"time"

	"github.com/parley-relay/parley/api"
)

// The kinds of credential that an owner gives out by approving a sign-in.
const (
	OAuthToken   CredentialKind = "oauth"  // through a browser's redirect
	PairedDevice CredentialKind = "device" // through a user code
)

// Connection is the rest of a credential that came from a sign-in. Refreshing replaces
// that credential's secret in place, so whatever revokes it also ends its refresh token.
type Connection struct {
	CredentialID string `json:"credential_id"`
	AccountID    string `json:"account_id"`         // whose owners see it listed
	AgentID      string `json:"agent_id,omitempty"` // whom it acts as when a request names nobody
	ClientHash   string `json:"client_hash"`        // of the client's id, which can be long
	Origin       string `json:"origin,omitempty"`   // where its code was sent, or where the device asked from
	Endpoint     string `json:"endpoint,omitempty"` // the one path at which it works, if there is one
	AccessHash   string `json:"access_hash"`
	FamilyHash   string `json:"family_hash,omitempty"` // of the part that all its refresh tokens share
	RefreshHash  string `json:"refresh_hash,omitempty"`

	RefreshUntil time.Time `json:"refresh_until,omitzero"`
}

// Connections, keyed by credential, and their indexes.
var (
	Connections          = authorityTable("connections", func(c Connection) string { return c.CredentialID })
	ConnectionsByAccount = Connections.index("account_id", func(c Connection) string { return c.AccountID })
	ConnectionsByAccess  = Connections.unique("access_hash", func(c Connection) string { return c.AccessHash })
	ConnectionsByFamily  = Connections.unique("family_hash", func(c Connection) string { return c.FamilyHash })
)

// SigningIn is the scope of sign-ins under way. Strangers start them, so no call may wait for it.
const SigningIn Scope = "signing-in"

// SignIn is an authorization code or a device code, until a while after it expires.
type SignIn struct {
	Hash       string    `json:"hash"`
	ClientHash string    `json:"client_hash"`
	ClientName string    `json:"client_name"`
	Origin     string    `json:"origin,omitempty"`
	Endpoint   string    `json:"endpoint,omitempty"`
	AsUser     bool      `json:"as_user,omitzero"` // it asks for all that its user can do
	ExpiresAt  time.Time `json:"expires_at"`

	// Of an authorization code.
	RedirectURI string `json:"redirect_uri,omitempty"`
	Challenge   string `json:"challenge,omitempty"`

	// Of a device code.
	UserCodeHash string         `json:"user_code_hash,omitempty"`
	Hints        api.AgentHints `json:"hints,omitzero"`

	DecidedBy    string `json:"decided_by,omitempty"` // the owner's credential
	Denied       bool   `json:"denied,omitzero"`
	AgentID      string `json:"agent_id,omitempty"`
	Manage       bool   `json:"manage,omitzero"`
	CredentialID string `json:"credential_id,omitempty"` // what it was exchanged for
}

// SignIns, keyed by the code's hash, and their indexes. UndecidedSignIns has the one value "undecided".
var (
	SignIns           = scopedTable("sign_ins", func(s SignIn) string { return s.Hash }, func(SignIn) Scope { return SigningIn })
	SignInsByUserCode = SignIns.unique("user_code_hash", func(s SignIn) string { return s.UserCodeHash })
	SignInsByExpiry   = SignIns.byTime("expires_at", func(s SignIn) time.Time { return s.ExpiresAt })
	UndecidedSignIns  = SignIns.index("undecided", func(s SignIn) string { return when(s.DecidedBy == "", "undecided") })
)
