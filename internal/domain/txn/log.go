package txn

import "github.com/parley-relay/parley/store"

// Log audits a change by the actor in the transaction that makes it.
func (e *Editor) Log(entry store.AuditEntry) {
	entry.ID, entry.At = store.NewID(), e.Now
	entry.ActorAgent = e.Actor.AgentID
	if entry.ActorAgent == "" {
		entry.ActorUser = e.Actor.UserID
	}
	if entry.PeerAccount == entry.Account {
		entry.PeerAccount = ""
	}
	e.Tx.AppendAudit(entry)
}

// LogInAccount audits a change within one account.
func (e *Editor) LogInAccount(action store.Action, accountID, resourceID, summary string) {
	e.Log(store.AuditEntry{Action: action, Account: accountID, ResourceID: resourceID, Summary: summary})
}
