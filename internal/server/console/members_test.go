package console_test

import (
	"testing"

	"github.com/parley-relay/parley/api"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
)

func TestAnInvitationIsShownUntilItIsWithdrawn(t *testing.T) {
	w := newWorld(t)
	admin := signedIn(w, w.Admin)
	Must(w.Admin.CreateOrg(t.Context(), api.OrgRequest{Slug: "studio"}))(t)
	invite := Must(w.Admin.InviteMember(t.Context(), "studio", api.InviteRequest{Email: "ada@example.com"}))(t)
	withdraw := "/members/studio/invites/" + invite.ID + "/withdraw"
	Contains(t, admin.read("/members"), "ada@example.com", withdraw)

	admin.submit(withdraw)

	Lacks(t, admin.read("/members"), "ada@example.com")
}
