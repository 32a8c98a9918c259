package registry

import (
	"context"
	"errors"
	"time"

	"github.com/parley-relay/parley/internal/domain/auth"
	"github.com/parley-relay/parley/internal/domain/outbox"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/store"
)

var (
	relayRestored    = store.NewAction("backup.restore")
	restoreConfirmed = store.NewAction("backup.confirm")
)

// EditAll gives edit every record of a table, a batch to each transaction.
// It pauses calls throughout, so it is for a store that no relay is serving.
func EditAll[T any](ctx context.Context, reg *Registry, table store.Table[T], edit func(*txn.Editor, T)) error {
	next := store.Range{Limit: 256}
	for {
		batch, err := reg.Write(ctx, txn.Nobody, store.Authority, func(e *txn.Editor) ([]T, error) {
			batch := table.Scan(e, next)
			for _, record := range batch {
				edit(e, record)
			}
			return batch, nil
		})
		if len(batch) == 0 {
			return err
		}
		next.After = table.Key(batch[len(batch)-1])
	}
}

func deleteAll[T any](ctx context.Context, reg *Registry, table store.Table[T]) error {
	return EditAll(ctx, reg, table, func(e *txn.Editor, record T) { table.Delete(e.Tx, table.Key(record)) })
}

// DistrustRestored ends the sessions, codes and call keys of a store that was just loaded from
// a backup, since any may have been spent or withdrawn after it. Each account is told so in
// its audit trail, and waits to be confirmed. None of this needs the master key.
func (reg *Registry) DistrustRestored(ctx context.Context, backupAt time.Time) error {
	return errors.Join(
		EditAll(ctx, reg, store.Accounts, func(e *txn.Editor, account store.Account) { noteRestore(e, account, backupAt) }),
		EditAll(ctx, reg, store.Credentials, endRestoredSession),
		EditAll(ctx, reg, store.Invites, endRestoredInvite),
		EditAll(ctx, reg, store.Posts, outbox.DropPost), // their receivers may have been removed since
		EditAll(ctx, reg, store.SigningKeys, func(e *txn.Editor, key store.SigningKey) {
			if key.Purpose == auth.SignsCalls { // the next start makes a new one
				store.SigningKeys.Delete(e.Tx, key.ID)
			}
		}),
		deleteAll(ctx, reg, store.Sessions),
		deleteAll(ctx, reg, store.PasswordResets),
		deleteAll(ctx, reg, store.SignIns),
		deleteAll(ctx, reg, store.ChapterInvites),
		deleteAll(ctx, reg, store.Submissions), // they show a form's answer again, with its secret
	)
}

func noteRestore(e *txn.Editor, account store.Account, backupAt time.Time) {
	taken := backupAt.UTC().Format(time.RFC3339)
	e.Log(store.AuditEntry{
		Action: relayRestored, Account: account.ID, Metadata: map[string]string{"backup_at": taken},
		Summary: "the relay was restored from a backup of " + taken + ", which undid every later change",
	})
	if earlier, unconfirmed := store.Restorations.Get(e, account.ID); unconfirmed {
		backupAt = earlier.BackupAt
	}
	store.Restorations.Put(e.Tx, store.Restoration{AccountID: account.ID, BackupAt: backupAt, RestoredAt: e.Now})
}

// endRestoredSession ends a session of an earlier release, or a connection with a refresh token,
// since the token in the backup may have been spent. Keys stay, and are listed for their owner.
func endRestoredSession(e *txn.Editor, c store.Credential) {
	refreshes := store.Connections.Ref(e, c.ID).RefreshHash != ""
	if c.RevokedAt.IsZero() && (txn.IsSession(c) || refreshes) {
		c.RevokedAt = e.Now
		c.SignedOut = txn.IsLogin(c) // so what it set up stays, for its owner to review
		store.Credentials.Put(e.Tx, c)
	}
}

func endRestoredInvite(e *txn.Editor, invite store.Invite) {
	if invite.UsedAt.IsZero() {
		spend(e, invite)
	}
}

// Unconfirmed returns the restored accounts that the actor is an owner or admin of.
func Unconfirmed(v *txn.Viewer) []store.Restoration {
	var found []store.Restoration
	for _, m := range v.Memberships() {
		restoration, restored := store.Restorations.Get(v, m.AccountID)
		if restored && v.RequireManager(m.AccountID, "confirm it") == nil {
			found = append(found, restoration)
		}
	}
	return found
}

// ConfirmRestored records that the actor has seen what is live in an account.
func ConfirmRestored(e *txn.Editor, accountID string) {
	store.Restorations.Delete(e.Tx, accountID)
	e.LogInAccount(restoreConfirmed, accountID, "", "confirmed what is live after a restore")
}
