package api

import "time"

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
