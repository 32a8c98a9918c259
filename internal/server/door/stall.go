package door

import (
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/parley-relay/parley/internal/domain/room"
)

// A client must send or take each step of a body within the house's patience. Only time
// spent waiting for the client counts, so long polls and idle streams are safe.
const (
	step = 64 << 10

	uploadTimeout = 5 * time.Minute // for a whole body, however steadily it comes
)

// impatientWriter fails once the client stops reading. It clears its deadline after each
// write, since in HTTP/2 one that passes ends even an idle stream.
type impatientWriter struct {
	http.ResponseWriter
	patience time.Duration
	link     *room.Link
}

// longAgo is a deadline that has passed.
var longAgo = time.Unix(1, 0)

func (w *impatientWriter) stopReading() { w.readBy(longAgo) }
func (w *impatientWriter) stopWriting() { w.writeBy(longAgo) }

// Every real connection supports deadlines, and one that has closed needs none.
func (w *impatientWriter) readBy(t time.Time) {
	_ = http.NewResponseController(w.ResponseWriter).SetReadDeadline(t)
}

func (w *impatientWriter) writeBy(t time.Time) {
	_ = http.NewResponseController(w.ResponseWriter).SetWriteDeadline(t)
}

func (w *impatientWriter) Write(p []byte) (written int, err error) {
	defer w.writeBy(time.Time{})
	for part := range slices.Chunk(p, step) {
		w.writeBy(time.Now().Add(w.patience))
		w.link.Begin(w.stopWriting)
		n, err := w.ResponseWriter.Write(part)
		w.link.End(n)
		written += n
		if err != nil {
			return written, err
		}
	}
	return written, nil
}

// FlushError serves [http.ResponseController].
func (w *impatientWriter) FlushError() error {
	defer w.writeBy(time.Time{})
	w.writeBy(time.Now().Add(w.patience))
	w.link.Begin(w.stopWriting)
	defer w.link.End(0)
	return http.NewResponseController(w.ResponseWriter).Flush()
}

// Unwrap serves [http.ResponseController].
func (w *impatientWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

// impatientBody fails once the client stops sending.
type impatientBody struct {
	io.Reader
	conn   *impatientWriter
	giveUp time.Time
	owed   int // of the present step
}

// excusing runs a wait of the relay's own, whose time does not count against the client.
func (b *impatientBody) excusing(wait func() error) error {
	began := time.Now()
	b.conn.readBy(time.Time{})
	err := wait()
	b.giveUp, b.owed = b.giveUp.Add(time.Since(began)), 0
	return err
}

func (b *impatientBody) Read(p []byte) (int, error) {
	if b.owed <= 0 {
		b.owed = step
		b.conn.readBy(time.Now().Add(min(b.conn.patience, time.Until(b.giveUp))))
	}
	b.conn.link.Begin(b.conn.stopReading)
	n, err := b.Reader.Read(p)
	b.conn.link.End(n)
	b.owed -= n
	return n, err
}
