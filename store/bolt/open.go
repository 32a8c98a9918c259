package bolt

import (
	"bytes"
	"encoding/binary"
	"slices"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/store"
)

// The open bucket indexes unfinished calls only. It stays a few pages long however
// much history there is, so keeping it costs little and nothing is rebuilt at start.
// Its keys begin with one of these bytes.
const (
	asTarget  = 't' // target, phase, id
	asCaller  = 'c' // caller, phase, id
	byDueTime = 'd' // time, id
	toPush    = 'p' // target, id
	backlogOf = 'n' // target, caller → count
)

// The phases of an open call.
const (
	ready     = 'r'
	parked    = 'w' // pending, but not to be delivered yet
	delivered = 'd'
)

var phasesOf = map[api.Status][]byte{api.Pending: {ready, parked}, api.InProgress: {delivered}}

func openList(side byte, agent string, phase byte) []byte {
	return concat([]byte{side}, idBytes(agent), []byte{phase})
}

func dueKey(at time.Time) []byte { return binary.BigEndian.AppendUint64(nil, uint64(at.UnixMicro())) }

func backlogKey(target, caller string) []byte {
	return concat([]byte{backlogOf}, idBytes(target), idBytes(caller))
}

func openKeys(inv *store.Invocation) [][]byte {
	if inv == nil || inv.Status.Final() {
		return nil
	}
	phase := byte(delivered)
	if inv.Ready() {
		phase = ready
	} else if inv.Status == api.Pending {
		phase = parked
	}
	id := idBytes(inv.ID)
	keys := [][]byte{
		concat(openList(asTarget, inv.Target, phase), id),
		concat(openList(asCaller, inv.Caller, phase), id),
		concat([]byte{byDueTime}, dueKey(inv.DueAt()), id),
	}
	if inv.Push && phase == ready {
		keys = append(keys, concat([]byte{toPush}, idBytes(inv.Target), id))
	}
	return keys
}

func (t *tx) reindexOpen(old, inv *store.Invocation) {
	before, after := openKeys(old), openKeys(inv)
	for _, key := range before {
		t.delete(openBucket, key)
	}
	for _, key := range after {
		t.put(openBucket, key, nil)
	}
	if change := min(len(after), 1) - min(len(before), 1); change != 0 {
		key := backlogKey(inv.Target, inv.Caller)
		if count := t.backlog(key) + change; count > 0 {
			t.put(openBucket, key, binary.AppendUvarint(nil, uint64(count)))
		} else {
			t.delete(openBucket, key)
		}
	}
}

func (t *tx) Backlog(target, caller string) int { return t.backlog(backlogKey(target, caller)) }

func (t *tx) backlog(key []byte) int {
	count, _ := binary.Uvarint(t.bucket(openBucket).Get(key))
	return int(count)
}

func (t *tx) Ready(target string, limit int) []store.Invocation {
	return t.invocations(t.ids(openBucket, openList(asTarget, target, ready), nil, limit))
}

func (t *tx) Open(target string) []store.Invocation {
	ids := t.ids(openBucket, concat([]byte{asTarget}, idBytes(target)), nil, 0)
	slices.SortFunc(ids, bytes.Compare)
	return t.invocations(ids)
}

func (t *tx) Due(now time.Time, limit int) []store.Invocation {
	var ids [][]byte
	last := dueKey(now)
	for key := range t.scan(openBucket, []byte{byDueTime}, nil, false) {
		if len(ids) == limit || bytes.Compare(key[:len(last)], last) > 0 {
			break
		}
		ids = append(ids, key[len(last):])
	}
	return t.invocations(ids)
}

func (t *tx) PushTargets() []string {
	var targets []string
	c := t.bucket(openBucket).Cursor()
	// Each seek skips the rest of one target's backlog.
	for key, _ := c.Seek([]byte{toPush}); key != nil && key[0] == toPush; key, _ = c.Seek(concat(key[:1+idSize], highest)) {
		targets = append(targets, idString(key[1:1+idSize]))
	}
	return targets
}
