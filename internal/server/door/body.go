package door

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"io"
	"net/http"
	"os"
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
)

// Body reads the request's body.
func (v *Visit) Body(limit int64) ([]byte, error) {
	if item := carriedOf(v); item != nil {
		return item.request, nil
	}
	req := v.Request()
	if req.ContentLength > limit {
		return nil, tooLarge(limit)
	}
	upload := &impatientBody{Reader: req.Body, conn: &impatientWriter{v.Response().Writer, v.house.patience}}
	upload.restart()
	source, size, err := decompressed(req, upload, limit)
	if err != nil {
		return nil, err
	}
	var body bytes.Buffer
	read := func(upTo int64) {
		body.Grow(int(min(size, upTo)) + bytes.MinRead - body.Len())
		_, err = body.ReadFrom(io.LimitReader(source, upTo+1-int64(body.Len())))
	}
	if read(min(limit, SmallBody)); err == nil && body.Len() > SmallBody && limit > SmallBody {
		upload.conn.readBy(time.Time{})
		if v.release, err = v.house.uploads.take(v.Ctx, cmp.Or(v.Actor.UserID, v.Network()), size); err != nil {
			return nil, err
		}
		upload.restart()
		read(limit)
	}
	switch {
	case int64(body.Len()) > limit:
		return nil, tooLarge(limit)
	case errors.Is(err, os.ErrDeadlineExceeded):
		return nil, api.Errorf(api.InvalidRequest, "the request's body came too slowly").
			WithHint("send each 64 KiB within %s, and the whole within %s", v.house.patience, uploadTimeout)
	case err != nil:
		return nil, api.Errorf(api.InvalidRequest, "the request's body could not be read: %v", err)
	}
	upload.conn.readBy(time.Time{})
	return body.Bytes(), nil
}

// decompressed also returns the most that the body can come to.
func decompressed(req *http.Request, body io.Reader, limit int64) (io.Reader, int64, error) {
	switch encoding := strings.ToLower(req.Header.Get("Content-Encoding")); {
	case encoding == "gzip":
		zipped, err := gzip.NewReader(body)
		if err != nil {
			return nil, 0, api.Errorf(api.InvalidRequest, "the body is not the gzip that Content-Encoding says")
		}
		return zipped, limit, nil
	case encoding != "" && encoding != "identity":
		return nil, 0, api.Errorf(api.InvalidRequest, "Content-Encoding can only be gzip")
	case req.ContentLength < 0:
		return body, limit, nil
	}
	return body, req.ContentLength, nil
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
	if v.release != nil {
		v.release()
		v.release = nil
	}
}
