package a2a

import (
	"encoding/json"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/format/wire"
)

// Routing is what a caller tells the relay in metadata.parley. An agent that is serving
// a call can pass on the value that it was sent.
type Routing struct {
	Capability   string `json:"capability"`
	From         string `json:"from"` // implied by an agent credential
	ParentID     string `json:"parent_id"`
	InvocationID string `json:"invocation_id"` // the parent, if it is a call on this relay
	Hops         *int   `json:"hops"`          // of the parent
	Caller       string `json:"caller"`        // of the parent; never believed

	Commitment *api.Commitment `json:"commitment"`
	Envelope   json.RawMessage `json:"envelope"`
}

// PassedOn reports whether the routing is the whole value that its sender was sent.
// Its capability, commitment and envelope are then the parent's, and not this call's.
func (r Routing) PassedOn() bool { return r.Caller != "" && r.InvocationID != "" }

// readRouting takes the routing out of the request's metadata and the message's, which wins.
func (in *Inbound) readRouting(ofRequest json.RawMessage) error {
	for _, metadata := range []json.RawMessage{ofRequest, in.Message.Metadata} {
		if !isObject(metadata) {
			return Errorf(CodeInvalidParams, "metadata must be an object")
		}
	}
	rest, err := fieldsOf(in.Message.Metadata)
	if err != nil {
		return Errorf(CodeInvalidParams, "message.metadata cannot be used: %v", err)
	}
	for _, routing := range []json.RawMessage{wire.Member(ofRequest, "parley"), rest["parley"]} {
		if wire.IsNull(routing) {
			continue
		}
		if err := wire.UnmarshalExactlyAnyCase(routing, &in.Routing); err != nil {
			return Errorf(CodeInvalidParams, "in metadata.parley, %.200v", err)
		}
	}
	if in.Routing.PassedOn() {
		in.Routing.Commitment, in.Routing.Envelope = nil, nil
	}
	// These choose the agent on some gateways, which is not the caller's to do.
	for _, routing := range []string{"parley", "agentId", "agent_id"} {
		delete(rest, routing)
	}
	in.Message.Metadata = nil
	if len(rest) > 0 {
		in.Message.Metadata = wire.MustMarshal(rest)
	}
	return nil
}
