package a2a

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
)

// listener says when the first of an answer's body has been read.
type listener struct {
	io.ReadCloser
	heard func()
}

func (l *listener) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := http.DefaultTransport.RoundTrip(req)
	if err == nil {
		l.ReadCloser, resp.Body = resp.Body, l
	}
	return resp, err
}

func (l *listener) Read(p []byte) (int, error) {
	defer l.heard()
	return l.ReadCloser.Read(p)
}

func TestStreamsShareAConnectionAndNeedNotEnd(t *testing.T) {
	const calls = 50
	mayEnd, peers := make(chan bool), make(chan string, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		peers <- r.RemoteAddr
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(w, `data: {"jsonrpc":"2.0","id":1,"result":{"task":{"id":"t","status":{"state":"TASK_STATE_COMPLETED"}}}}`+"\n\n")
		w.(http.Flusher).Flush()
		<-mayEnd
	}))
	defer server.Close()
	defer close(mayEnd)
	connections := map[string]bool{}
	send := func(heard func()) {
		g, task := &Gateway{
			Endpoint: server.URL, Binding: JSONRPC, Dialect: V10, Streaming: true,
			Habits: new(Habits), Transport: &listener{heard: sync.OnceFunc(heard)},
		}, new(Task)
		if err := g.Send(t.Context(), task, Message{ID: "m"}, func(*Task) {}); err != nil || !task.State.Final() {
			t.Fatalf("the task is %q: %v", task.State, err)
		}
		connections[<-peers] = true
	}
	for range calls {
		send(func() { mayEnd <- true })
	}
	if len(connections) > calls/2 { // on a busy machine, a few end too late
		t.Errorf("%d calls took %d connections", calls, len(connections))
	}
	send(func() {})
}
