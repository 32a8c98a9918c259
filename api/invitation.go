package api

import "time"

// Invitation is an invite to an organization, or a sign-up code, that nobody has used yet.
// It does not hold the secret.
type Invitation struct {
	ID        string    `json:"id"`
	Email     *string   `json:"email"` // nil for a sign-up code that anyone can use
	Role      *Role     `json:"role"`  // nil for a sign-up code
	InvitedBy string    `json:"invited_by"`
	ExpiresAt time.Time `json:"expires_at"`
}
