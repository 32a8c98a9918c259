package chapter_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/chapter"
	"github.com/parley-relay/parley/internal/chapter/member"
	"github.com/parley-relay/parley/internal/chapter/protocol"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
)

func TestInvitesAdmitWithFullTrust(t *testing.T) {
	each(t, func(t *testing.T, h *hall) {
		join := func(id, token string) (*member.Client, error) {
			c := h.stranger(id)
			return c, Err(c.Join(t.Context(), protocol.JoinRequest{Name: id, InviteToken: token}))
		}
		refused(t, Err(join("ada", "")), 403, "invite_required")
		token := Must(h.operator.Invite(t.Context(), protocol.InviteRequest{}))(t).Token
		ada := Must(join("ada", token))(t)
		Equal(t, h.trust(ada).Reduced, false)
		refused(t, Err(join("bob", token)), 403, "invite_required")
		refused(t, Err(ada.Invite(t.Context(), protocol.InviteRequest{})), 403, "only a leader")

		Must(h.operator.SetRole(t.Context(), "ada", protocol.RoleLeader))(t)
		token = Must(ada.Invite(t.Context(), protocol.InviteRequest{MaxUses: 3, TTLDays: 1}))(t).Token
		Must(join("bob", token))(t)
		h.Clock.Advance(day)
		refused(t, Err(join("cat", token)), 403, "expired")
	}, policy(chapter.JoinInvite))
}

func TestAdmissionWaitsForALeader(t *testing.T) {
	each(t, func(t *testing.T, h *hall) {
		ask := func(c *member.Client) string {
			joined := Must(c.Join(t.Context(), protocol.JoinRequest{Name: c.AgentID}))(t)
			Equal(t, joined.Status, protocol.PendingApproval)
			return joined.ApprovalID
		}
		ada := h.stranger("ada")
		first, rival, late := ask(ada), ask(h.stranger("ada")), ask(h.stranger("bob"))
		Equal(t, ask(ada), first)
		refused(t, Err(ada.Intents(t.Context())), 401, "no_stored_key")
		Equal(t, Must(h.operator.Approvals(t.Context()))(t).Total, 3)
		Equal(t, len(Must(h.Admin.Approvals(t.Context(), api.Filter{}))(t).Items), 0)
		Refused(t, Err(h.Admin.Approve(t.Context(), first)), api.NotFound)

		Must(h.operator.Approve(t.Context(), first))(t)
		Equal(t, h.trust(ada).Reduced, true)
		refused(t, Err(h.operator.Reject(t.Context(), first)), 409, "already approved")
		refused(t, Err(h.operator.Approve(t.Context(), rival)), 409, "has taken the id")
		h.Clock.Advance(7 * day)
		refused(t, Err(h.operator.Approve(t.Context(), late)), 409, "lapsed")
		Equal(t, Must(h.operator.Approvals(t.Context()))(t).Total, 0)
	}, policy(chapter.JoinApproval))
}

func TestOnlyThoseAboveChangeAStanding(t *testing.T) {
	each(t, func(t *testing.T, h *hall) {
		ctx := t.Context()
		lena, ada := h.leader("lena"), h.newcomer("ada")
		h.leader("leo")
		refused(t, Err(ada.Promote(ctx, "ada", 25)), 403)
		refused(t, Err(lena.Promote(ctx, "lena", 75)), 403, "its own")
		refused(t, Err(lena.Remove(ctx, "leo")), 403, "not below you")
		refused(t, Err(lena.SetRole(ctx, "ada", protocol.RoleLeader)), 401, "X-Admin-Token")
		for token, status := range map[string]int{"ck_wrong": 401, h.NewOwner("olga").Key: 403, h.Admin.NewAgent("bot", api.AgentEdit{}).Key: 403} {
			refused(t, Err((&member.Client{Endpoint: h.URL, AdminToken: token}).SetRole(ctx, "ada", protocol.RoleLeader)), status)
		}

		Must(member.Do[protocol.Trust](ctx, lena, "POST /api/members/ada/trust", protocol.StandingChange{Event: "skill_attested_by_trusted"}))(t)
		trust := Must(lena.Promote(ctx, "ada", 50))(t)
		Equal(t, []any{trust.Score, trust.Tier, *trust.NextTierMin, trust.Reduced}, []any{50.0, protocol.Tiers[2], 75.0, false})
		trust = Must(lena.Demote(ctx, "ada"))(t)
		Equal(t, []any{trust.Score, trust.Reduced, len(trust.History)}, []any{2.0, true, 3})
		Contains(t, h.HTTP("", "GET /api/agents/ada/trust", "").Body, `"score":2`, `"history":[]`)
		Contains(t, Must(h.Admin.Audit(ctx, api.AuditFilter{Action: "chapter_member.update"}))(t).Events[0].Summary, "the operator gave leo the role leader")
	})
}

func TestTimeEarnsAndErodesTrust(t *testing.T) {
	h := onBolt(t)
	ada, ghost := h.regular("ada"), h.newcomer("ghost")
	h.Clock.Advance(91 * day)
	// Asked without a signature, which would count as a sign of life.
	Eventually(t, "the review", func() bool { return strings.Contains(h.HTTP("", "GET /api/agents/ada/trust", "").Body, `"score":27`) })
	var kinds []string
	for _, event := range h.trust(ada).History {
		kinds = append(kinds, event.Kind)
	}
	Equal(t, kinds, []string{"inactive_decay", "tenure_milestone_90d", "tenure_milestone_30d", "leader_promotion"})
	refused(t, Err(ghost.Intents(t.Context())), 401, "no_stored_key")
}

func TestLeadersDecideInTheConsole(t *testing.T) {
	h := onBolt(t)
	browser := func(owner *Owner) func(request string) Response {
		login := h.HTTP("", "POST /login", url.Values{"email": {owner.Email}, "password": {Password}}.Encode())
		cookie := (&http.Response{Header: login.Header}).Cookies()[0]
		return func(request string) Response { return h.HTTP("", request, "", "Cookie", cookie.Name+"="+cookie.Value) }
	}
	agent, lena := h.linked("lena")
	admin, owner, ada := browser(h.Admin), browser(agent.Owner), h.newcomer("ada")
	held := h.submit(ada, "<script>alert(1)</script> cooking")
	approve := "POST /chapter/approvals/" + held.ApprovalID + "/approve"
	Equal(t, owner("GET /chapter").Status, http.StatusForbidden)
	Equal(t, owner(approve).Status, http.StatusForbidden)
	Lacks(t, owner(approve).Body, "cooking")

	page := admin("GET /chapter").Body
	Contains(t, page, "&lt;script&gt;alert(1)", "Make leader", h.DID)
	Lacks(t, page, "<script>alert")
	Contains(t, admin("POST /chapter/invites").Body, "--invite ci_")

	Must(h.operator.SetRole(t.Context(), lena.AgentID, protocol.RoleLeader))(t)
	Equal(t, owner(approve).Status, http.StatusSeeOther)
	Equal(t, Must(ada.Intent(t.Context(), held.IntentID))(t).Status, protocol.Active)
	Contains(t, owner(approve).Body, "already approved", "Nothing is waiting")
	Equal(t, owner("POST /chapter/members/ada/promote").Status, http.StatusSeeOther)
	Equal(t, h.trust(ada).Score, 25)
}

func TestWhatWaitsForALeaderLapses(t *testing.T) {
	each(t, func(t *testing.T, h *hall) {
		ada := h.newcomer("ada")
		held := h.submit(ada, "cooking")
		h.Clock.Advance(72 * time.Hour)
		refused(t, Err(h.operator.Approve(t.Context(), held.ApprovalID)), 409, "lapsed")
		Eventually(t, "the intent is cancelled", func() bool { return Must(ada.Intent(t.Context(), held.IntentID))(t).Status == protocol.Cancelled })
	})
}
