package cli

import (
	"os"
	"runtime/debug"
)

// Each collection scans the stack of every long poll, however small the heap is, so a small heap
// should be collected seldom. A heap swollen by large payloads should not be left to double.
const (
	minGarbage     = 192 << 20
	garbagePercent = 50
)

// paceCollector lets garbage gather to minGarbage plus a share of the live heap, for as long as
// the ballast is kept. That is never touched, so it takes no memory. It would count against an
// operator's own settings, so those replace it.
func paceCollector() (ballast []byte) {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return nil
	}
	debug.SetGCPercent(garbagePercent)
	return make([]byte, minGarbage*100/garbagePercent)
}
