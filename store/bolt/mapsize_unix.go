//go:build unix

package bolt

import (
	"math"
	"syscall"
)

// initialMapSize is how much address space to reserve for the file. Growing the map waits
// for every reader, a backup included, so it is 32 GiB. Where address space is short, as
// under ulimit -v or on a 32-bit system, it leaves three quarters of that for the heap.
func initialMapSize() int {
	const share = 4
	for size := min(32<<30, (math.MaxInt+1)/share/2); size >= 1<<20; size /= 2 {
		if canReserve(share * size) {
			return size
		}
	}
	return 0
}

// canReserve uses no memory, since the pages that it maps cannot be read or written.
func canReserve(size int) bool {
	pages, err := syscall.Mmap(-1, 0, size, syscall.PROT_NONE, syscall.MAP_PRIVATE|syscall.MAP_ANON)
	return err == nil && syscall.Munmap(pages) == nil
}
