package mcp_test

import (
	"testing"

	"github.com/parley-relay/parley/api"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
)

func TestAToolRefusesALimitThatItWouldDrop(t *testing.T) {
	w := bolt(t)
	ada, _ := w.Friends("ada", "bob")
	ada.Offer("book", api.CapabilityEdit{})
	h := connect(w, ada.Owner.Key)
	const grant = `{"granter_agent_id":"ada-bot","grantee_agent_id":"bob/bob-bot","capability_id":"book",%s}`
	Contains(t, h.fails("create_grant", grant, `"max_call":1`), "did you mean max_calls?")
	Contains(t, h.fails("create_grant", grant, `"expires_at":"0001-01-01T00:00:00Z"`), "from 1970 to 9999")
	Contains(t, h.fails("create_grant", grant, `"expires_at":"9999-12-31T23:59:59-05:00"`), "from 1970 to 9999")

	const capability = `{"agent_id":"ada-bot","name":"pay",%s}`
	Contains(t, h.fails("publish_capability", capability, `"require_approval":true`), "did you mean consent.required?")
	Contains(t, h.fails("publish_capability", capability, `"consent":{"require":true}`), "did you mean required?")
	h.call("publish_capability", capability, `"consent":{"required":true}`)
	Contains(t, w.HTTP(ada.Key, "GET /v1/agents/ada-bot/capabilities", "").Body, `"consent":{"required":true}`)
}
