package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"sync"

	"github.com/parley-relay/parley/internal/format/wire"
)

type dataParts struct {
	Parts []struct {
		Data json.RawMessage `json:"data"`
	} `json:"parts"`
}

// sendResult is the result of A2A's SendMessage.
type sendResult struct {
	Task struct {
		Artifacts []dataParts `json:"artifacts"`
	} `json:"task"`
}

func (r sendResult) data() []byte {
	if artifacts := r.Task.Artifacts; len(artifacts) == 1 && len(artifacts[0].Parts) == 1 {
		return artifacts[0].Parts[0].Data
	}
	return nil
}

// echo is an A2A 1.0 agent. Parley and the proxy both call it.
func echo(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	if r.Method == http.MethodGet {
		fmt.Fprintf(w, `{"supportedInterfaces":[{"url":"http://%s/rpc"}]}`, r.Host)
		return
	}
	var request struct {
		Params struct {
			Message dataParts `json:"message"`
		} `json:"params"`
	}
	if body, err := io.ReadAll(r.Body); err != nil || wire.Unmarshal(body, &request) != nil || len(request.Params.Message.Parts) != 1 {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	fmt.Fprintf(w, `{"jsonrpc":"2.0","id":1,"result":{"task":{"id":"t","status":{"state":"TASK_STATE_COMPLETED"},"artifacts":[{"parts":[{"data":%s}]}]}}}`,
		request.Params.Message.Parts[0].Data)
}

func startGateway(l *lab) string {
	gateway := httptest.NewServer(http.HandlerFunc(echo))
	l.cleanup(func() error {
		gateway.Close()
		return nil
	})
	return gateway.URL
}

func keptAlive() *http.Transport { return &http.Transport{MaxIdleConnsPerHost: 4 * callers} }

type buffers struct{ pool sync.Pool }

func (b *buffers) Get() []byte {
	if buffer, ok := b.pool.Get().(*[]byte); ok {
		return *buffer
	}
	return make([]byte, 32<<10)
}

func (b *buffers) Put(buffer []byte) { b.pool.Put(&buffer) }

// runProxy is the ceiling for push: it stores nothing and checks nothing.
func runProxy(ctx context.Context, to string) error {
	target, err := url.Parse(to)
	if err != nil {
		return err
	}
	proxy := httptest.NewServer(&httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(target) }, Transport: keptAlive(), BufferPool: new(buffers),
	})
	fmt.Println(proxy.URL)
	<-ctx.Done()
	return nil
}

func startProxy(l *lab) (*contender, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(self, "--proxy-to", startGateway(l))
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = l.start(cmd)
	}
	if err != nil {
		return nil, err
	}
	address, err := bufio.NewReader(stdout).ReadString('\n')
	address, caller := strings.TrimSpace(address)+"/rpc", &http.Client{Transport: keptAlive()}
	return &contender{trip: func(ctx context.Context, _ int, input []byte) ([]byte, error) {
		body := fmt.Appendf(nil, `{"jsonrpc":"2.0","id":1,"method":"SendMessage","params":{"message":{"role":"ROLE_USER","parts":[{"data":%s}]}}}`, input)
		req, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
		if err != nil {
			return nil, err
		}
		resp, err := caller.Do(req)
		if err != nil {
			return nil, err
		}
		defer resp.Body.Close()
		var reply struct {
			Result sendResult `json:"result"`
		}
		if body, err = io.ReadAll(resp.Body); err != nil || wire.Unmarshal(body, &reply) != nil {
			return body, err
		}
		return reply.Result.data(), nil
	}}, err
}
