package mcp_test

import (
	"testing"

	. "github.com/parley-relay/parley/internal/testing/relaytest"
)

func TestInboxShowsThePartsThatTheInputLeavesOut(t *testing.T) {
	w := bolt(t)
	ada, bob := w.Friends("ada", "bob")
	bob.Allow(ada, "work")
	h := connect(w, bob.Key)
	pull := func(id, parts string) string {
		w.HTTP(ada.Key, "POST /agents/"+bob.Ref()+"/a2a/rest/message:send",
			`{"configuration":{"returnImmediately":true},"message":{"messageId":"`+id+`","role":"ROLE_USER","parts":[`+parts+`]}}`)
		return h.call("pull_inbox", `{}`).Text
	}

	Contains(t, pull("m1", `{"text":"no onions"},{"data":{"n":1.10}}`), `"input":{"n":1.10}`, `"parts":[{"text":"no onions"},{"data":{"n":1.10}}]`)

	alone := pull("m2", `{"text":"hello"}`)
	Contains(t, alone, `"input":{"text":"hello"}`)
	Lacks(t, alone, `"parts"`)
}
