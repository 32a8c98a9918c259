package registry

import (
	"context"
	"encoding/hex"
	"maps"
	"slices"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/store"
)

// Log audits a change by the actor in the transaction that makes it.
func (e *Editor) Log(entry store.AuditEntry) {
	entry.ID, entry.At = store.NewID(), e.Now
	if entry.ActorAgent = e.Actor.AgentID; entry.ActorAgent == "" {
		entry.ActorUser = e.Actor.UserID
	}
	if entry.PeerAccount == entry.Account {
		entry.PeerAccount = ""
	}
	e.Tx.AppendAudit(entry)
}

// note audits a change within one account.
func (e *Editor) note(action store.Action, accountID, resourceID, summary string) {
	e.Log(store.AuditEntry{Action: action, Account: accountID, ResourceID: resourceID, Summary: summary})
}

// AuditTrail returns the entries of the actor's accounts, newest first.
func (reg *Registry) AuditTrail(ctx context.Context, actor Actor, filter api.AuditFilter) (api.List[api.AuditEvent], error) {
	return Read(ctx, reg, actor, func(v *Viewer) (list api.List[api.AuditEvent], err error) {
		accounts, err := v.AuditAccounts("")
		if err != nil {
			return list, err
		}
		page, err := HistoryPage(filter.Page, 50)
		if err != nil {
			return list, err
		}
		q := store.AuditQuery{Accounts: accounts, Before: page.Cursor, Limit: page.Limit + 1}
		q.Actions = slices.DeleteFunc(store.Actions(), func(a store.Action) bool {
			return (filter.Action != "" && string(a) != filter.Action) || (filter.ResourceType != "" && a.ResourceType() != filter.ResourceType)
		})
		newestFirst := Order[store.AuditEntry]{Key: func(e store.AuditEntry) string { return e.ID }, Desc: true}
		return Paginate(v.Audit(q), newestFirst, page, showAuditEntry), nil
	})
}

// AuditAccounts returns the accounts whose trails the actor asks for: the one named, or all of its own.
func (v *Viewer) AuditAccounts(ref string) (ids []string, err error) {
	if err := v.Actor.RequireOwner(); err != nil {
		return nil, err
	}
	if ref != "" {
		account, err := v.account(ref)
		return []string{account.ID}, err
	}
	return v.accountIDs(), nil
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
func (reg *Registry) NoteBackup(ctx context.Context, actor Actor) error {
	if err := reg.RequireAdmin(ctx, actor); err != nil {
		return err
	}
	_ = Do(ctx, reg, actor, store.Upkeep, func(e *Editor) error {
		e.note(backupTaken, store.Users.Ref(e, actor.UserID).AccountID, "", "downloaded a backup")
		return nil
	})
	return nil
}
