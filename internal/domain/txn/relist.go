package txn

import "github.com/parley-relay/parley/store"

// relistingTx notes each change that a listing depends on, so that no way of making one can forget to.
type relistingTx struct{ store.Tx }

func (tx relistingTx) PutRecord(kind *store.Kind, record any) {
	tx.Tx.PutRecord(kind, record)
	switch record := record.(type) {
	case store.Agent:
		relist(tx.Tx, record.ID)
	case store.Capability:
		relist(tx.Tx, record.AgentID)
	case store.Manifest:
		relist(tx.Tx, record.Agent)
	case store.Friendship:
		relist(tx.Tx, record.Proposer)
		relist(tx.Tx, record.Target)
	}
}

func relist(tx store.Tx, agentID string) {
	next := store.Relisting{Number: LatestRelisting(tx).Number + 1, AgentID: agentID}
	if old, found := store.RelistingsByAgent.One(tx, agentID); found {
		store.Relistings.Delete(tx, old.Key())
	}
	store.Relistings.Put(tx, next)
}

// LatestRelisting returns the number of the latest change to the directory.
func LatestRelisting(r store.Reader) store.Relisting {
	for _, latest := range store.Relistings.Scan(r, store.Range{Desc: true, Limit: 1}) {
		return latest
	}
	return store.Relisting{}
}
