package rest

import (
	"encoding/json"

	"github.com/parley-relay/parley/api"
)

// These types add what ChakraMCP's SDKs send and Parley has no use for. None of it restricts anything.

type invokeBody struct {
	api.InvokeRequest
	ConsentTerms json.RawMessage `json:"consent_terms"` // asks for a standing approval; here each covers one call
	CallID       json.RawMessage `json:"call_id"`       // groups calls
}

type searchQuery struct {
	api.DiscoveryQuery
	IncludeDormant bool `query:"include_dormant"` // no agent is ever left out as dormant
}
