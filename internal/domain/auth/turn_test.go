package auth

import (
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/parley-relay/parley/api"
)

func TestHashingTakesAnEighthOfTheCoresAndItsQueueIsBounded(t *testing.T) {
	const cost = 20 * time.Millisecond
	for _, cores := range []int{1, 2, 8, 32} {
		synctest.Test(t, func(t *testing.T) { // whose clock is simulated
			turns, start := newTurns(cores), time.Now()
			var hashes sync.WaitGroup
			for range maxWaiting {
				hashes.Go(func() {
					if err := turns.take(t.Context(), func() { time.Sleep(cost) }); err != nil {
						t.Error(err)
					}
				})
			}
			synctest.Wait()
			if err := turns.take(t.Context(), func() {}); api.CodeOf(err) != api.RateLimited {
				t.Errorf("a full queue answered %v", err)
			}
			hashes.Wait()
			share := float64(maxWaiting*cost) / float64(time.Since(start)) / float64(cores)
			if share < 0.12 || share > 0.13 {
				t.Errorf("hashing took %.3f of %d cores, want an eighth", share, cores)
			}
		})
	}
}
