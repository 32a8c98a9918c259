package door

import (
	"context"
	"sync"

	"golang.org/x/sync/semaphore"
)

const (
	// maxInFlight bounds the large bodies being handled at once. Each is copied a few
	// times on its way to the store. The rest wait, unread.
	maxInFlight = 96 << 20

	// maxShare is what one sender may hold of that, so that their slow uploads delay only their own.
	maxShare = 2 * PayloadBody

	// maxAnswers is what one reader's large answers may hold. Readers have no bound in common,
	// since a few slow ones would fill it for hours.
	maxAnswers = 4 * PayloadBody
)

// room is the memory for large bodies, of which each holder may have a share.
type room struct {
	whole     *semaphore.Weighted
	shareSize int64

	mu     sync.Mutex // guards shares, and their takers
	shares map[string]*share
}

type share struct {
	*semaphore.Weighted
	takers int
}

func newRoom(whole, shareSize int64) *room {
	return &room{whole: semaphore.NewWeighted(whole), shareSize: shareSize, shares: map[string]*share{}}
}

// take waits until a body fits.
func (r *room) take(ctx context.Context, holder string, size int64) (release func(), _ error) {
	own := r.count(holder, +1)
	if err := own.Acquire(ctx, size); err != nil {
		r.count(holder, -1)
		return nil, err
	}
	leave := func() {
		own.Release(size)
		r.count(holder, -1)
	}
	if err := r.whole.Acquire(ctx, size); err != nil {
		leave()
		return nil, err
	}
	return func() {
		r.whole.Release(size)
		leave()
	}, nil
}

// count keeps a holder's share for as long as it has takers.
func (r *room) count(holder string, takers int) *share {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.shares[holder] == nil {
		r.shares[holder] = &share{Weighted: semaphore.NewWeighted(r.shareSize)}
	}
	own := r.shares[holder]
	if own.takers += takers; own.takers == 0 {
		delete(r.shares, holder)
	}
	return own
}

// AwaitRoomToAnswer waits until an answer of a size fits. The room is held until the answer has been sent.
func (v *Visit) AwaitRoomToAnswer(size int) error {
	release, err := v.house.answers.take(v.Ctx, v.Actor.UserID, min(int64(size), maxAnswers))
	if err == nil {
		context.AfterFunc(v.Ctx, release)
	}
	return err
}
