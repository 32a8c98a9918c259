// Package push owns the network's half of delivering calls to gateways: slots, signed
// requests, following tasks, and cancels. Every change to a call is made by package relay.
package push

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/parley-relay/parley/a2a"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/registry"
	"github.com/parley-relay/parley/relay"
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

// Pusher makes this node's calls to gateways.
type Pusher struct {
	relay *relay.Relay
	reg   *registry.Registry
	log   *slog.Logger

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

// New returns the Pusher of a relay, which runs it.
func New(r *relay.Relay, reg *registry.Registry, log *slog.Logger) *Pusher {
	p := &Pusher{relay: r, reg: reg, log: log, slotFreed: make(chan struct{}, 1), lanes: map[string]*lane{}}
	p.following, p.handOn = context.WithCancelCause(context.Background())
	p.sending, p.abortSending = context.WithCancelCause(context.Background())
	p.saving, p.stopSaving = context.WithCancelCause(context.Background())
	return p
}

// inLane runs fn under the lock.
func (p *Pusher) inLane(target string, fn func(*lane)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.lanes[target] == nil {
		p.lanes[target] = new(lane)
	}
	fn(p.lanes[target])
}

// TakeSlot reserves a slot for a new call.
func (p *Pusher) TakeSlot(target string) (taken bool) {
	p.inLane(target, func(l *lane) {
		taken = !p.draining && !l.backlogged && l.busy < slotsPerTarget
		if taken {
			l.busy++
			p.inFlight.Add(1)
		}
	})
	return taken
}

// takeFreeSlots reserves every free slot for calls that are waiting.
func (p *Pusher) takeFreeSlots(target string) (taken int) {
	p.inLane(target, func(l *lane) {
		taken, l.busy, l.backlogged = slotsPerTarget-l.busy, slotsPerTarget, true
		p.inFlight.Add(taken)
	})
	return taken
}

// FreeSlot gives back a slot.
func (p *Pusher) FreeSlot(target string) { p.freeSlots(target, 1) }

func (p *Pusher) freeSlots(target string, n int) {
	p.inLane(target, func(l *lane) {
		l.busy -= n
		if l.backlogged {
			select {
			case p.slotFreed <- struct{}{}:
			default:
			}
		}
	})
	p.inFlight.Add(-n)
}

// keepBacklogged clears the flag of every lane but those of the targets.
func (p *Pusher) keepBacklogged(targets []string) {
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
func (p *Pusher) habitsOf(target string, to a2a.Interface) (habits *a2a.Habits) {
	p.inLane(target, func(l *lane) {
		if l.spokenAs != to {
			l.spokenAs, l.habits = to, new(a2a.Habits)
		}
		habits = l.habits
	})
	return habits
}

// Run pushes waiting calls and cancels until ctx ends, and returns when each push in flight has finished or been handed on.
func (p *Pusher) Run(ctx context.Context) {
	var jobs sync.WaitGroup
	jobs.Go(func() { p.dispatch(ctx) })
	jobs.Go(func() { p.recall(ctx) })
	jobs.Wait()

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
func (p *Pusher) dispatch(ctx context.Context) {
	p.onEach(ctx, relay.PushTopic, p.slotFreed, func() {
		targets, err := store.Read(ctx, p.reg.DB, func(reader store.Reader) ([]string, error) { return reader.PushTargets(), nil })
		if err != nil {
			return // the sweeper reports an outage
		}
		p.keepBacklogged(targets)
		var fills sync.WaitGroup
		for _, target := range targets {
			if slots := p.takeFreeSlots(target); slots > 0 {
				fills.Go(func() { p.fill(ctx, target, slots) })
			}
		}
		fills.Wait()
	})
}

func (p *Pusher) fill(ctx context.Context, target string, slots int) {
	started, err := p.relay.LeasePushes(ctx, target, slots)
	if err != nil { // so that freeing the slots does not bring the dispatcher straight back
		p.inLane(target, func(l *lane) { l.backlogged = false })
	}
	if unused := slots - len(started); unused > 0 {
		p.freeSlots(target, unused)
	}
	for _, start := range started {
		start()
	}
}

// onEach runs job now, after each signal, and in case one was lost, now and then.
func (p *Pusher) onEach(ctx context.Context, topic store.Topic, also <-chan struct{}, job func()) {
	wake, stop := p.reg.DB.Watch(topic)
	defer stop()
	for ctx.Err() == nil {
		job()
		select {
		case <-wake:
		case <-also:
		case <-time.After(txn.RecheckEvery):
		case <-ctx.Done():
		}
	}
}
