package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/format/wire"
	"github.com/parley-relay/parley/internal/testing/testenv"
)

// sealing measures what the audit log's Merkle tree costs the fastest door, and how far it falls behind.
func sealing(l *lab, o options, r *relay) ([]figure, error) {
	unsealed, err := startWithoutSealer(l)
	if err != nil {
		return nil, err
	}
	r = r.overSockets(l)
	// The difference is smaller than the noise of one round.
	share, err := rateAgainst(l, r.pull(), unsealed.overSockets(l).pull(), 3*o.rounds, o.round/3)
	if err != nil {
		return nil, err
	}
	lag, err := longestLag(l, r, 3*o.round)
	return []figure{
		{"round trips a second, against a relay that does not seal", share, "≥ 0.85"},
		{"most ms from a result to its checkpoint, at full load", lag, "< 1000"},
	}, err
}

// startWithoutSealer builds a relay whose sealer sleeps, since no flag may turn that off.
func startWithoutSealer(l *lab) (*relay, error) {
	source, dir := filepath.Join(testenv.Root(), "internal", "proof", "audit", "log.go"), filepath.Join(l.dir, "unsealed")
	text, err := os.ReadFile(source)
	const interval = "sealEvery = "
	if err != nil || !bytes.Contains(text, []byte(interval)) {
		return nil, errors.Join(fmt.Errorf("find the sealer's interval in %s", source), err)
	}
	edited, overlay := filepath.Join(dir, "log.go"), filepath.Join(dir, "overlay.json")
	if err := errors.Join(
		os.Mkdir(dir, 0o700),
		os.WriteFile(edited, bytes.Replace(text, []byte(interval), []byte(interval+"time.Hour + "), 1), 0o600),
		os.WriteFile(overlay, wire.MustMarshal(map[string]any{"Replace": map[string]string{source: edited}}), 0o600),
	); err != nil {
		return nil, err
	}
	defer func(usual string) { l.parley = usual }(l.parley)
	if l.parley, err = testenv.Build(dir, "cmd/parley", "-overlay", overlay); err != nil {
		return nil, err
	}
	return startRelay(l, api.AgentEdit{}, "--data", filepath.Join(dir, "data"))
}

// longestLag keeps noting how many entries there must be, and waits for a checkpoint of that size.
func longestLag(l *lab, r *relay, length time.Duration) (ms float64, err error) {
	time.Sleep(time.Second) // so that the first checkpoint has all the earlier entries
	before, err := r.sealed(l.ctx)
	if err != nil {
		return 0, err
	}
	var begun atomic.Int64 // counts calls that have no result yet too, which can only add to the lag
	counted := r.pull()
	counted.trip = func(ctx context.Context, target int, input []byte) ([]byte, error) {
		begun.Add(1)
		return r.roundTrip(ctx, target, input)
	}
	var load errgroup.Group
	load.Go(func() error { return errorOf(counted.round(l.ctx, length)) })
	var lags []float64
	for end := time.Now().Add(length); err == nil && time.Now().Before(end); {
		noted := time.Now()
		err = r.awaitSealed(l.ctx, before+entriesPerCall*begun.Load())
		lags = append(lags, milliseconds(time.Since(noted)))
	}
	return slices.Max(lags), errors.Join(err, load.Wait())
}

const entriesPerCall = 2

// sealed returns the size of the latest checkpoint.
func (r *relay) sealed(ctx context.Context) (int64, error) {
	var checkpoint api.Checkpoint
	signed, err := r.serving.Checkpoint(ctx)
	if err == nil {
		err = wire.Unmarshal(signed, &checkpoint)
	}
	return checkpoint.Size, err
}

func (r *relay) awaitSealed(ctx context.Context, entries int64) error {
	for {
		if size, err := r.sealed(ctx); err != nil || size >= entries {
			return err
		}
		time.Sleep(10 * time.Millisecond)
	}
}
