package door

import (
	"io"
	"net/http"
	"slices"
	"time"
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
}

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
		n, err := w.ResponseWriter.Write(part)
		if written += n; err != nil {
			return written, err
		}
	}
	return written, nil
}

// FlushError serves [http.ResponseController].
func (w *impatientWriter) FlushError() error {
	defer w.writeBy(time.Time{})
	w.writeBy(time.Now().Add(w.patience))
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

// restart forgets the time that has passed, as when the relay was the one that kept the client waiting.
func (b *impatientBody) restart() { b.giveUp, b.owed = time.Now().Add(uploadTimeout), 0 }

func (b *impatientBody) Read(p []byte) (int, error) {
	if b.owed <= 0 {
		b.owed = step
		b.conn.readBy(time.Now().Add(min(b.conn.patience, time.Until(b.giveUp))))
	}
	n, err := b.Reader.Read(p)
	b.owed -= n
	return n, err
}
