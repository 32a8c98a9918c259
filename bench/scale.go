package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/server"
	"github.com/parley-relay/parley/internal/testing/testenv"
	"github.com/parley-relay/parley/store"
)

// probe is one cost that must not grow with the store. Each returns milliseconds.
type probe struct {
	name string
	run  func(l *lab, r *relay) (float64, error)
}

// The first target has the backlog, and the second only history.
var probes = []probe{
	{"restart after kill -9", func(l *lab, r *relay) (float64, error) {
		return medianTime(5, func() error {
			_ = r.Stop(os.Kill) // it ends by being killed
			if err := r.serve(l); err != nil {
				return err
			}
			_, err := r.targets[0].client.Me(l.ctx)
			return err
		})
	}},
	{"claim from the backlog", func(l *lab, r *relay) (float64, error) {
		return medianTime(200, func() error {
			claimed, err := r.targets[0].client.Claim(l.ctx, api.ClaimRequest{Limit: 1})
			return cmp.Or(err, expect(len(claimed), 1))
		})
	}},
	{"page of 50 calls", func(l *lab, r *relay) (float64, error) { return pageOfCalls(l, r, "") }},
	{"page of a rare status", func(l *lab, r *relay) (float64, error) { return pageOfCalls(l, r, api.Failed) }},
	{"page of the audit trail", func(l *lab, r *relay) (float64, error) {
		return medianTime(50, func() error {
			page, err := r.serving.Audit(l.ctx, api.AuditFilter{})
			return cmp.Or(err, expect(len(page.Events), 50))
		})
	}},
}

func pageOfCalls(l *lab, r *relay, status api.Status) (float64, error) {
	return medianTime(50, func() error {
		page, err := r.targets[1].client.Invocations(l.ctx, api.Filter{Status: string(status), Limit: 50})
		return cmp.Or(err, expect(len(page.Items), 50))
	})
}

func expect(got, want int) error {
	if got != want {
		return fmt.Errorf("got %d items, not %d", got, want)
	}
	return nil
}

// scale compares a store of a thousand finished calls with one of a million. Each has
// a tenth as many again waiting.
func scale(l *lab, o options) error {
	large := 1_000_000
	if o.quick {
		large = 50_000
	}
	var all []figure
	for _, engine := range []string{"bbolt", "postgres"} {
		if !o.only.MatchString(engine) {
			continue
		}
		figures, err := scaleOn(l, o, engine, large)
		if errors.Is(err, testenv.ErrNoPostgres) {
			progress("skipped: %v", err)
		} else if err != nil {
			return fmt.Errorf("%s: %w", engine, err)
		}
		all = append(all, figures...)
	}
	return printFigures(o, all)
}

func scaleOn(l *lab, o options, engine string, large int) (figures []figure, err error) {
	var contenders []*contender
	for _, calls := range []int{1000, large} {
		r, probed, err := probeAt(l, engine, calls)
		if err != nil {
			return nil, err
		}
		for _, f := range probed {
			figures = append(figures, figure{Name: fmt.Sprintf("%s, %d calls: %s", engine, calls, f.Name), Value: f.Value})
		}
		r.targets[0] = r.targets[callers] // the backlog is left alone
		contenders = append(contenders, r.overSockets(l).pull())
	}
	share, err := rateAgainst(l, contenders[1], contenders[0], o.rounds, o.round)
	return append(figures, figure{fmt.Sprintf("%s: round trips a second with %d calls, against 1000", engine, large), share, "≥ 0.7"}), err
}

func probeAt(l *lab, engine string, calls int) (_ *relay, figures []figure, err error) {
	progress("filling %s with %d calls", engine, calls)
	name := fmt.Sprint("scale_", calls)
	storage := server.Storage{Dir: filepath.Join(l.dir, name)}
	if engine == "postgres" {
		if storage.DatabaseURL, err = l.database(name); err != nil {
			return nil, nil, err
		}
	}
	r, err := startRelay(l, api.AgentEdit{}, "--data", storage.Dir, "--database-url", storage.DatabaseURL)
	if err != nil {
		return nil, nil, err
	}
	_ = r.Stop(os.Kill) // it ends by being killed
	sweep, err := fill(l.ctx, storage, r, calls)
	if err = errors.Join(err, r.serve(l)); err != nil {
		return nil, nil, err
	}
	progress("waiting for the audit log to be sealed")
	if err := r.awaitSealed(l.ctx, int64(entriesPerCall*calls+backlogOf(calls))); err != nil {
		return nil, nil, err
	}
	figures = []figure{{Name: "sweep for due calls, ms", Value: sweep}}
	for _, p := range probes {
		ms, err := p.run(l, r)
		if err != nil {
			return nil, nil, fmt.Errorf("%s: %w", p.name, err)
		}
		figures = append(figures, figure{Name: p.name + ", ms", Value: ms})
	}
	return r, figures, nil
}

func backlogOf(calls int) int { return max(calls/10, 250) }

// fill writes history straight into a stopped relay's store, as its calls would have, and
// times the sweeper's query there.
func fill(ctx context.Context, storage server.Storage, r *relay, calls int) (sweep float64, err error) {
	db, err := storage.OpenStore(ctx)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	for done := 0; done < calls+backlogOf(calls) && err == nil; done += 250 {
		err = db.Update(ctx, store.Authority, func(tx store.Tx) error {
			for n := done; n < done+250; n++ {
				switch {
				case n >= calls:
					addCall(tx, r, 0, api.Pending)
				case n < 50:
					addCall(tx, r, 1, api.Failed)
				case n%4 == 0:
					addCall(tx, r, 1, api.Succeeded)
				default:
					addCall(tx, r, n%agents, api.Succeeded)
				}
			}
			return nil
		})
	}
	if err != nil {
		return 0, err
	}
	return medianTime(200, func() error {
		return db.View(ctx, func(reader store.Reader) error { return expect(len(reader.Due(time.Now(), 256)), 0) })
	})
}

func addCall(tx store.Tx, r *relay, target int, status api.Status) {
	to, from, now := r.targets[target], r.callers[target%callers], store.Clock(time.Now).Now()
	inv := store.Invocation{
		ID: store.NewID(), Target: to.ID, Caller: from.ID, CapabilityID: to.grant.CapabilityID, GrantID: to.grant.ID,
		Phase: store.Phase(status), CreatedAt: now, Deadline: now.Add(24 * time.Hour), Salt: make([]byte, 16),
	}
	step := func(action store.Action) store.Payload {
		payload := store.Payload{ID: store.NewID(), Size: payloadSize, SHA256: make([]byte, 32)}
		tx.PutPayload(payload.ID, newPayload(payloadSize))
		tx.AppendAudit(store.AuditEntry{
			ID: store.NewID(), At: now, Action: action, Account: from.AccountID, PeerAccount: to.AccountID,
			ResourceID: inv.ID, TargetID: to.ID, Summary: from.Ref() + " → " + to.Ref(), Digest: payload.SHA256,
		})
		return payload
	}
	if inv.Input = step("invocation.create"); status.Final() {
		inv.Output, inv.EndedAt = step("invocation.succeed"), now
	}
	tx.AddInvocation(inv)
}
