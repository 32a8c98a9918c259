package relaytest

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/golang-jwt/jwt/v5"

	"github.com/parley-relay/parley/api"
)

// Cards of each dialect. $URL stands for the gateway's own origin.
const (
	Card03        = `{"name":"g","protocolVersion":"0.3.0","url":"$URL/rpc"}`
	Card03Streams = `{"name":"g","protocolVersion":"0.3.0","url":"$URL/rpc","capabilities":{"streaming":true}}`
	Card10        = `{"name":"g","supportedInterfaces":[{"url":"$URL/rpc","protocolBinding":"JSONRPC","protocolVersion":"1.0"}]}`
)

// Gateway is a scripted A2A server. It shares no code with the relay's codec.
type Gateway struct {
	*httptest.Server
	// Requests receives every request but those for the card, before it is answered.
	Requests    chan *RPC
	CardFetches atomic.Int32

	card atomic.Pointer[string]
}

// RPC is one request to a Gateway, and the means to answer it.
type RPC struct {
	http.ResponseWriter `json:"-"`
	Request             *http.Request `json:"-"`
	Body                string        `json:"-"`

	Method string
	Params struct {
		ID            string
		Configuration struct {
			Blocking          *bool
			ReturnImmediately bool
		}
		Message struct {
			MessageID, ContextID, TaskID, Role string
			Metadata                           json.RawMessage
			Parts                              []struct {
				Kind, Text string
				Data       json.RawMessage
			}
		}
	}
}

// NewGateway serves a card at the usual place, and gives all else to script.
func NewGateway(t testing.TB, card string, script func(*RPC)) *Gateway {
	g := &Gateway{Requests: make(chan *RPC, 4096)}
	g.SetCard(card)
	g.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/.well-known/agent-card.json" {
			g.CardFetches.Add(1)
			fmt.Fprint(w, strings.ReplaceAll(*g.card.Load(), "$URL", "http://"+r.Host))
			return
		}
		body, _ := io.ReadAll(r.Body)
		rpc := &RPC{ResponseWriter: w, Request: r, Body: string(body)}
		_ = json.Unmarshal(body, rpc) // a script may expect something other than JSON-RPC
		g.Requests <- rpc
		script(rpc)
	}))
	t.Cleanup(func() {
		g.CloseClientConnections()
		g.Close()
	})
	return g
}

// SetCard changes the card.
func (g *Gateway) SetCard(card string) { g.card.Store(&card) }

// PushPair registers a gateway as bob's agent, and lets ada's agent call its capability "work".
func (w *World) PushPair(gatewayURL string, work api.CapabilityEdit) (ada, bob *Agent) {
	w.T.Helper()
	ada, bob = w.NewAgent("ada"), w.NewOwner("bob").NewAgent("gateway", api.AgentEdit{CardURL: &gatewayURL})
	ada.Befriend(bob)
	bob.Offer("work", work)
	bob.Allow(ada, "work")
	return ada, bob
}

// Reply answers with a JSON-RPC result.
func (c *RPC) Reply(result string) {
	c.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(c, `{"jsonrpc":"2.0","id":1,"result":%s}`, result)
}

// Fail answers with a JSON-RPC error.
func (c *RPC) Fail(status, code int, message string) {
	c.Header().Set("Content-Type", "application/json")
	c.WriteHeader(status)
	fmt.Fprintf(c, `{"jsonrpc":"2.0","id":1,"error":{"code":%d,"message":%q}}`, code, message)
}

// Stream sends one event at once.
func (c *RPC) Stream(result string) {
	c.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprintf(c, "data: {\"jsonrpc\":\"2.0\",\"id\":1,\"result\":%s}\n\n", result)
	_ = http.NewResponseController(c.ResponseWriter).Flush() // the relay may have hung up
}

// Echo completes the task with its input.
func (c *RPC) Echo() { c.Reply(Completed(string(c.Params.Message.Parts[0].Data))) }

// HangUp breaks the connection.
func (c *RPC) HangUp() { panic(http.ErrAbortHandler) }

// Hold returns when release is closed, or the relay hangs up.
func (c *RPC) Hold(release <-chan struct{}) {
	select {
	case <-release:
	case <-c.Request.Context().Done():
	}
}

// Claims returns the claims of the JWT in a header, unverified.
func (c *RPC) Claims(header string) jwt.MapClaims {
	claims := jwt.MapClaims{}
	_, _, _ = jwt.NewParser().ParseUnverified(strings.TrimPrefix(c.Request.Header.Get(header), "Bearer "), claims) // none gives no claims
	return claims
}

// Task returns the 0.3 task "t1" in a state.
func Task(state string) string {
	return fmt.Sprintf(`{"kind":"task","id":"t1","contextId":"c","status":{"state":%q}}`, state)
}

// Completed returns the 0.3 task "t1", completed with a data part.
func Completed(data string) string {
	return `{"kind":"task","id":"t1","status":{"state":"completed"},"artifacts":[{"artifactId":"a","parts":[{"kind":"data","data":` + data + `}]}]}`
}
