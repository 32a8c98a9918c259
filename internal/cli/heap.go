package cli

import (
	"context"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// paceCollector sets GOGC, until ctx ends, so that about a second's garbage can gather. No one
// value would do: each collection scans the stack of every long poll, so a busy relay's small
// heap should be collected seldom, but a heap of idle polls or large payloads must not double.
func paceCollector(ctx context.Context) {
	defer debug.SetGCPercent(100) // Go's own, for the time that draining takes
	const looksPerSecond = 10
	samples := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}, {Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/stack:bytes"}}
	var totals [looksPerSecond]uint64 // of allocation, at each look of the past second
	for look, current, tick := 0, 0, time.Tick(time.Second/looksPerSecond); ; look = (look + 1) % looksPerSecond {
		metrics.Read(samples)
		total, live := samples[0].Value.Uint64(), samples[1].Value.Uint64()+samples[2].Value.Uint64()
		if percent := gcPercent(total-totals[look], live); percent != current {
			current = percent
			debug.SetGCPercent(percent)
		}
		totals[look] = total
		select {
		case <-tick:
		case <-ctx.Done():
			return
		}
	}
}

func gcPercent(allocatedPerSecond, live uint64) int {
	const enough, least, most = 192 << 20, 10, 800
	garbage := min(allocatedPerSecond, max(enough, live/2))
	return int(min(max(100*garbage/max(live, 1), least), most))
}
