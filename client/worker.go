package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"log/slog"
	"sync"
	"time"

	"github.com/parley-relay/parley/api"
)

// Worker serves a pull agent's inbox. It renews the lease of each call while its handler
// runs, so a call is delivered again only if the worker dies or loses the relay. If it
// comes back to a worker that has it in hand or has finished it, it does not run again.
type Worker struct {
	Client  *Client
	Handler Handler

	Agent       string        // not needed with an agent key
	Concurrency int           // calls at once; 8 if zero
	Lease       time.Duration // how soon a dead worker's calls are redelivered; 30 s if zero
	Grace       time.Duration // how long Run lets handlers finish once ctx ends; 30 s if zero
	OnError     func(error)   // hears of trouble that Run carries on through; logs it if nil
	// Ready, if set, is called before each claim, and returns when calls can be served.
	Ready func(context.Context) error
}

// Run serves until ctx ends, and then waits for the calls in hand. It reconnects for as
// long as the relay is away, and fails only on a lasting refusal, such as a revoked key.
func (w *Worker) Run(ctx context.Context) error {
	working, abandon := context.WithCancel(context.WithoutCancel(ctx))
	defer abandon()
	known := &ledger{inHand: map[turn]*claim{}}
	var calls sync.WaitGroup
	err := w.pull(ctx, func(call api.Invocation, done func()) {
		held := known.take(w, call)
		if held == nil {
			done()
			return
		}
		calls.Go(func() {
			defer done()
			settled := held.serve(working, call, call.Deliveries > 1)
			for again := known.putDown(held, settled); again != nil; again = known.putDown(held, settled) {
				settled = held.serve(working, *again, true)
			}
		})
	})
	defer time.AfterFunc(cmp.Or(w.Grace, 30*time.Second), abandon).Stop()
	calls.Wait()
	if ctx.Err() != nil {
		return nil
	}
	return err
}

// pull claims only as many calls as it can start, so that other workers get the rest.
func (w *Worker) pull(ctx context.Context, start func(call api.Invocation, done func())) error {
	busy := make(chan struct{}, max(cmp.Or(w.Concurrency, 8), 1))
	id := rand.Text()
	for {
		select {
		case busy <- struct{}{}:
			<-busy // there is room, and only this loop takes any
		case <-ctx.Done():
			return ctx.Err()
		}
		if w.Ready != nil {
			if err := w.Ready(ctx); err != nil {
				return err
			}
		}
		claimed, err := Retry(ctx, w.report, func() ([]api.Invocation, error) {
			return w.Client.Claim(ctx, api.ClaimRequest{
				Agent: w.Agent, Worker: id, Limit: cap(busy) - len(busy),
				WaitSecs: waitFor(api.MaxInboxWait).Secs, LeaseSecs: w.leaseSecs(),
			})
		})
		if err != nil {
			return err
		}
		for _, call := range claimed {
			busy <- struct{}{}
			start(call, func() { <-busy })
		}
	}
}

func (w *Worker) leaseSecs() int { return waitFor(cmp.Or(w.Lease, 30*time.Second)).Secs }

func (w *Worker) report(err error) {
	if w.OnError != nil {
		w.OnError(err)
	} else {
		slog.Warn("parley worker", "error", err)
	}
}
