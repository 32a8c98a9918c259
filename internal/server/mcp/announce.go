package mcp

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"sync"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/grants"
	"github.com/parley-relay/parley/internal/wire"
	"github.com/parley-relay/parley/store"
)

const (
	keepAlive  = 10 * time.Second // keeps proxies from closing a quiet stream
	maxStreams = 100              // of one credential on one node, since each rechecks its tools
)

// streams counts the open streams of each credential.
type streams struct {
	mu   sync.Mutex
	open map[string]int
}

func (s *streams) add(credentialID string, n int) (now int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now = s.open[credentialID] + n
	if s.open[credentialID] = now; now == 0 {
		delete(s.open, credentialID)
	}
	return now
}

// announce streams a notification whenever the endpoint's tools change, since hosts list
// them only once otherwise. It serves a subscription with the id or, with none, the GET of
// earlier versions. The stream ends with the credential, or when the node drains.
func (s *server) announce(b *agentBox, subscription json.RawMessage) error {
	b.Release()
	defer s.streams.add(b.Actor.CredentialID, -1)
	if s.streams.add(b.Actor.CredentialID, 1) > maxStreams {
		return api.Errorf(api.RateLimited, "the credential has %d streams open, which is the limit", maxStreams).WithHint("close some").RetryIn(keepAlive)
	}
	known, err := b.listing()
	if err != nil {
		return err
	}
	header := b.Response().Header()
	header.Set("Content-Type", "text/event-stream")
	header.Set("Cache-Control", "no-cache, no-transform")
	header.Set("X-Accel-Buffering", "no")

	params := map[string]any{}
	if subscription != nil {
		params["_meta"] = map[string]any{sdk.MetaKeySubscriptionID: subscription}
		err = b.notify("notifications/subscriptions/acknowledged", map[string]any{"_meta": params["_meta"], "notifications": map[string]bool{"toolsListChanged": true}})
	}
	var topic store.Topic // an owner with several agents relies on the rechecks
	if len(b.offer.Callers) > 0 {
		topic = grants.Changes(b.offer.Callers[0].ID)
	}
	for err == nil && !b.draining() {
		if err = b.send(": listening\n\n"); err != nil {
			break
		}
		err = b.Registry.Await(b.Ctx, topic, keepAlive, func(bool) (bool, error) {
			tools, err := b.listing()
			if err != nil || bytes.Equal(tools, known) {
				return false, err
			}
			known = tools
			return false, b.notify("notifications/tools/list_changed", params)
		})
	}
	return err
}

func (b *agentBox) listing() ([]byte, error) {
	tools, err := b.list()
	if err != nil {
		return nil, err
	}
	return wire.Marshal(tools)
}

func (b *agentBox) draining() bool {
	select {
	case <-b.Registry.Draining:
		return true
	default:
		return false
	}
}

func (b *agentBox) notify(method string, params map[string]any) error {
	return b.send(fmt.Sprintf("event: message\ndata: %s\n\n", wire.MustMarshal(map[string]any{"jsonrpc": "2.0", "method": method, "params": params})))
}

func (b *agentBox) send(event string) error {
	if _, err := fmt.Fprint(b.Response(), event); err != nil {
		return err
	}
	return http.NewResponseController(b.Response()).Flush()
}
