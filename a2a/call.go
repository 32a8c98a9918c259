package a2a

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/format/wire"
)

// Call is one turn of an invocation on its way to an A2A server, from the relay or from a forwarder.
type Call struct {
	InvocationID       string
	TargetID, CallerID string
	Caller             string // account/slug
	ContextID          string // the serving side's, which differs from caller to caller
	Hops               int
	Envelope           *api.EnvelopeVerdict
	Commitment         *api.Commitment

	Capability   string
	Description  string
	OutputSchema json.RawMessage

	Turn     int             // 0 for the call itself, and then the number of the reply
	Input    json.RawMessage // of this turn
	Original *api.Message    // if the turn came as an A2A message; with parts only if they may pass
}

// Message returns the call as the interface can take it. Its ids differ from caller to
// caller, so two who choose the same ones never meet on a server that has one tenant.
func (c Call) Message(to Interface) Message {
	original := api.OrZero(c.Original)
	m := Message{
		ID:        c.InvocationID,
		ContextID: c.ContextID,
		Parts:     c.parts(to, original.Parts),
	}
	if original.ID != "" {
		pair := sha256.Sum256([]byte(c.TargetID + c.CallerID))
		m.ID = fmt.Sprintf("%s-%x", original.ID, pair[:8])
	} else if c.Turn > 0 {
		m.ID += "-" + strconv.Itoa(c.Turn)
	}
	metadata := fields{}
	given, _ := fieldsOf(original.Metadata) // it was read when the call was made
	for name, value := range given {
		metadata[name] = value
	}
	metadata["parley"] = provenance{c.Capability, c.InvocationID, c.Caller, c.Hops, c.Envelope, c.Commitment}
	m.Metadata = wire.MustMarshal(metadata)
	return m
}

// provenance is what the relay tells an agent in metadata.parley.
type provenance struct {
	Capability   string               `json:"capability"`
	InvocationID string               `json:"invocation_id"`
	Caller       string               `json:"caller"`
	Hops         int                  `json:"hops"`
	Envelope     *api.EnvelopeVerdict `json:"envelope,omitzero"`
	Commitment   *api.Commitment      `json:"commitment,omitzero"`
}

// parts gives a text-only server no data part, which it would cut short or drop. A hybrid
// one reads only its first part, so it never gets the caller's own.
func (c Call) parts(to Interface, original []Part) []Part {
	own, reply := len(original) > 0 && to.Dialect != Hybrid, c.Turn > 0
	switch {
	case own && to.TextOnly:
		return asText(original)
	case own:
		return original
	case reply && to.TextOnly:
		return asText([]Part{PartOf(c.Input)})
	case reply && to.Dialect != Hybrid: // no schema binds a reply, so text stays text
		return []Part{PartOf(c.Input)}
	case to.TextOnly:
		return []Part{{Text: c.prompt()}}
	}
	return []Part{{Data: c.Input}}
}

// asText returns the parts with each data part spelled out as a text part.
func asText(parts []Part) []Part {
	parts = slices.Clone(parts)
	for i, part := range parts {
		if len(part.Data) > 0 {
			parts[i] = Part{Text: string(part.Data), Metadata: part.Metadata}
		}
	}
	return parts
}

// prompt is for a language model, which never sees metadata.
func (c Call) prompt() string {
	var prompt strings.Builder
	fmt.Fprintf(&prompt, "Capability: %s\n", c.Capability)
	if c.Description != "" {
		fmt.Fprintf(&prompt, "Description: %s\n", c.Description)
	}
	fmt.Fprintf(&prompt, "\nInput (JSON):\n%s\n\nReply with JSON only, and no other text.", c.Input)
	if len(c.OutputSchema) > len("{}") {
		fmt.Fprintf(&prompt, " It must match this JSON Schema:\n%s", c.OutputSchema)
	}
	return prompt.String()
}
