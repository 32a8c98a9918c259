package api

import "time"

// LoginKeyPrefix begins the name of an owner key that is saved in place of a password, as
// the CLI's is. Such a key ends when the password changes.
const LoginKeyPrefix = "parley CLI on "

// PasswordChange replaces the password of the credential's user, and ends their logins.
type PasswordChange struct {
	Current    string `json:"current_password"`
	New        string `json:"new_password"`
	RevokeKeys bool   `json:"revoke_keys,omitzero"` // also revoke the user's other owner keys

	// EarlierLogins has the hashes of logins that the caller held and has signed out. What they set up stays.
	EarlierLogins []string `json:"earlier_logins,omitempty"`
}

// MaxEarlierLogins bounds [PasswordChange.EarlierLogins].
const MaxEarlierLogins = 100

// PasswordResetRequest withdraws a user's password, and ends their logins.
type PasswordResetRequest struct {
	RevokeKeys bool `json:"revoke_keys,omitzero"` // also revoke the user's owner keys
}

// PasswordReset lets a user choose a new password, once.
type PasswordReset struct {
	Email     string    `json:"email"`
	Code      string    `json:"code"`
	URL       string    `json:"url"` // the console's page for the code
	ExpiresAt time.Time `json:"expires_at"`
}

// PasswordRecovery spends the code of a [PasswordReset].
type PasswordRecovery struct {
	Code string `json:"code"`
	New  string `json:"new_password"`
}
