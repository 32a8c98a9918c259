package store

import (
	"time"
)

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

// Forms is the scope of the record of which forms were sent. No call waits for it.
const Forms Scope = "forms"

// Submission records that a form was sent, so that sending it again does nothing more.
type Submission struct {
	ID       string    `json:"id"`
	SentAt   time.Time `json:"sent_at"`
	Finished bool      `json:"finished,omitzero"`
	// Sealed is the answer. Opening it takes a secret that only the sender has.
	Sealed []byte `json:"sealed,omitzero"`
	// PruneAt is when the answer is erased or, if there is none, the whole record.
	PruneAt time.Time `json:"prune_at"`
}

// Submissions and their index.
var (
	Submissions        = scopedTable("submissions", func(s Submission) string { return s.ID }, func(Submission) Scope { return Forms })
	SubmissionsByPrune = Submissions.byTime("prune_at", func(s Submission) time.Time { return s.PruneAt })
)
