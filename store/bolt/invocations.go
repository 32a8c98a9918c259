package bolt

import (
	"fmt"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/store"
)

func (t *tx) Invocation(id string) (store.Invocation, bool) { return t.invocation(idBytes(id)) }

func (t *tx) invocation(id []byte) (inv store.Invocation, found bool) {
	data := t.bucket(invocationsBucket).Get(id)
	if data == nil {
		return inv, false
	}
	inv.ID = idString(id)
	decode(t, invocationFields, data, &inv)
	return inv, true
}

func (t *tx) invocations(ids [][]byte) []store.Invocation {
	invs := make([]store.Invocation, 0, len(ids))
	for _, id := range ids {
		if inv, found := t.invocation(id); found {
			invs = append(invs, inv)
		}
	}
	return invs
}

func (t *tx) InvocationsAfter(id string, limit int) []store.Invocation {
	return t.invocations(t.ids(invocationsBucket, nil, idBytes(id), limit))
}

// ids returns the ids that end the keys under prefix; all of them if limit is 0.
func (t *tx) ids(bucket string, prefix, after []byte, limit int) [][]byte {
	var ids [][]byte
	for key := range t.scan(bucket, prefix, after, false) {
		if ids = append(ids, key[len(key)-idSize:]); len(ids) == limit {
			break
		}
	}
	return ids
}

func (t *tx) History(q store.HistoryQuery) []store.Invocation {
	var open, finished [][]byte
	for side, agents := range map[byte][]string{asTarget: q.Targets, asCaller: q.Callers} {
		for _, agent := range agents {
			for _, status := range q.Statuses {
				if status.Final() {
					finished = append(finished, finishedList(side, agent, status))
				} else {
					for _, phase := range phasesOf[status] {
						open = append(open, openList(side, agent, phase))
					}
				}
			}
		}
	}
	page := newest{before: idBytes(q.Before), limit: q.Limit}
	t.collect(&page, openBucket, open)
	t.collectHistory(&page, finished)
	return t.invocations(page.ids)
}

func finishedList(side byte, agent string, status api.Status) []byte {
	return historyList(agent, string(side)+string(status))
}

// finishedLists returns the lists of history that a finished call is in.
func finishedLists(inv *store.Invocation) [2][]byte {
	return [...][]byte{finishedList(asTarget, inv.Target, inv.Status), finishedList(asCaller, inv.Caller, inv.Status)}
}

func (t *tx) AddInvocation(inv store.Invocation) { t.save(nil, &inv) }

func (t *tx) SaveInvocation(inv store.Invocation) {
	old, found := t.Invocation(inv.ID)
	if !found {
		t.fail(fmt.Errorf("save invocation %s: it does not exist", inv.ID))
		return
	}
	t.save(&old, &inv)
}

func (t *tx) save(old, inv *store.Invocation) {
	id := idBytes(inv.ID)
	t.put(invocationsBucket, id, encode(t, invocationFields, inv))
	t.reindexOpen(old, inv)
	if inv.Status.Final() && (old == nil || !old.Status.Final()) {
		for _, list := range finishedLists(inv) {
			t.post(list, id)
		}
	}
}

func (t *tx) DeleteInvocation(inv store.Invocation) {
	id := idBytes(inv.ID)
	t.delete(invocationsBucket, id)
	t.fold() // or the journal would put it back in its lists
	for _, list := range finishedLists(&inv) {
		t.delete(historyBucket, concat(list, id))
	}
}
