package cli

import "testing"

func TestGarbageFollowsTheLoadAndOutlastsALull(t *testing.T) {
	const mb = 1 << 20
	var p pacer
	var totals heapTotals
	for _, phase := range []struct {
		name                   string
		seconds                int
		allocated, freed, live uint64 // the first two, at each look
		want                   int
	}{
		{"before any collection", 1, mb, 0, 0, 800},
		{"polls arrive", 1, 20 * mb, 3 * mb, 192 * mb, 100},
		{"they idle", 2, mb / 2, mb / 2, 250 * mb, 10},
		{"a burst of calls", 1, 45 * mb, 45 * mb, 48 * mb, 400},
		{"a lull", 100, 0, 0, 48 * mb, 400},
		{"a long one", 30, 0, 0, 48 * mb, 10},
		{"large payloads", 1, 200 * mb, 150 * mb, 600 * mb, 50},
	} {
		var got int
		for range phase.seconds * looksPerSecond {
			totals = heapTotals{totals.allocated + phase.allocated, totals.freed + phase.freed}
			got = p.look(totals, phase.live)
		}
		if got != phase.want {
			t.Errorf("%s: GOGC is %d, want %d", phase.name, got, phase.want)
		}
	}
}
