package audit

import (
	"context"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/registry"
	"github.com/parley-relay/parley/store"
)

const exportPage = 1000 // entries

// Export returns a signed page of the entries in the trails of the actor's accounts, with their proofs.
func (l *Log) Export(ctx context.Context, actor txn.Actor, req api.ExportRequest) (api.AuditExport, error) {
	if _, err := txn.HistoryPage(req.Page, exportPage); err != nil {
		return api.AuditExport{}, err
	}
	if req.Limit <= 0 || req.Limit > exportPage {
		req.Limit = exportPage
	}
	if req.Cursor == "" {
		_ = l.Seal(ctx) // a store that cannot be written can still prove what it has sealed
	}
	return l.reg.Read(ctx, actor, func(v *txn.Viewer) (page api.AuditExport, err error) {
		page.Accounts, err = registry.AuditAccounts(v, req.Account)
		if err != nil {
			return page, err
		}
		p := newProver(v)
		page.Cursor, page.Checkpoint = req.Cursor, p.head.Checkpoint
		entries := v.Audit(store.AuditQuery{Accounts: page.Accounts, Actions: store.Actions(), Before: req.Cursor, Limit: req.Limit + 1})
		if len(entries) > req.Limit {
			entries = entries[:req.Limit]
			page.NextCursor = entries[req.Limit-1].ID
		}
		page.Entries, err = p.prove(entries)
		if err != nil {
			return page, err
		}
		err = l.sign(v, api.ExportType, &page.Seal, &page)
		return page, err
	})
}
