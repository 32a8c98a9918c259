package cli

import (
	"context"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	looksPerSecond = 10
	enoughGarbage  = 192 << 20

	// A relay that frees so much in a second is busy, and counts as that for a while. If it gave
	// its memory back at each lull, the next burst would spend a sixth of its time taking it again.
	busyAt     = 64 << 20
	busyLooks  = 120 * looksPerSecond
	minPercent = 10
	maxPercent = 800
)

// paceCollector sets GOGC from the load until ctx ends. No one value would do: each collection
// scans the stack of every long poll, so a busy relay's small heap should be collected seldom,
// but a heap of idle polls or large payloads must not double. Under Go's own setting, the
// benchmark's round trips fall by about a seventh.
func paceCollector(ctx context.Context) {
	defer debug.SetGCPercent(100) // Go's own, for the time that draining takes
	var p pacer
	samples := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}, {Name: "/gc/heap/frees:bytes"}, {Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/stack:bytes"}}
	value := func(i int) uint64 { return samples[i].Value.Uint64() }
	for current, tick := 0, time.Tick(time.Second/looksPerSecond); ; {
		metrics.Read(samples)
		if percent := p.look(heapTotals{allocated: value(0), freed: value(1)}, value(2)+value(3)); percent != current {
			current = percent
			debug.SetGCPercent(percent)
		}
		select {
		case <-tick:
		case <-ctx.Done():
			return
		}
	}
}

type heapTotals struct{ allocated, freed uint64 }

type pacer struct {
	pastSecond       [looksPerSecond]heapTotals
	looks, busyUntil int
}

// look returns the GOGC that lets a second's garbage gather, or while the relay is busy, all that is allowed.
func (p *pacer) look(now heapTotals, live uint64) (percent int) {
	p.looks++
	then := &p.pastSecond[p.looks%looksPerSecond]
	if now.freed-then.freed > busyAt {
		p.busyUntil = p.looks + busyLooks
	}
	garbage := max(enoughGarbage, live/2)
	if p.looks >= p.busyUntil {
		garbage = min(garbage, now.allocated-then.allocated)
	}
	*then = now
	return int(min(max(100*garbage/max(live, 1), minPercent), maxPercent))
}
