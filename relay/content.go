package relay

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"slices"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/grants"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/internal/format/message"
	"github.com/parley-relay/parley/internal/format/schema"
	"github.com/parley-relay/parley/internal/format/wire"
	"github.com/parley-relay/parley/store"
)

// content is a checked message, made ready before the transaction that stores it.
type content struct {
	value json.RawMessage // nil if there is no content
	hash  []byte          // of the value

	message *api.Message // nil if the value says it all
	encoded []byte       // the same, as it is stored
}

// newContent takes a message or, with none, a value that stands for one data part.
func newContent(name string, m *api.Message, value json.RawMessage, malformed api.Code) (content, error) {
	if m != nil {
		if err := checkMessage(m, malformed); err != nil {
			return content{}, err
		}
		value = message.Value(*m)
	}
	value, err := compactPayload(name, value, malformed)
	if err != nil {
		return content{}, err
	}
	hash := sha256.Sum256(value)
	c := content{value: value, hash: hash[:]}
	if m != nil && (len(m.Artifacts) > 0 || !message.IsPlain(*m)) {
		c.message, c.encoded = m, wire.MustMarshal(m)
	}
	return c, nil
}

// valueOnly drops all that no schema, constraint or owner has seen.
func (c content) valueOnly() content { return content{value: c.value, hash: c.hash} }

func (c content) body() []byte {
	if c.message != nil {
		return c.encoded
	}
	return c.value
}

func (c content) store(e *txn.Editor) store.Payload {
	if c.value == nil {
		return store.Payload{}
	}
	payload := store.Payload{ID: store.NewID(), Size: len(c.value), SHA256: c.hash, MessageSize: len(c.encoded)}
	e.Tx.PutPayload(payload.ID, c.body())
	return payload
}

// event returns a question or a reply as it is stored: its message, or else its value.
func (c content) event(kind api.EventKind, messageID string) api.Event {
	switch {
	case c.message != nil:
		return api.Event{Kind: kind, Original: c.message}
	case messageID != "":
		return api.Event{Kind: kind, Value: c.value, Original: &api.Message{ID: messageID}}
	}
	return api.Event{Kind: kind, Value: c.value}
}

// decodeContent is the reverse of [content.store].
func decodeContent(payload store.Payload, body []byte) content {
	var m api.Message
	if payload.MessageSize == 0 || wire.UnmarshalLoosely(body, &m) != nil {
		return content{value: body}
	}
	return content{value: message.Value(m), message: &m}
}

func loadContent(r store.Reader, payload store.Payload) content {
	if payload.ID == "" {
		return content{}
	}
	return decodeContent(payload, r.Payloads(payload.ID)[payload.ID])
}

func compactPayload(name string, raw json.RawMessage, malformed api.Code) (json.RawMessage, error) {
	compact, err := wire.Compact(raw)
	if err != nil {
		return nil, api.Errorf(malformed, "the %s cannot be used: %v", name, err)
	}
	if len(compact) > api.MaxPayload {
		return nil, api.Errorf(api.PayloadTooLarge, "the %s has %d bytes, and the limit is 16 MiB", name, len(compact)).
			WithHint("send a link to it instead")
	}
	return compact, nil
}

// checkMessage holds the raw values in a message to the rules of a payload.
func checkMessage(m *api.Message, malformed api.Code) error {
	if m == nil {
		return nil
	}
	for _, a := range m.Artifacts {
		if err := checkArtifact(a); err != nil {
			return err
		}
	}
	for _, part := range append(slices.Clip(m.Parts), api.Part{Metadata: m.Metadata}) {
		if !wire.IsNull(part.Metadata) && part.Metadata[0] != '{' {
			return api.Errorf(api.InvalidRequest, "metadata must be an object")
		}
		for _, raw := range []json.RawMessage{part.Data, part.Metadata} {
			if len(raw) == 0 {
				continue
			}
			if _, err := compactPayload("part", raw, malformed); err != nil {
				return err
			}
		}
	}
	return nil
}

func checkArtifact(a api.Artifact) error {
	return cmp.Or(txn.CheckText("artifact_id", a.ID, 255), checkMessage(&api.Message{Parts: a.Parts, Metadata: a.Metadata}, api.InvalidRequest))
}

// unchecked reports whether nothing stands between a caller's own message and the agent.
// Otherwise only its value travels, since only that was checked or approved.
func unchecked(call grants.Call, detail *store.Detail) bool {
	unconstrained := call.Grant.Constraints == nil || string(call.Grant.Constraints) == schema.None
	return unconstrained && string(call.Capability.InputSchema) == schema.None &&
		!call.NeedsApproval() && detail.Commitment == nil && detail.Envelope == nil
}
