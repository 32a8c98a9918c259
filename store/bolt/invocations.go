package bolt

import (
	"fmt"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/store"
)

func (t *tx) Invocation(id string) (store.Invocation, bool) {
	held, written := t.written[id]
	if !written && t.recent != nil {
		held, _ = t.recent.Peek(id)
	}
	if held != nil {
		return *held, true
	}
	return t.invocation(idBytes(id))
}

func (t *tx) invocation(id []byte) (inv store.Invocation, found bool) {
	row := t.bucket(invocationsBucket).Get(id)
	if row == nil {
		return inv, false
	}
	inv.ID = idString(id)
	c := codec{buf: row, reading: true}
	invocationFields(&c, &inv)
	t.fail(c.err)
	return inv, true
}

func (t *tx) invocations(ids [][]byte) []store.Invocation {
	invs := make([]store.Invocation, 0, len(ids))
	for _, id := range ids {
		if t.abandoned() {
			return nil
		}
		if inv, found := t.invocation(id); found {
			invs = append(invs, inv)
		}
	}
	return invs
}

func (t *tx) InvocationsAfter(id string, limit int) []store.Invocation {
	return t.invocations(firstIDs(t.keys(invocationsBucket, idBytes(id)), limit))
}

func (t *tx) History(q store.HistoryQuery) []store.Invocation {
	page := newest{before: idBytes(q.Before), limit: q.Limit}
	for side, agents := range map[string][]string{asTarget: q.Targets, asCaller: q.Callers} {
		var phases, finished []string
		for _, status := range q.Statuses {
			phases = append(phases, phasesOf[status]...)
			if status.Final() {
				finished = append(finished, finishedFacet(side, status))
			}
		}
		owners := sortedIDs(agents)
		t.collectOpen(&page, side, owners, phases)
		t.collectHistory(&page, owners, finished)
	}
	return t.invocations(page.ids)
}

func finishedFacet(side string, status api.Status) string { return side + string(status) }

// finishedLists returns the lists of history that a finished call is in.
func finishedLists(inv *store.Invocation) [2]list {
	return [...]list{historyList(inv.Target, finishedFacet(asTarget, inv.Status())), historyList(inv.Caller, finishedFacet(asCaller, inv.Status()))}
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
	c := newWriter()
	invocationFields(&c, inv)
	t.fail(c.err)
	t.put(invocationsBucket, id, c.buf)
	t.written[inv.ID] = inv
	if len(c.buf) > maxRecentRow {
		t.written[inv.ID] = nil
	}
	t.reindexOpen(id, old, inv)
	if inv.Ended() && (old == nil || !old.Ended()) {
		for _, list := range finishedLists(inv) {
			t.post(list, id)
		}
	}
}

func (t *tx) DeleteInvocation(inv store.Invocation) {
	id := idBytes(inv.ID)
	t.delete(invocationsBucket, id)
	t.written[inv.ID] = nil
	for _, list := range finishedLists(&inv) {
		t.unpost(list, id)
	}
}
