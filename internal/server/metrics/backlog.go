package metrics

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/store"
)

const (
	// maxCounted bounds the work of a scrape, which reads only what is unfinished.
	maxCounted    = 50_000
	scrapeTimeout = 5 * time.Second
)

// backlog reads the open calls and the unsealed audit entries of the whole relay at each scrape.
type backlog struct {
	db    store.Store
	clock store.Clock

	depth, age, unsealed, lag *prometheus.Desc
}

func newBacklog(db store.Store, clock store.Clock) *backlog {
	return &backlog{
		db: db, clock: clock,
		depth:    prometheus.NewDesc("parley_queue_depth", "Open calls, of which up to 50,000 are counted.", []string{"delivery", "state"}, nil),
		age:      prometheus.NewDesc("parley_queue_age_seconds", "The age of the oldest of those calls.", []string{"delivery", "state"}, nil),
		unsealed: prometheus.NewDesc("parley_audit_unsealed", "Audit entries that wait to be sealed, up to 50,000.", nil, nil),
		lag:      prometheus.NewDesc("parley_sealer_lag_seconds", "The age of the oldest of those entries.", nil, nil),
	}
}

func (b *backlog) Describe(descs chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{b.depth, b.age, b.unsealed, b.lag} {
		descs <- desc
	}
}

func (b *backlog) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), scrapeTimeout)
	defer cancel()
	gauges, err := store.Read(ctx, b.db, func(r store.Reader) ([]prometheus.Metric, error) {
		now := b.clock.Now()
		return append(b.queues(r, now), b.sealer(r, now)...), nil
	})
	if err != nil {
		out <- prometheus.NewInvalidMetric(b.depth, err)
	}
	for _, g := range gauges {
		out <- g
	}
}

type queue struct {
	delivery api.Mode
	state    string
}

func queueOf(inv store.Invocation) queue {
	switch {
	case inv.WaitingFor() != "":
		return queue{delivery(inv), "waiting"}
	case inv.Status() == api.Pending:
		return queue{delivery(inv), "queued"}
	}
	return queue{delivery(inv), "running"}
}

func (b *backlog) queues(r store.Reader, now time.Time) (gauges []prometheus.Metric) {
	depths, ages := map[queue]int{}, map[queue]time.Duration{}
	for _, inv := range r.Due(now.AddDate(100, 0, 0), maxCounted) { // every open call has a deadline
		q := queueOf(inv)
		depths[q]++
		ages[q] = max(ages[q], now.Sub(inv.CreatedAt))
	}
	for _, mode := range []api.Mode{api.Pull, api.Push} {
		for _, state := range []string{"queued", "running", "waiting"} {
			q := queue{mode, state}
			gauges = append(gauges, gauge(b.depth, float64(depths[q]), string(mode), state), gauge(b.age, ages[q].Seconds(), string(mode), state))
		}
	}
	return gauges
}

func (b *backlog) sealer(r store.Reader, now time.Time) []prometheus.Metric {
	ids := r.Unsealed(maxCounted)
	var lag time.Duration
	for _, oldest := range r.AuditEntries(ids[:min(1, len(ids))]...) {
		lag = max(0, now.Sub(oldest.At))
	}
	return []prometheus.Metric{gauge(b.unsealed, float64(len(ids))), gauge(b.lag, lag.Seconds())}
}

func gauge(desc *prometheus.Desc, value float64, labels ...string) prometheus.Metric {
	return prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
}
