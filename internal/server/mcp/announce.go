package mcp

import (
	"bytes"
	"encoding/json"
	"sync"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/grants"
	"github.com/parley-relay/parley/internal/format/wire"
	"github.com/parley-relay/parley/internal/server/door"
	"github.com/parley-relay/parley/store"
)

// maxStreams is for one credential on one node, since each stream rechecks its tools.
const maxStreams = 100

// streams counts the open streams of each credential.
type streams struct {
	mu   sync.Mutex
	open map[string]int
}

func (s *streams) add(credentialID string, n int) (now int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now = s.open[credentialID] + n
	s.open[credentialID] = now
	if now == 0 {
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
		return api.Errorf(api.RateLimited, "the credential has %d streams open, which is the limit", maxStreams).WithHint("close some").RetryIn(10 * time.Second)
	}
	known, err := b.listing()
	if err != nil {
		return err
	}
	stream, params := b.Events(), map[string]any{}
	if subscription != nil {
		params["_meta"] = map[string]any{sdk.MetaKeySubscriptionID: subscription}
		notify(stream, "notifications/subscriptions/acknowledged", map[string]any{"_meta": params["_meta"], "notifications": map[string]bool{"toolsListChanged": true}})
	}
	var topic store.Topic // an owner with several agents relies on the rechecks
	if len(b.offer.Callers) > 0 {
		topic = grants.Changes(b.offer.Callers[0].ID)
	}
	for err == nil && !b.draining() {
		err = b.Registry.Await(b.Ctx, topic, api.MaxWait, func(bool) (bool, error) {
			tools, err := b.listing()
			if err != nil {
				return false, err
			}
			if !bytes.Equal(tools, known) {
				known = tools
				notify(stream, "notifications/tools/list_changed", params)
			}
			return false, stream.Flush() // with nothing to say, it keeps the stream alive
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

func notify(stream *door.Stream, method string, params map[string]any) {
	stream.Add(0, "message", wire.MustMarshal(map[string]any{"jsonrpc": "2.0", "method": method, "params": params}))
}
