package a2a

import (
	"encoding/json"

	"github.com/parley-relay/parley/api"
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
