package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/testing/testenv"
)

// breath is the pause between one loop's requests, and between the bystander's calls.
const breath = 10 * time.Millisecond

// greedy runs each greed against a new relay with the default limits, while a bystander makes calls.
func greedy(l *lab, o options) error {
	var all []figure
	for _, g := range greeds {
		if !o.only.MatchString(g.name) {
			continue
		}
		figures, err := g.try(l, o)
		if err != nil {
			return errors.Join(fmt.Errorf("%s: %w", g.name, err), printFigures(o, all))
		}
		all = append(all, figures...)
	}
	return printFigures(o, all)
}

func (g greed) try(l *lab, o options) (_ []figure, err error) {
	dir := filepath.Join(l.dir, g.name)
	r, metricsURL, err := startDefaultRelay(l, dir)
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(l.ctx)
	var background errgroup.Group
	defer func() {
		stop()
		err = errors.Join(err, background.Wait(), r.Stop(syscall.SIGTERM), os.RemoveAll(dir))
	}()
	background.Go(func() error { return r.work(ctx) })
	var heap peakHeap
	background.Go(func() error { return heap.watch(ctx, metricsURL) })

	length := 10 * time.Second
	if o.quick {
		length = 3 * time.Second
	}
	quiet, err := r.bystander(ctx, length/2)
	if err != nil {
		return nil, err
	}
	gang, err := newGang(ctx, r)
	if err != nil {
		return nil, err
	}
	step, err := g.prepare(ctx, gang)
	if err != nil {
		return nil, err
	}
	for i := range g.loops {
		background.Go(func() error {
			for ; ctx.Err() == nil; time.Sleep(breath) {
				step(ctx, gang.guests[i%len(gang.guests)])
			}
			return nil
		})
	}
	busy, err := r.bystander(ctx, length)
	progress("%s: the greedy got %s", g.name, gang.tally())
	return []figure{
		{g.name + ": peak MB of heap", heap.get() / megabyte, "< 512"},
		{g.name + ": a small call, against quiet", busy.small / quiet.small, "≤ 3"},
		{g.name + ": a 1 MB call, against quiet", busy.large / quiet.large, "≤ 3"},
	}, err
}

// startDefaultRelay returns a relay with one caller and one target, who are the bystanders.
func startDefaultRelay(l *lab, dir string) (r *relay, metricsURL string, err error) {
	port, err := testenv.FreePort()
	if err != nil {
		return nil, "", err
	}
	metrics := fmt.Sprint("127.0.0.1:", port)
	r = &relay{targets: make([]member, 1), args: []string{
		"serve", "--listen", "127.0.0.1:0", "--signup", "open", "--metrics-listen", metrics, "--log-level", "error", "--data", dir,
	}}
	if err := r.serve(l); err != nil {
		return nil, "", err
	}
	l.cleanup(func() error { return r.Stop(syscall.SIGTERM) })
	if err := r.newOwners(l, ""); err != nil {
		return nil, "", err
	}
	if err := r.newCaller(l, 0); err != nil {
		return nil, "", err
	}
	return r, "http://" + metrics + "/metrics", r.newTarget(l, 0, "target", api.AgentEdit{})
}

// latencies are medians, in milliseconds.
type latencies struct{ small, large float64 }

// bystander makes small calls, with one of 1 MB after every four.
func (r *relay) bystander(ctx context.Context, length time.Duration) (latencies, error) {
	times := map[int][]float64{}
	for began := time.Now(); time.Since(began) < length; {
		for _, size := range []int{payloadSize, payloadSize, payloadSize, payloadSize, megabyte} {
			time.Sleep(breath)
			sent := time.Now()
			if err := checked(ctx, r.roundTrip, 0, size); err != nil {
				return latencies{}, fmt.Errorf("the bystander's call: %w", err)
			}
			times[size] = append(times[size], milliseconds(time.Since(sent)))
		}
	}
	return latencies{quantile(times[payloadSize], 0.5), quantile(times[megabyte], 0.5)}, nil
}

// peakHeap is the most heap that the relay has had in use, garbage included.
type peakHeap struct {
	mu    sync.Mutex // guards bytes
	bytes float64
}

func (p *peakHeap) get() float64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.bytes
}

func (p *peakHeap) watch(ctx context.Context, metricsURL string) error {
	for ; ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
		bytes, err := readHeap(ctx, metricsURL)
		if err != nil && ctx.Err() == nil {
			return fmt.Errorf("read the relay's heap: %w", err)
		}
		p.mu.Lock()
		p.bytes = max(p.bytes, bytes)
		p.mu.Unlock()
	}
	return nil
}

func readHeap(ctx context.Context, metricsURL string) (bytes float64, err error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, metricsURL, nil)
	if err != nil {
		return 0, err
	}
	req.Header.Set("Accept-Encoding", "identity")
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return 0, err
	}
	defer resp.Body.Close()
	page, err := io.ReadAll(resp.Body)
	if err != nil {
		return 0, err
	}
	_, value, _ := strings.Cut(string(page), "\ngo_memstats_heap_inuse_bytes ")
	_, err = fmt.Sscan(value, &bytes)
	return bytes, err
}
