package relay

import (
	"slices"
	"sync"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/domain/room"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/store"
)

// idleWorker is a worker that is waiting on this node. A new call is leased to it in the
// commit that accepts the call, which saves a commit and a wake-up.
type idleWorker struct {
	agentID string
	actor   txn.Actor
	ticket  *room.Ticket
	lease   time.Duration
	id      string // that it gave, if any
	// Whoever takes the worker must send here once: a call, or nil.
	handed chan *api.Invocation
}

// deliver returns nil if the worker has lost its right to the inbox while it waited.
func (w *idleWorker) deliver(e *txn.Editor, inv *store.Invocation, input content) *api.Invocation {
	worker, err := e.As(w.actor)
	if err != nil || !worker.ActsAsID(inv.Target) {
		return nil
	}
	deliver(e, inv, w.lease, w.id)
	view := viewOf(worker, *inv)
	shown := show(worker, view)
	showInput(view, input, &shown)
	markDelivered(&shown, inv)
	return &shown
}

type idleWorkers struct {
	mu      sync.Mutex // guards waiting
	waiting map[string][]*idleWorker
}

func (idle *idleWorkers) add(agentID string, actor txn.Actor, ticket *room.Ticket, lease time.Duration, worker string) *idleWorker {
	w := &idleWorker{agentID, actor, ticket, lease, worker, make(chan *api.Invocation, 1)}
	idle.mu.Lock()
	defer idle.mu.Unlock()
	if idle.waiting == nil {
		idle.waiting = map[string][]*idleWorker{}
	}
	idle.waiting[agentID] = append(idle.waiting[agentID], w)
	return w
}

// takeFor is take for a call of a size. A worker that has no room for the call now is
// passed over, and claims it from the inbox when it has.
func (idle *idleWorkers) takeFor(agentID string, size int) *idleWorker {
	w := idle.take(agentID)
	if w != nil && !w.ticket.TryReserve(size) {
		w.handed <- nil
		return nil
	}
	return w
}

// take returns the agent's newest waiting worker, or nil. The newest is the least
// likely to have vanished without closing its connection.
func (idle *idleWorkers) take(agentID string) *idleWorker {
	idle.mu.Lock()
	defer idle.mu.Unlock()
	waiting := idle.waiting[agentID]
	if len(waiting) == 0 {
		return nil
	}
	w := waiting[len(waiting)-1]
	idle.remove(agentID, len(waiting)-1)
	return w
}

// leave ends a wait. If it has been taken meanwhile, it returns what it was handed.
func (idle *idleWorkers) leave(w *idleWorker) *api.Invocation {
	idle.mu.Lock()
	at := slices.Index(idle.waiting[w.agentID], w)
	if at >= 0 {
		idle.remove(w.agentID, at)
	}
	idle.mu.Unlock()
	if at >= 0 {
		return nil
	}
	return <-w.handed
}

func (idle *idleWorkers) remove(agentID string, at int) {
	idle.waiting[agentID] = slices.Delete(idle.waiting[agentID], at, at+1)
	if len(idle.waiting[agentID]) == 0 {
		delete(idle.waiting, agentID)
	}
}
