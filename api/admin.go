package api

import "time"

// SignupCodeRequest asks for a code that lets one person sign up.
type SignupCodeRequest struct {
	Email string `json:"email,omitempty"` // if set, nobody else can use the code
}

// SignupCode lets one person sign up, once.
type SignupCode struct {
	Code      string    `json:"code"`
	Email     *string   `json:"email"`
	ExpiresAt time.Time `json:"expires_at"`
}

// Origin is a private address, and the accounts that may have the relay dial it.
type Origin struct {
	Address  string   `json:"address"`
	Accounts []string `json:"accounts"`
}

// OriginRequest lets one more account use a private address.
type OriginRequest struct {
	URL     string `json:"url"`
	Account string `json:"account"`
}

// RotateRequest replaces the key that signs calls to gateways.
type RotateRequest struct {
	Now bool `json:"now,omitzero"` // the old key has leaked: withdraw it without an overlap
}

// SigningKey is the schedule of one of the relay's signing keys.
type SigningKey struct {
	ID        string     `json:"kid"`
	SignsFrom *time.Time `json:"signs_from"` // null if it has signed from the start
	ExpiresAt *time.Time `json:"expires_at"` // when it leaves the JWKS
}

// Health is the answer of /healthz and /readyz.
type Health struct {
	OK      bool   `json:"ok"`
	Service string `json:"service"`
	DB      string `json:"db,omitempty"`
}

// RelayUser is a user as the relay's admins see them.
type RelayUser struct {
	User
	Account     string     `json:"account_slug"` // of the personal account
	Guest       bool       `json:"guest"`
	CreatedAt   time.Time  `json:"created_at"`
	SuspendedAt *time.Time `json:"suspended_at"`
}

// UserFilter selects users.
type UserFilter struct {
	User string `query:"user"` // only the one with this id, email or personal account
	Page
}
