package door

import (
	"compress/gzip"
	"errors"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/domain/room"
)

// Limits of request bodies, in bytes after decompression.
const (
	SmallBody   = room.Free // from anyone, and not counted as in flight
	UsualBody   = 2 << 20
	PayloadBody = api.MaxPayload + SmallBody
)

// Body reads the request's body.
func (v *Visit) Body(limit int64) ([]byte, error) { return v.GuardedBody(limit, nil) }

// GuardedBody is [Visit.Body] for a request whose path says what it acts on. Before it
// keeps more than a small body, it asks the guard whether the sender may act on that.
// With the guard's refusal it returns the start of the body.
func (v *Visit) GuardedBody(limit int64, guard func() error) ([]byte, error) {
	if item := carriedOf(v); item != nil {
		return item.request, nil
	}
	req, conn := v.Request(), &exchangeOf(v).impatientWriter
	if req.ContentLength > limit {
		return nil, tooLarge(limit)
	}
	upload := &impatientBody{Reader: req.Body, conn: conn, giveUp: time.Now().Add(uploadTimeout)}
	source, size, err := decompressed(req, upload)
	if err != nil {
		return nil, err
	}
	most := limit // that the body can come to
	if size >= 0 {
		most = size
	}
	var body []byte
	for step := min(most, SmallBody); ; step = min(most, 2*step) {
		if step > SmallBody {
			if err := upload.excusing(func() error { return v.makeRoom(step, most, size >= 0) }); err != nil {
				v.pauseBeforeRefusal()
				return nil, err
			}
		}
		body, err = readUpTo(source, body, step+1)
		if err != nil {
			return nil, v.unreadable(err)
		}
		if int64(len(body)) <= step {
			conn.readBy(time.Time{})
			if len(body) > SmallBody {
				return body, room.From(v.Ctx).Work(v.Ctx)
			}
			return body, nil
		}
		if step == most {
			return nil, tooLarge(limit)
		}
		if step == SmallBody && guard != nil {
			if refusal := guard(); refusal != nil {
				// Many clients read no answer until they have sent everything.
				_, _ = io.CopyN(io.Discard, upload, limit) // if this fails, the connection closes
				return body, refusal
			}
		}
	}
}

// makeRoom waits until step bytes of a body fit. One of unknown size counts as modest until it proves larger.
func (v *Visit) makeRoom(step, most int64, known bool) error {
	if !known && step <= room.Modest {
		most = min(most, room.Modest)
	}
	return room.From(v.Ctx).Receive(v.Ctx, int(step), int(most))
}

// pauseBeforeRefusal waits with no room held. Each try costs the relay the start of a body,
// so a sender that tries again at once must not get to do that many times a second.
func (v *Visit) pauseBeforeRefusal() {
	room.From(v.Ctx).Release()
	select {
	case <-v.Ctx.Done():
	case <-time.After(time.Second):
	}
}

// readUpTo adds to a body until it has a size, or its source ends.
func readUpTo(source io.Reader, body []byte, size int64) ([]byte, error) {
	body = append(make([]byte, 0, size), body...)
	for len(body) < cap(body) {
		n, err := source.Read(body[len(body):cap(body)])
		body = body[:len(body)+n]
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, err
		}
	}
	return body, nil
}

func (v *Visit) unreadable(err error) error {
	switch {
	case exchangeOf(v).link.WasCut():
		return api.Errorf(api.Unavailable, "the request's body came slowly while others waited for room, so it was cut off").
			WithHint("send it again, or send a link to it instead").RetryIn(5 * time.Second)
	case errors.Is(err, os.ErrDeadlineExceeded):
		return api.Errorf(api.InvalidRequest, "the request's body came too slowly").
			WithHint("send each 64 KiB within %s, and the whole within %s", v.house.patience, uploadTimeout)
	}
	return api.Errorf(api.InvalidRequest, "the request's body could not be read: %v", err)
}

// decompressed also returns the size of the body, or -1 if that is not known.
func decompressed(req *http.Request, body io.Reader) (io.Reader, int64, error) {
	switch encoding := strings.ToLower(req.Header.Get("Content-Encoding")); {
	case encoding == "gzip":
		zipped, err := gzip.NewReader(body)
		if err != nil {
			return nil, 0, api.Errorf(api.InvalidRequest, "the body is not the gzip that Content-Encoding says")
		}
		return zipped, -1, nil
	case encoding != "" && encoding != "identity":
		return nil, 0, api.Errorf(api.InvalidRequest, "Content-Encoding can only be gzip")
	}
	return body, req.ContentLength, nil
}

func tooLarge(limit int64) error {
	if limit == PayloadBody {
		return api.Errorf(api.PayloadTooLarge, "the payload is larger than the limit of 16 MiB").WithHint("send a link to it instead")
	}
	return api.Errorf(api.PayloadTooLarge, "the request is larger than this route's limit of %s", humanize.IBytes(uint64(limit)))
}
