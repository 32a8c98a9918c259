package client

import (
	"slices"
	"sync"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/format/wire"
)

// The bounds on the results that a worker keeps because the relay has not taken them.
const (
	maxKept      = 10_000
	maxKeptBytes = 64 << 20
)

// droppedResult stands for a result that there was no room to keep.
var droppedResult = api.Result{
	Status: api.Failed, ErrorCode: api.OutcomeUnknown,
	Error: "the agent finished the call, but could neither deliver its result nor keep it",
}

// turn tells a call that comes back with a reply from one that is delivered again.
type turn struct {
	id      string
	replies int
}

// ledger is a worker's record of what it must not run again: the calls in hand, and the
// finished ones whose results the relay has not taken.
type ledger struct {
	mu        sync.Mutex // guards the fields below, and each claim's redelivery
	inHand    map[turn]*claim
	kept      []keptResult // oldest first
	keptBytes int
}

type keptResult struct {
	turn   turn
	result *api.Result
	size   int
}

// take records a delivery, and returns the claim to work on. If the call is in hand
// already, that claim gets the new lease, and take returns nil.
func (l *ledger) take(w *Worker, call api.Invocation) *claim {
	l.mu.Lock()
	defer l.mu.Unlock()
	key, lease := turn{call.ID, len(call.Turns)}, call.LeaseID
	if held := l.inHand[key]; held != nil {
		held.lease.Store(&lease)
		held.redelivery = new(call)
		return nil
	}
	held := &claim{worker: w, turn: key}
	held.lease.Store(&lease)
	if at := slices.IndexFunc(l.kept, func(k keptResult) bool { return k.turn == key }); at >= 0 {
		held.result = l.kept[at].result
		l.keptBytes -= l.kept[at].size
		l.kept = slices.Delete(l.kept, at, at+1)
	}
	l.inHand[key] = held
	return held
}

// putDown ends the work on a claim, and keeps its result if it still has one. But if an
// unsettled call was delivered again meanwhile, it stays in hand and that delivery is returned.
func (l *ledger) putDown(held *claim, settled bool) (redelivery *api.Invocation) {
	l.mu.Lock()
	defer l.mu.Unlock()
	redelivery, held.redelivery = held.redelivery, nil
	if redelivery != nil && !settled {
		return redelivery
	}
	delete(l.inHand, held.turn)
	if held.result != nil && !settled {
		l.keep(held.turn, held.result)
	}
	return nil
}

// keep makes room by dropping the oldest outputs. Their calls fail if they come back.
func (l *ledger) keep(key turn, result *api.Result) {
	if len(l.kept) == maxKept {
		l.keptBytes -= l.kept[0].size
		l.kept = slices.Delete(l.kept, 0, 1)
	}
	encoded, _ := wire.Marshal(result) // one that does not encode is refused when it is posted
	size := max(len(encoded), len(result.Output))
	l.kept = append(l.kept, keptResult{key, result, size})
	l.keptBytes += size
	for i := 0; l.keptBytes > maxKeptBytes; i++ {
		l.keptBytes -= l.kept[i].size
		l.kept[i].result, l.kept[i].size = &droppedResult, 0
	}
}
