package relay

import (
	"encoding/json"
	"slices"
	"sync"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/room"
	"github.com/parley-relay/parley/registry"
	"github.com/parley-relay/parley/store"
)

// A desk is a worker that is waiting on this node. A new call is leased to it in the
// commit that accepts the call, which saves a commit and a wake-up.
type desk struct {
	agentID string
	actor   registry.Actor
	ticket  *room.Ticket
	lease   time.Duration
	worker  string // the id that it gave, if any
	// Whoever takes the desk must send here once: a call, or nil.
	handed chan *api.Invocation
}

// deliver returns nil if the worker has lost its right to the inbox while it waited.
func (d *desk) deliver(v *registry.Viewer, inv *store.Invocation, input json.RawMessage) *api.Invocation {
	worker, err := v.As(d.actor)
	if err != nil || !worker.ActsAsID(inv.Target) {
		return nil
	}
	deliverTo(v, inv, d.lease, d.worker)
	shown := show(worker, *inv)
	shown.Input = input
	markDelivered(&shown, inv)
	showStory(worker, new(viewOf(worker, *inv)), &shown)
	return &shown
}

type desks struct {
	mu      sync.Mutex // guards waiting
	waiting map[string][]*desk
}

func (ds *desks) sit(agentID string, actor registry.Actor, ticket *room.Ticket, lease time.Duration, worker string) *desk {
	d := &desk{agentID, actor, ticket, lease, worker, make(chan *api.Invocation, 1)}
	ds.mu.Lock()
	defer ds.mu.Unlock()
	if ds.waiting == nil {
		ds.waiting = map[string][]*desk{}
	}
	ds.waiting[agentID] = append(ds.waiting[agentID], d)
	return d
}

// takeFor is take for a call of a size. A worker that has no room for the call now is
// passed over, and claims it from the inbox when it has.
func (ds *desks) takeFor(agentID string, size int) *desk {
	d := ds.take(agentID)
	if d != nil && !d.ticket.TryReserve(size) {
		d.handed <- nil
		return nil
	}
	return d
}

// take returns the agent's newest waiting worker, or nil. The newest is the least
// likely to have vanished without closing its connection.
func (ds *desks) take(agentID string) *desk {
	ds.mu.Lock()
	defer ds.mu.Unlock()
	waiting := ds.waiting[agentID]
	if len(waiting) == 0 {
		return nil
	}
	d := waiting[len(waiting)-1]
	ds.remove(agentID, len(waiting)-1)
	return d
}

// leave gives a desk up. If it has been taken meanwhile, it returns what it was handed.
func (ds *desks) leave(d *desk) *api.Invocation {
	ds.mu.Lock()
	at := slices.Index(ds.waiting[d.agentID], d)
	if at >= 0 {
		ds.remove(d.agentID, at)
	}
	ds.mu.Unlock()
	if at >= 0 {
		return nil
	}
	return <-d.handed
}

func (ds *desks) remove(agentID string, at int) {
	if ds.waiting[agentID] = slices.Delete(ds.waiting[agentID], at, at+1); len(ds.waiting[agentID]) == 0 {
		delete(ds.waiting, agentID)
	}
}
