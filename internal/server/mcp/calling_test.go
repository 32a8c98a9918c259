package mcp

import (
	"math"
	"testing"
)

func TestNoWaitOutlastsAHost(t *testing.T) {
	for asked, want := range map[*int]float64{nil: 30, new(0): 0, new(-1): 0, new(45): 45, new(600): 45, new(math.MaxInt): 45} {
		if got := (patience{asked}).duration().Seconds(); got != want {
			t.Errorf("waits %v seconds, want %v", got, want)
		}
	}
}
