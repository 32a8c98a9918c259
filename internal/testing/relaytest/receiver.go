package relaytest

import (
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
)

// Receiver is the far end of a webhook.
type Receiver struct {
	URL    string
	Posts  chan Response // each request's headers and body, with the status that it was given
	Status atomic.Int32  // what it answers; 200 at first
}

// NewReceiver starts a Receiver, until the test ends.
func NewReceiver(t testing.TB) *Receiver {
	r := &Receiver{Posts: make(chan Response, 2048)}
	r.Status.Store(http.StatusOK)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		body, _ := io.ReadAll(req.Body)
		status := int(r.Status.Load())
		r.Posts <- Response{status, req.Header, string(body)}
		w.Header().Set("Location", "/moved")
		w.WriteHeader(status)
	}))
	t.Cleanup(server.Close)
	r.URL = server.URL + "/secret-topic"
	return r
}
