package door

import (
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/parley-relay/parley/api"
)

// handover is what an answer takes out of the store: a claim's calls, or notices. If the
// answer cannot be written they are given back, since nobody else would ever get them.
type handover struct {
	request context.Context
	written bool // the answer has begun
	broken  bool // a write of it failed

	mu       sync.Mutex // guards the fields below, since a tool can outlive its request
	giveBack func()
	ended    bool
}

// begin notes how to give back what has been taken.
func (h *handover) begin(giveBack func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.ended {
		giveBack()
		return
	}
	h.giveBack = giveBack
}

func (h *handover) pending() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.giveBack != nil
}

func (h *handover) end(delivered bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.giveBack != nil && !delivered {
		h.giveBack()
	}
	h.giveBack, h.ended = nil, true
}

// Claim takes calls from an inbox, and gives them back if the visit's answer cannot be written.
func (v *Visit) Claim(req api.ClaimRequest) ([]api.Invocation, error) {
	claimed, err := v.house.Relay.Claim(v.Ctx, v.Actor, req)
	if len(claimed) > 0 {
		exchangeOf(v).handover.begin(v.house.Relay.Undo(v.Ctx, claimed))
	}
	return claimed, err
}

// Notices takes an agent's notices, and gives them back if the visit's answer cannot be written.
func (v *Visit) Notices(q api.NoticeQuery) ([]api.Notice, error) {
	notices, err := v.house.Outbox.Notices(v.Ctx, v.Actor, q)
	if len(notices) > 0 {
		exchangeOf(v).handover.begin(func() {
			if err := v.house.Outbox.ReturnNotices(context.WithoutCancel(v.Ctx), v.Actor, q.Agent, notices); err != nil {
				v.house.Log.Warn("notices that could not be sent were lost", "error", err)
			}
		})
	}
	return notices, err
}

// Write counts a part of the answer against the room, and sends it.
func (x *exchange) Write(p []byte) (int, error) {
	x.ticket.Pause() // it may wait for the client
	x.ticket.Cover(len(p))
	if len(p) == 0 || !x.handover.pending() {
		return x.impatientWriter.Write(p)
	}
	// The last byte is left in the buffer for finishAnswer. Until that has flushed it the
	// client cannot have the whole answer, so no failure before then is a false alarm.
	written, err := 0, x.handover.request.Err()
	for _, part := range [...][]byte{p[:len(p)-1], p[len(p)-1:]} {
		if err == nil {
			var n int
			n, err = x.impatientWriter.Write(part)
			written += n
		}
	}
	x.handover.broken = x.handover.broken || err != nil
	x.handover.written = true
	return written, err
}

// finishAnswer reports whether what the answer hands over has gone out.
func (x *exchange) finishAnswer(status int) (delivered bool) {
	h := &x.handover
	if h.pending() && h.written && status < http.StatusBadRequest {
		delivered = !h.broken && x.FlushError() == nil
		if !delivered {
			x.stopWriting() // or the rest could follow after all
			return false
		}
	}
	x.writeBy(time.Now().Add(x.patience)) // for what is still buffered
	return delivered
}
