package bolt

import (
	"bytes"
	"encoding/binary"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/btree"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/store"
)

// openIndex indexes the unfinished calls. Each step of a call would rewrite several pages of
// it, so it is kept in memory, and the file has only their ids. It is copied on write: a
// commit changes its own copy, and a view keeps the one that it began with.
type openIndex = btree.Map[string, int]

// The keys of an openIndex begin with one of these.
const (
	asTarget  = "t" // target, phase, id
	asCaller  = "c" // caller, phase, id
	byDueTime = "d" // time, id
	toPush    = "p" // target, id
	backlogOf = "n" // target, caller → count
)

// The phases of an open call.
const (
	ready     = "r"
	parked    = "w" // pending, but not to be delivered yet
	delivered = "d"
)

var phasesOf = map[api.Status][]string{api.Pending: {ready, parked}, api.InProgress: {delivered}}

func openList(side, agent, phase string) string { return side + string(idBytes(agent)) + phase }

func dueKey(at time.Time) string {
	return string(binary.BigEndian.AppendUint64(nil, uint64(at.UnixMicro())))
}

func backlogKey(target, caller string) string {
	return backlogOf + string(idBytes(target)) + string(idBytes(caller))
}

func isOpen(inv *store.Invocation) bool { return inv != nil && !inv.Ended() }

// enterOpen adds an open call to the index, or with a count of -1, takes it out.
func (t *tx) enterOpen(inv *store.Invocation, count int) {
	phase := delivered
	if inv.Phase == store.Pending {
		phase = ready
	} else if inv.Status() == api.Pending {
		phase = parked
	}
	set := func(key string, n int) {
		if n > 0 {
			t.open.Set(key, n)
		} else {
			t.open.Delete(key)
		}
	}
	id, backlog := string(idBytes(inv.ID)), backlogKey(inv.Target, inv.Caller)
	set(openList(asTarget, inv.Target, phase)+id, count)
	set(openList(asCaller, inv.Caller, phase)+id, count)
	set(byDueTime+dueKey(inv.DueAt())+id, count)
	if inv.Push && phase == ready {
		set(toPush+string(idBytes(inv.Target))+id, count)
	}
	others, _ := t.open.Get(backlog)
	set(backlog, others+count)
}

func (t *tx) reindexOpen(id []byte, old, inv *store.Invocation) {
	if isOpen(old) {
		t.enterOpen(old, -1)
	}
	if isOpen(inv) {
		t.enterOpen(inv, 1)
	}
	if isOpen(inv) && !isOpen(old) {
		t.put(openBucket, id, nil)
	} else if isOpen(old) && !isOpen(inv) {
		t.delete(openBucket, id)
	}
}

// loadOpen builds the index from the file.
func (t *tx) loadOpen() {
	t.open = new(openIndex)
	for id := range t.keys(openBucket, nil) {
		if inv, found := t.invocation(id); found {
			t.enterOpen(&inv, 1)
		}
	}
}

// openKeys yields the keys under prefix, without it, lowest first.
func openKeys(index *openIndex, prefix string) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		index.Ascend(prefix, func(key string, _ int) bool {
			rest, under := strings.CutPrefix(key, prefix)
			return under && yield([]byte(rest))
		})
	}
}

// collectOpen takes agents as sortedIDs gives them.
func (t *tx) collectOpen(page *newest, side string, agents, phases []string) {
	t.begin()
	from, keys := highest, t.open.Iter()
	if page.before != nil {
		from = page.before
	}
	for _, agent := range intersect(agents, func(from string) string {
		if keys.Seek(side+from) && strings.HasPrefix(keys.Key(), side) {
			return keys.Key()[len(side):][:idSize]
		}
		return ""
	}) {
		for _, phase := range phases {
			list := side + agent + phase
			t.open.Descend(list+string(from), func(key string, _ int) bool {
				id, under := strings.CutPrefix(key, list)
				return under && page.offer([]byte(id))
			})
		}
	}
}

func (t *tx) Backlog(target, caller string) int {
	calls, _ := t.open.Get(backlogKey(target, caller))
	return calls
}

func (t *tx) Ready(target string, limit int) []store.Invocation {
	list := openList(asTarget, target, ready)
	if firstIDs(openKeys(t.open, list), 1) == nil { // as for every idle worker, and it needs no transaction
		return nil
	}
	t.begin()
	return t.invocations(firstIDs(openKeys(t.open, list), limit))
}

func (t *tx) Open(target string) []store.Invocation {
	t.begin()
	ids := firstIDs(openKeys(t.open, asTarget+string(idBytes(target))), 0)
	slices.SortFunc(ids, bytes.Compare)
	return t.invocations(ids)
}

func (t *tx) Due(now time.Time, limit int) []store.Invocation {
	t.begin()
	var ids [][]byte
	last := dueKey(now)
	for key := range openKeys(t.open, byDueTime) {
		if len(ids) == limit || string(key[:len(last)]) > last {
			break
		}
		ids = append(ids, key[len(last):])
	}
	return t.invocations(ids)
}

func (t *tx) PushTargets() (targets []string) {
	// Each seek skips the rest of one target's backlog.
	for keys, from := t.open.Iter(), toPush; keys.Seek(from) && strings.HasPrefix(keys.Key(), toPush); {
		list := keys.Key()[:len(toPush)+idSize]
		targets, from = append(targets, idString([]byte(list[len(toPush):]))), list+string(highest)
	}
	return targets
}
