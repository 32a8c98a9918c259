package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	agents      = 1000
	callers     = 64
	payloadSize = 1024

	// settleTime lets a server notice that its workers have gone, and finish writing, before the next thing is timed.
	settleTime = 100 * time.Millisecond
)

// roundTrip sends input to an agent, and returns its answer once that is as durable as the system makes it.
type roundTrip func(ctx context.Context, agent int, input []byte) (output []byte, err error)

// contender is a system that is ready to be measured.
type contender struct {
	trip roundTrip
	// work, if set, runs its workers until ctx ends. Idle workers still poll, so they
	// run only during their own system's rounds.
	work func(ctx context.Context) error
}

// round warms the system up, and measures it with many callers and with one.
func (c *contender) round(ctx context.Context, length time.Duration) (r result, err error) {
	working, stop := context.WithCancel(ctx)
	workers, ctx := errgroup.WithContext(working)
	if c.work != nil {
		workers.Go(func() error { return c.work(working) })
	}
	if _, err = measure(ctx, c.trip, callers, max(length/4, 250*time.Millisecond)); err == nil {
		r.Many, err = measure(ctx, c.trip, callers, length)
	}
	if err == nil {
		r.One, err = measure(ctx, c.trip, 1, length/4)
	}
	stop()
	err = errors.Join(workers.Wait(), err)
	time.Sleep(settleTime)
	return r, err
}

const payloadSchema = `{"type":"object","required":["n","text"],"properties":{"n":{"type":"integer"},"text":{"type":"string"}}}`

var (
	serial atomic.Int64
	noise  = func() (text string) {
		for len(text) < 1<<16 {
			text += rand.Text()
		}
		return text
	}()
)

// newPayload returns a payload that is unlike any other, so that no wrong answer can pass.
func newPayload(size int) []byte {
	n := serial.Add(1)
	payload := fmt.Appendf(make([]byte, 0, size), `{"n":%d,"text":"`, n)
	for len(payload) < size-2 {
		text := noise[n%1000*31:]
		payload = append(payload, text[:min(len(text), size-2-len(payload))]...)
	}
	return append(payload, `"}`...)
}

// checked makes one round trip. Each agent echoes, so the answer must be the input.
func checked(ctx context.Context, trip roundTrip, agent, size int) error {
	input := newPayload(size)
	output, err := trip(ctx, agent, input)
	if err == nil && !bytes.Equal(output, input) {
		return fmt.Errorf("a wrong answer: %.80q", output)
	}
	return err
}

// sample is one round of one system.
type sample struct {
	PerSecond float64 `json:"per_second"`
	P50       float64 `json:"p50_ms"`
	P99       float64 `json:"p99_ms"`
}

// measure runs callers in a closed loop.
func measure(ctx context.Context, trip roundTrip, callers int, length time.Duration) (sample, error) {
	group, ctx := errgroup.WithContext(ctx)
	latencies := make([][]float64, callers)
	began := time.Now()
	for caller := range callers {
		group.Go(func() error {
			for time.Since(began) < length {
				sent := time.Now()
				if err := checked(ctx, trip, int(serial.Load()*7919%agents), payloadSize); err != nil {
					return err
				}
				latencies[caller] = append(latencies[caller], milliseconds(time.Since(sent)))
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return sample{}, err
	}
	all := slices.Concat(latencies...)
	return sample{float64(len(all)) / time.Since(began).Seconds(), quantile(all, 0.5), quantile(all, 0.99)}, nil
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

func quantile(values []float64, q float64) float64 {
	return slices.Sorted(slices.Values(values))[int(q*float64(len(values)))]
}

func medianOf(samples []sample) sample {
	var rates, p50s, p99s []float64
	for _, s := range samples {
		rates, p50s, p99s = append(rates, s.PerSecond), append(p50s, s.P50), append(p99s, s.P99)
	}
	return sample{quantile(rates, 0.5), quantile(p50s, 0.5), quantile(p99s, 0.5)}
}
