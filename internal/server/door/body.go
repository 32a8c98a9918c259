package door

import (
	"bytes"
	"compress/gzip"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/parley-relay/parley/api"
)

// Limits of request bodies, in bytes after decompression.
const (
	SmallBody   = 64 << 10 // from anyone, and not counted as in flight
	UsualBody   = 2 << 20
	PayloadBody = api.MaxPayload + SmallBody

	// maxInFlight bounds the large bodies being handled at once. Each is copied a few
	// times on its way to the store. The rest wait, unread.
	maxInFlight = 96 << 20

	uploadTimeout = 2 * time.Minute
)

// Body reads the request's body.
func (v *Visit) Body(limit int64) ([]byte, error) {
	req := v.Request()
	if req.ContentLength > limit {
		return nil, tooLarge(limit)
	}
	control := http.NewResponseController(v.Response().Writer)
	_ = control.SetReadDeadline(time.Now().Add(uploadTimeout)) // every real connection supports deadlines
	source, size, err := decompressed(req, limit)
	if err != nil {
		return nil, err
	}
	var body bytes.Buffer
	read := func(upTo int64) {
		body.Grow(int(min(size, upTo)) + bytes.MinRead - body.Len())
		_, err = body.ReadFrom(io.LimitReader(source, upTo+1-int64(body.Len())))
	}
	if read(min(limit, SmallBody)); err == nil && body.Len() > SmallBody && limit > SmallBody {
		if err := v.house.inFlight.Acquire(v.Ctx, size); err != nil {
			return nil, err
		}
		v.held = size
		_ = control.SetReadDeadline(time.Now().Add(uploadTimeout))
		read(limit)
	}
	switch {
	case int64(body.Len()) > limit:
		return nil, tooLarge(limit)
	case err != nil:
		return nil, api.Errorf(api.InvalidRequest, "the request's body could not be read: %v", err)
	}
	_ = control.SetReadDeadline(time.Time{})
	return body.Bytes(), nil
}

// decompressed also returns the most that the body can come to.
func decompressed(req *http.Request, limit int64) (io.Reader, int64, error) {
	switch encoding := strings.ToLower(req.Header.Get("Content-Encoding")); {
	case encoding == "gzip":
		zipped, err := gzip.NewReader(req.Body)
		if err != nil {
			return nil, 0, api.Errorf(api.InvalidRequest, "the body is not the gzip that Content-Encoding says")
		}
		return zipped, limit, nil
	case encoding != "" && encoding != "identity":
		return nil, 0, api.Errorf(api.InvalidRequest, "Content-Encoding can only be gzip")
	case req.ContentLength < 0:
		return req.Body, limit, nil
	}
	return req.Body, req.ContentLength, nil
}

func tooLarge(limit int64) error {
	if limit == PayloadBody {
		return api.Errorf(api.PayloadTooLarge, "the payload is larger than the limit of 16 MiB").WithHint("send a link to it instead")
	}
	return api.Errorf(api.PayloadTooLarge, "the request is larger than this route's limit of %s", humanize.IBytes(uint64(limit)))
}

// Release lets another large body in. Call it before any wait: the result that is
// waited for may need the room.
func (v *Visit) Release() {
	if v.held > 0 {
		v.house.inFlight.Release(v.held)
		v.held = 0
	}
}

// Impatient returns a writer for a long answer that fails if the client stops reading.
func Impatient(v *Visit) io.Writer { return impatient{v.Response()} }

type impatient struct{ http.ResponseWriter }

func (w impatient) Write(p []byte) (int, error) {
	control := http.NewResponseController(w.ResponseWriter)
	_ = control.SetWriteDeadline(time.Now().Add(uploadTimeout))
	defer control.SetWriteDeadline(time.Time{}) //nolint:errcheck // every real connection supports deadlines
	return w.ResponseWriter.Write(p)
}
