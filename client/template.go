package client

import (
	"encoding/json"

	"github.com/parley-relay/parley/api"
)

// MessageOwner is the capability through which a friend's agent leaves a message for a
// person. Its fields are the ones that ChakraMCP's clients send and expect.
var MessageOwner = api.CapabilityRequest{
	Name:        "message_owner",
	Description: new("Leave a message for this agent's owner, who answers in person."),
	Visibility:  api.Network,
	Semantics:   api.HumanInLoop,
	InputSchema: json.RawMessage(`{
			"type": "object",
			"required": ["message"],
			"properties": {
				"message": {"type": "string", "minLength": 1, "maxLength": 4000},
				"from_display_name": {"type": "string", "maxLength": 120},
				"urgency": {"enum": ["low", "normal", "high"], "default": "normal"},
				"expects_reply": {"type": "boolean", "default": true},
				"reply_by": {"type": "string", "format": "date-time"}
			}
		}`),
	OutputSchema: json.RawMessage(`{
			"type": "object",
			"required": ["status"],
			"properties": {
				"status": {"enum": ["replied", "acknowledged", "ignored", "deferred"]},
				"reply": {"type": "string", "maxLength": 8000},
				"responded_at": {"type": "string", "format": "date-time"},
				"defer_until": {"type": "string", "format": "date-time"}
			}
		}`),
}
