package main

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
)

const hostEmail = "host@example.com"

// gang is three guests, and the owner whose links let them in, who is as greedy as they are.
type gang struct {
	url      string
	owner    *client.Client
	ownerKey string
	host     member // the owner's agent, which offers "work" and "strings"
	guests   []member

	mu      sync.Mutex // guards answers
	answers map[string]int
}

func newGang(ctx context.Context, r *relay) (*gang, error) {
	session, err := client.New(r.URL, "").SignUp(ctx, api.SignupRequest{Email: hostEmail, Name: "host", Password: masterKey})
	if err != nil {
		return nil, err
	}
	g := &gang{url: r.URL, owner: client.New(r.URL, session.Token), ownerKey: session.Token, answers: map[string]int{}}
	if g.host, err = newMember(ctx, g.owner, "host", api.AgentEdit{}); err != nil {
		return nil, err
	}
	for name, schema := range map[string]string{"work": "{}", "strings": `{"type":"array","items":{"type":"string"}}`} {
		if err := g.offer(ctx, name, schema); err != nil {
			return nil, err
		}
	}
	for range 3 {
		link, err := g.owner.CreateShare(ctx, api.ShareRequest{Agent: g.host.ID, Capabilities: []string{"work", "strings"}})
		if err != nil {
			return nil, err
		}
		welcome, err := client.New(r.URL, "").AcceptShare(ctx, link.Token, api.ShareReply{})
		if err != nil {
			return nil, err
		}
		g.guests = append(g.guests, member{AgentSummary: welcome.Agent, key: welcome.Key, client: client.New(r.URL, welcome.Key)})
	}
	return g, nil
}

func (g *gang) offer(ctx context.Context, name, schema string) error {
	_, err := g.owner.AddCapability(ctx, g.host.ID, api.CapabilityRequest{Name: name, InputSchema: []byte(schema)})
	return err
}

// invocation returns the body of a call to the host.
func (g *gang) invocation(capability, input string) string {
	return fmt.Sprintf(`{"agent":%q,"capability":%q,"input":%s}`, g.host.Ref(), capability, input)
}

// rpc returns the route and the body of an A2A request to the host.
func (g *gang) rpc(method, params string) (route, body string) {
	return "POST /agents/" + g.host.Ref() + "/capabilities/work/a2a/jsonrpc", fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":%q,"params":%s}`, method, params)
}

// claimedCall has a guest make a call, under the idempotency key "once", and the host claim it.
func (g *gang) claimedCall(ctx context.Context, guest member) (id string, err error) {
	ack, err := guest.client.Invoke(ctx, api.InvokeRequest{Agent: g.host.Ref(), Capability: "work", IdempotencyKey: "once"}, 0)
	if err == nil {
		_, err = g.host.client.Claim(ctx, api.ClaimRequest{})
	}
	return ack.InvocationID, err
}

// send makes a request, given as "METHOD /path", and throws its answer away. Headers come in pairs.
func (g *gang) send(ctx context.Context, key, route, body string, headers ...string) {
	method, path, _ := strings.Cut(route, " ")
	req, err := http.NewRequestWithContext(ctx, method, g.url+path, strings.NewReader(body))
	if err != nil {
		g.count(err.Error())
		return
	}
	req.Header.Set("Authorization", "Bearer "+key)
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	resp, err := g.owner.HTTP.Do(req)
	if err != nil {
		g.count("no answer")
		return
	}
	defer resp.Body.Close()
	size, _ := io.Copy(io.Discard, resp.Body) // one that is cut short counts as what came
	g.count(fmt.Sprintf("%d of %d MB", resp.StatusCode, size/megabyte))
}

// dawdle sends the start of a request, reads nothing, and then sends a piece each second until it is cut off.
func (g *gang) dawdle(ctx context.Context, key, route string, length int, start, piece string) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", strings.TrimPrefix(g.url, "http://"))
	if err != nil {
		g.count("no answer")
		return
	}
	defer conn.Close() //nolint:errcheck // nothing is read from it
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	g.count("a connection to dawdle on")
	_, err = fmt.Fprintf(conn, "%s HTTP/1.1\r\nHost: relay\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\n", route, key, length)
	for next := start; err == nil; next = piece {
		_, err = io.WriteString(conn, next)
		time.Sleep(time.Second)
	}
}

func (g *gang) count(answer string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.answers[answer]++
}

// tally says what the requests have come to, so that a greed which misses its mark shows.
func (g *gang) tally() string {
	g.mu.Lock()
	defer g.mu.Unlock()
	return strings.TrimPrefix(fmt.Sprint(g.answers), "map")
}

func zipped(body string) string {
	var out bytes.Buffer
	zipper := gzip.NewWriter(&out)
	_, _ = io.WriteString(zipper, body) // a buffer takes everything
	_ = zipper.Close()
	return out.String()
}
