package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"

	"github.com/parley-relay/parley/internal/format/wire"
)

// doors makes the same pull round trip through each interface of one relay.
var doors = comparison{
	systems: []system{
		{"rest", startRESTPull},
		{"rest-keyed", door(func(r *relay) roundTrip { return r.keyedTrip })},
		{"a2a", door(func(r *relay) roundTrip { return r.a2aTrip })},
		{"mcp", door(func(r *relay) roundTrip { return r.mcpTrip })},
	},
	ratios: []ratio{
		{"a2a_cost_vs_keyed_rest", "rest-keyed", "a2a", "≤ 1.25", rate},
		{"mcp_cost_vs_rest", "rest", "mcp", "≤ 2", rate},
		{"keyed_cost_vs_rest", "rest", "rest-keyed", "", rate},
	},
}

var startRESTPull = door(func(r *relay) roundTrip { return r.roundTrip })

// door leaves the workers on plain HTTP, as the callers are.
func door(trip func(*relay) roundTrip) func(*lab) (*contender, error) {
	return func(l *lab) (*contender, error) {
		r, err := l.pullRelay()
		if err != nil {
			return nil, err
		}
		return &contender{trip: trip(r), work: r.work}, nil
	}
}

func (r *relay) keyedTrip(ctx context.Context, target int, input []byte) ([]byte, error) {
	caller, req := r.request(target, input)
	return caller.client.Call(ctx, req)
}

// rpc makes a JSON-RPC request as a caller.
func (r *relay) rpc(ctx context.Context, caller member, path, method, params string, result any) error {
	body := `{"jsonrpc":"2.0","id":1,"method":"` + method + `","params":` + params + `}`
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, r.URL+path, bytes.NewReader([]byte(body)))
	if err != nil {
		return err
	}
	req.Header = http.Header{
		"Authorization": {"Bearer " + caller.key}, "Content-Type": {"application/json"},
		"Accept": {"application/json, text/event-stream"}, "A2a-Version": {"1.0"},
	}
	resp, err := caller.client.HTTP.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	answer, err := io.ReadAll(resp.Body)
	if err != nil || resp.StatusCode != http.StatusOK {
		return fmt.Errorf("HTTP %d, %.200s: %w", resp.StatusCode, answer, err)
	}
	return wire.Unmarshal(answer, &struct {
		Result any `json:"result"`
	}{result})
}

// rpcNaming returns a request that fails unless its result has the name in it.
func (r *relay) rpcNaming(ctx context.Context, name string, caller member, path, method, params string) func() error {
	return func() error {
		var result json.RawMessage
		err := r.rpc(ctx, caller, path, method, params, &result)
		if err == nil && !bytes.Contains(result, []byte(`"`+name+`"`)) {
			return fmt.Errorf("%s does not name %s: %.200s", method, name, result)
		}
		return err
	}
}

func (r *relay) a2aTrip(ctx context.Context, target int, input []byte) ([]byte, error) {
	caller, req := r.request(target, input)
	var result sendResult
	err := r.rpc(ctx, caller, "/agents/"+req.Agent+"/a2a/jsonrpc", "SendMessage",
		fmt.Sprintf(`{"message":{"messageId":"%d","role":"ROLE_USER","parts":[{"data":%s}]}}`, serial.Add(1), input), &result)
	return result.data(), err
}

func (r *relay) mcpTrip(ctx context.Context, target int, input []byte) ([]byte, error) {
	caller, req := r.request(target, input)
	var result struct {
		Content struct {
			Output json.RawMessage `json:"output"`
		} `json:"structuredContent"`
	}
	err := r.rpc(ctx, caller, "/mcp", "tools/call",
		fmt.Sprintf(`{"name":"invoke","arguments":{"agent":%q,"capability":%q,"input":%s}}`, req.Agent, req.Capability, input), &result)
	return result.Content.Output, err
}
