package nanda

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"
)

const (
	keepaliveEvery = 10 * time.Second
	// stalledAfter drops a reader that takes nothing. It loses no event by that, since it can resume.
	stalledAfter = 20 * time.Second
	keepalive    = ": keepalive\n\n"
)

// stream never sends a retry field, which the stock client would count as an event.
func (n *nanda) stream(v *visit) (any, error) {
	stream, err := n.chapter.Stream(v.Ctx, v.caller, v.PathValue("id"), lastEventID(v.Request().Header))
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	w := v.Response()
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("Cache-Control", "no-cache, no-store, no-transform")
	w.Header().Set("X-Accel-Buffering", "no")
	control := http.NewResponseController(w.Writer)
	for frame := keepalive; ; {
		_ = control.SetWriteDeadline(time.Now().Add(stalledAfter)) // every real connection supports deadlines
		if _, err := w.Write([]byte(frame)); err != nil {
			return nil, err
		}
		if err := control.Flush(); err != nil {
			return nil, err
		}
		_ = control.SetWriteDeadline(time.Time{})
		event, err := stream.Next(v.Ctx, keepaliveEvery)
		if err != nil {
			return nil, err
		}
		frame = keepalive
		if event != nil {
			frame = fmt.Sprintf("id: %d\nevent: %s\ndata: %s\n\n", event.ID, event.Topic, event.Data)
		}
	}
}

// lastEventID is nil without the header, and 0 for one that is not a number.
func lastEventID(header http.Header) *int64 {
	values := header.Values("Last-Event-ID")
	if len(values) == 0 {
		return nil
	}
	id, err := strconv.ParseInt(strings.TrimSpace(values[0]), 10, 64)
	if err != nil || id < 0 {
		id = 0
	}
	return &id
}
