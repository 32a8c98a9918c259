package door

import (
	"bufio"
	"net/http"
	"strconv"
	"time"
)

// keepAliveAfter keeps an idle stream well inside the time that proxies allow one.
const keepAliveAfter = 8 * time.Second

// Stream is an answer of server-sent events. It begins with its first flush, so that
// until then the request can still be refused in the usual way.
type Stream struct {
	visit   *Visit
	out     *bufio.Writer
	flushed time.Time
	pending bool
}

// Events prepares to answer with events.
func (v *Visit) Events() *Stream { return &Stream{visit: v} }

// Begun reports whether it is too late for a status code.
func (s *Stream) Begun() bool { return s.out != nil }

func (s *Stream) begin() {
	if s.out == nil {
		header := s.visit.Response().Header()
		header.Set("Content-Type", "text/event-stream")
		header.Set("X-Accel-Buffering", "no")
		s.visit.Response().WriteHeader(http.StatusOK)
		s.out = bufio.NewWriter(s.visit.Response())
	}
}

// Add queues an event, whose data must be one line. An id of zero is left out, as is an empty name.
func (s *Stream) Add(id int, name string, data []byte) {
	s.begin()
	var head string
	if id != 0 {
		head = "id: " + strconv.Itoa(id) + "\n"
	}
	if name != "" {
		head += "event: " + name + "\n"
	}
	for _, piece := range [][]byte{[]byte(head + "data: "), data, []byte("\n\n")} {
		_, _ = s.out.Write(piece) // the writer keeps its error for Flush
	}
	s.pending = true
}

// Flush sends what is queued. With nothing queued it sends a comment now and then.
func (s *Stream) Flush() error {
	defer s.visit.Release() // each batch takes room of its own
	now := s.visit.house.Registry.Clock()
	s.begin()
	if !s.pending {
		if now.Sub(s.flushed) < keepAliveAfter {
			return nil
		}
		_, _ = s.out.WriteString(": waiting\n\n")
	}
	s.flushed, s.pending = now, false
	if err := s.out.Flush(); err != nil {
		return err
	}
	return http.NewResponseController(s.visit.Response().Writer).Flush()
}
