package store

import "time"

// ConsoleSession is the kind of a browser's cookie. It is no bearer credential.
const ConsoleSession CredentialKind = "console"

// PasswordReset lets one user choose a new password, once.
type PasswordReset struct {
	UserID    string    `json:"user_id"`
	Hash      string    `json:"hash"`
	ExpiresAt time.Time `json:"expires_at"`
}

// PasswordResets, keyed by user, and their index.
var (
	PasswordResets       = authorityTable("password_resets", func(p PasswordReset) string { return p.UserID })
	PasswordResetsByHash = PasswordResets.unique("hash", func(p PasswordReset) string { return p.Hash })
)
