package api

import (
	"time"
)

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

// AfterRestore is the reason for an approval whose grant or public capability came back from a backup.
const AfterRestore = "restored"

// RestoreReview is what an owner must see after the relay was restored from a backup.
// Whatever was revoked since that backup is live again, and so is listed.
type RestoreReview struct {
	Accounts []RestoredAccount `json:"accounts"` // empty if there is nothing to confirm
	Hash     string            `json:"hash"`     // of this very list
}

// RestoredAccount is an account that waits for one of its owners or admins to confirm it.
type RestoredAccount struct {
	Account    string       `json:"account"`
	BackupAt   time.Time    `json:"backup_at"`
	RestoredAt time.Time    `json:"restored_at"`
	Live       []LiveAccess `json:"live"`
}

// LiveAccess is one thing that lets somebody call an account's agents, act for it, or hear from it.
type LiveAccess struct {
	Kind        string `json:"kind"` // such as "grant" or "key"
	ID          string `json:"id"`
	Description string `json:"description"`
}

// RestoreConfirmation confirms the [RestoreReview] that has this hash, and no other.
type RestoreConfirmation struct {
	Hash string `json:"hash"`
}

// RestoreConfirmed says what a confirmation did.
type RestoreConfirmed struct {
	Accounts      []string `json:"accounts"`
	CallsReleased int      `json:"calls_released"`
}
