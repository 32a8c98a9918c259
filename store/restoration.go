package store

import "time"

// Restoration says that an account came back from a backup, and that no owner has confirmed it since.
type Restoration struct {
	AccountID  string    `json:"account_id"`
	BackupAt   time.Time `json:"backup_at"`
	RestoredAt time.Time `json:"restored_at"`
}

// Restorations is keyed by account.
var Restorations = authorityTable("restorations", func(r Restoration) string { return r.AccountID })

// Key returns the key under which the table holds a record.
func (t Table[T]) Key(record T) string { return t.kind.Key(record) }
