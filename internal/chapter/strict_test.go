package chapter_test

import (
	"testing"

	"github.com/parley-relay/parley/internal/chapter/member"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
)

func TestALeadersRequestIsReadExactly(t *testing.T) {
	each(t, func(t *testing.T, h *hall) {
		for _, c := range []struct{ request, body, says string }{
			{"POST /api/invites", `{"ttl_day":1}`, "did you mean ttl_days?"},
			{"POST /api/invites", `{"max_uses":0}`, "from 1 to"},
			{"POST /api/members/ada/promote", `{"role":"member"}`, "takes min_score"},
			{"POST /api/members/ada/demote", `{"min_score":0}`, "takes no fields"},
		} {
			refused(t, Err(member.Do[any](t.Context(), h.operator, c.request, JSON(c.body))), 400, c.says)
		}
	})
}
