package relay

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/parley-relay/parley/a2a"
	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/registry"
	"github.com/parley-relay/parley/store"
)

const (
	// slotsPerTarget bounds one node's calls to one gateway, so that a slow one delays no other.
	slotsPerTarget = 64

	// While draining, a push that another node can follow up gets a moment to finish,
	// and one that would otherwise end as unknown gets most of the time that there is.
	handOnAfter = 3 * time.Second
	abortAfter  = 20 * time.Second
	giveUpAfter = 25 * time.Second
)

var errDraining = errors.New("the relay shut down")

// pushes tracks this node's calls to gateways.
type pushes struct {
	slotFreed chan struct{}
	inFlight  sync.WaitGroup // counts slots

	// These end, in this order, as the node drains.
	following, sending, saving       context.Context
	handOn, abortSending, stopSaving context.CancelCauseFunc

	mu       sync.Mutex // guards the fields below
	lanes    map[string]*lane
	draining bool
}

// lane is this node's traffic to one gateway.
type lane struct {
	busy       int
	backlogged bool // older calls are waiting, so a new one must not overtake them
	spokenAs   a2a.Interface
	habits     *a2a.Habits
}

func newPushes() *pushes {
	p := &pushes{slotFreed: make(chan struct{}, 1), lanes: map[string]*lane{}}
	p.following, p.handOn = context.WithCancelCause(context.Background())
	p.sending, p.abortSending = context.WithCancelCause(context.Background())
	p.saving, p.stopSaving = context.WithCancelCause(context.Background())
	return p
}

// inLane runs fn under the lock.
func (p *pushes) inLane(target string, fn func(*lane)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.lanes[target] == nil {
		p.lanes[target] = new(lane)
	}
	fn(p.lanes[target])
}

// takeSlot reserves a slot for a new call.
func (p *pushes) takeSlot(target string) (taken bool) {
	p.inLane(target, func(l *lane) {
		if taken = !p.draining && !l.backlogged && l.busy < slotsPerTarget; taken {
			l.busy++
			p.inFlight.Add(1)
		}
	})
	return taken
}

// takeFreeSlots reserves every free slot for calls that are waiting.
func (p *pushes) takeFreeSlots(target string) (taken int) {
	p.inLane(target, func(l *lane) {
		taken, l.busy, l.backlogged = slotsPerTarget-l.busy, slotsPerTarget, true
		p.inFlight.Add(taken)
	})
	return taken
}

func (p *pushes) freeSlots(target string, n int) {
	p.inLane(target, func(l *lane) {
		if l.busy -= n; l.backlogged {
			select {
			case p.slotFreed <- struct{}{}:
			default:
			}
		}
	})
	p.inFlight.Add(-n)
}

// keepBacklogged clears the flag of every lane but those of the targets.
func (p *pushes) keepBacklogged(targets []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	waiting := map[*lane]bool{}
	for _, target := range targets {
		waiting[p.lanes[target]] = true
	}
	for _, l := range p.lanes {
		l.backlogged = waiting[l]
	}
}

// habitsOf returns what has been learned of a gateway since its card last changed.
func (p *pushes) habitsOf(target string, to a2a.Interface) (habits *a2a.Habits) {
	p.inLane(target, func(l *lane) {
		if l.spokenAs != to {
			l.spokenAs, l.habits = to, new(a2a.Habits)
		}
		habits = l.habits
	})
	return habits
}

func (p *pushes) drain() {
	p.mu.Lock()
	p.draining = true
	p.mu.Unlock()
	defer time.AfterFunc(handOnAfter, func() { p.handOn(errDraining) }).Stop()
	defer time.AfterFunc(abortAfter, func() { p.abortSending(errDraining) }).Stop()
	defer time.AfterFunc(giveUpAfter, func() { p.stopSaving(errDraining) }).Stop()
	p.inFlight.Wait()
}

// dispatch starts the pushes that could not start as they were accepted: those that found
// no free slot, those due a retry, and those that another node left.
func (r *Relay) dispatch(ctx context.Context) {
	r.onEach(ctx, pushTopic, r.pushes.slotFreed, func() {
		targets, err := store.Read(ctx, r.reg.DB, func(reader store.Reader) ([]string, error) { return reader.PushTargets(), nil })
		if err != nil {
			return // the sweeper reports an outage
		}
		r.pushes.keepBacklogged(targets)
		var fills sync.WaitGroup
		for _, target := range targets {
			if slots := r.pushes.takeFreeSlots(target); slots > 0 {
				fills.Go(func() { r.fill(ctx, target, slots) })
			}
		}
		fills.Wait()
	})
}

func (r *Relay) fill(ctx context.Context, target string, slots int) {
	started, err := registry.Write(ctx, r.reg, registry.Nobody, store.Inbox(target), func(e *registry.Editor) (started []*push, _ error) {
		if store.Agents.Ref(e, target).Gateway == nil {
			return nil, nil
		}
		invs := deliverReady(e, target, slots, pushLease)
		for i, shown := range showAll(e.Viewer, invs, api.MaxPayload) {
			started = append(started, r.newPush(e.Viewer, invs[i], shown.Input))
		}
		return started, nil
	})
	if err != nil { // so that freeing the slots does not bring the dispatcher straight back
		r.pushes.inLane(target, func(l *lane) { l.backlogged = false })
	}
	if unused := slots - len(started); unused > 0 {
		r.pushes.freeSlots(target, unused)
	}
	for _, p := range started {
		r.launch(p)
	}
}

// onEach runs job now, after each signal, and in case one was lost, now and then.
func (r *Relay) onEach(ctx context.Context, topic store.Topic, also <-chan struct{}, job func()) {
	wake, stop := r.reg.DB.Watch(topic)
	defer stop()
	for ctx.Err() == nil {
		job()
		select {
		case <-wake:
		case <-also:
		case <-time.After(registry.RecheckEvery):
		case <-ctx.Done():
		}
	}
}
