package cli

import (
	"context"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// paceCollector adjusts GOGC to the size of the heap until ctx ends.
func paceCollector(ctx context.Context) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/stack:bytes"}}
	for current, tick := 0, time.Tick(100*time.Millisecond); ; {
		metrics.Read(live)
		if percent := gcPercent(live[0].Value.Uint64() + live[1].Value.Uint64()); percent != current {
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

// gcPercent allows about the same amount of garbage whatever is live. Each collection scans the
// stack of every long poll, so a busy relay's small heap should be collected seldom, while a heap
// swollen by large payloads should not be left to double.
func gcPercent(live uint64) int {
	const garbage, least, most = 192 << 20, 50, 800
	return int(min(max(100*garbage/max(live, 1), least), most))
}
