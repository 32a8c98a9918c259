package registry

import (
	"context"
	"encoding/hex"
	"maps"
	"slices"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/store"
)

// AuditTrail returns the entries of the actor's accounts, newest first.
func (reg *Registry) AuditTrail(ctx context.Context, actor txn.Actor, filter api.AuditFilter) (api.List[api.AuditEvent], error) {
	return reg.Read(ctx, actor, func(v *txn.Viewer) (list api.List[api.AuditEvent], err error) {
		accounts, err := AuditAccounts(v, "")
		if err != nil {
			return list, err
		}
		page, err := txn.HistoryPage(filter.Page, 50)
		if err != nil {
			return list, err
		}
		q := store.AuditQuery{Accounts: accounts, Before: page.Cursor, Limit: page.Limit + 1}
		q.Actions = slices.DeleteFunc(store.Actions(), func(a store.Action) bool {
			return (filter.Action != "" && string(a) != filter.Action) || (filter.ResourceType != "" && a.ResourceType() != filter.ResourceType)
		})
		newestFirst := txn.Order[store.AuditEntry]{Key: func(e store.AuditEntry) string { return e.ID }, Desc: true}
		return txn.Paginate(v.Audit(q), newestFirst, page, showAuditEntry), nil
	})
}

// AuditAccounts returns the accounts whose trails the actor asks for: the one named, or all of its own.
func AuditAccounts(v *txn.Viewer, ref string) (ids []string, err error) {
	if err := v.Actor.RequireOwner(); err != nil {
		return nil, err
	}
	if ref != "" {
		account, err := v.Account(ref)
		return []string{account.ID}, err
	}
	return v.AccountIDs(), nil
}

func showAuditEntry(e store.AuditEntry) api.AuditEvent {
	metadata := map[string]string{}
	maps.Copy(metadata, e.Metadata)
	if e.Digest != nil {
		metadata["payload_digest"] = hex.EncodeToString(e.Digest)
	}
	return api.AuditEvent{
		ID: e.ID, CreatedAt: e.At, Action: string(e.Action), ResourceType: e.Action.ResourceType(),
		ActorUserID: api.OrNil(e.ActorUser), ActorAgentID: api.OrNil(e.ActorAgent), AccountID: api.OrNil(e.Account),
		ResourceID: api.OrNil(e.ResourceID), TargetID: api.OrNil(e.TargetID), Summary: e.Summary, Metadata: metadata,
	}
}

var backupTaken = store.NewAction("backup.create")

// NoteBackup checks that the actor may download a backup, and audits that. A store that
// cannot be written is when a backup is most wanted, so there the entry is given up.
func (reg *Registry) NoteBackup(ctx context.Context, actor txn.Actor) error {
	if err := reg.RequireAdmin(ctx, actor); err != nil {
		return err
	}
	_ = reg.Do(ctx, actor, store.Upkeep, func(e *txn.Editor) error {
		e.LogInAccount(backupTaken, store.Users.Ref(e, actor.UserID).AccountID, "", "downloaded a backup")
		return nil
	})
	return nil
}
