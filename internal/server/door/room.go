package door

import (
	"context"
	"hash/maphash"

	"golang.org/x/sync/semaphore"
)

const (
	// maxInFlight bounds the large bodies being handled at once. Each is copied a few
	// times on its way to the store. The rest wait, unread.
	maxInFlight = 96 << 20

	// maxShare is what one sender may hold of that, so that their slow uploads delay only their own.
	maxShare = 2 * PayloadBody
)

// room is the memory for large bodies. Senders are hashed to shares, so it never grows.
type room struct {
	whole  *semaphore.Weighted
	shares [256]*semaphore.Weighted
	seed   maphash.Seed
}

func newRoom() *room {
	r := &room{whole: semaphore.NewWeighted(maxInFlight), seed: maphash.MakeSeed()}
	for i := range r.shares {
		r.shares[i] = semaphore.NewWeighted(maxShare)
	}
	return r
}

// take waits until a body fits.
func (r *room) take(ctx context.Context, sender string, size int64) (release func(), _ error) {
	share := r.shares[maphash.String(r.seed, sender)%uint64(len(r.shares))]
	if err := share.Acquire(ctx, size); err != nil {
		return nil, err
	}
	if err := r.whole.Acquire(ctx, size); err != nil {
		share.Release(size)
		return nil, err
	}
	return func() {
		r.whole.Release(size)
		share.Release(size)
	}, nil
}
