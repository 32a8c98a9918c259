package cli

import "testing"

func TestGarbageFollowsTheLoadAndNotTheHeap(t *testing.T) {
	const mb = 1 << 20
	for name, c := range map[string]struct {
		allocated, live uint64
		want            int
	}{
		"before any collection": {mb, 0, 800},
		"busy, small heap":      {450 * mb, 48 * mb, 400},
		"idle polls":            {4 * mb, 250 * mb, 10},
		"large payloads":        {2000 * mb, 600 * mb, 50},
	} {
		if got := gcPercent(c.allocated, c.live); got != c.want {
			t.Errorf("%s: GOGC is %d, want %d", name, got, c.want)
		}
	}
}
