package store

import "time"

// Maker says who set up something that receives data or gives access, such as a webhook
// or an invite. The thing works only while its maker is entitled to it.
// Records from before makers were kept have the zero Maker.
type Maker struct {
	UserID       string    `json:"user_id"`
	AccountID    string    `json:"account_id,omitempty"`    // of which the user must stay a member
	CredentialID string    `json:"credential_id,omitempty"` // empty if any credential of the user's would do
	Login        bool      `json:"login,omitzero"`          // the thing outlasts that credential's expiry or sign-out
	At           time.Time `json:"at"`
}
