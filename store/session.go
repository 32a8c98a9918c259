package store

import "time"

// ConsoleSession is the kind of a browser's cookie. It is no bearer credential.
const ConsoleSession CredentialKind = "console"

// Sessions holds the login tokens and cookies that have not been revoked. They are added in
// the SigningIn scope, which pauses no calls, and are revoked only in Authority, so an
// update in any scope may read them. Those that earlier releases made are in [Credentials].
var (
	Sessions       = scopedTable("sessions", func(c Credential) string { return c.ID }, func(Credential) Scope { return SigningIn }).readAnywhere()
	SessionsByHash = Sessions.unique("hash", func(c Credential) string { return c.Hash })
	SessionsByUser = Sessions.index("user_id", func(c Credential) string { return c.UserID })
)

// PasswordReset lets one user choose a new password, once.
type PasswordReset struct {
	UserID    string    `json:"user_id"`
	Hash      string    `json:"hash"`
	ExpiresAt time.Time `json:"expires_at"`
	Maker     Maker     `json:"maker,omitzero"`
}

// PasswordResets, keyed by user, and their index.
var (
	PasswordResets       = authorityTable("password_resets", func(p PasswordReset) string { return p.UserID })
	PasswordResetsByHash = PasswordResets.unique("hash", func(p PasswordReset) string { return p.Hash })
)
