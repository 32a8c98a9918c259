package registry_test

import (
	"testing"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
	"github.com/parley-relay/parley/internal/server"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
	"github.com/parley-relay/parley/internal/testing/storetest"
)

func signUp(w *World, email, code string) (api.Session, error) {
	return client.New(w.URL, "").SignUp(w.T.Context(), api.SignupRequest{Email: email, Password: Password, Name: "N", Code: code})
}

func TestSignupTakesAnAdminsCodeOnce(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		Equal(t, Must(w.Server.Registry.SetupCode(t.Context()))(t), "")
		Refused(t, Err(signUp(w, "ada@example.com", "")), api.SignupDisabled, "parley users invite")
		Refused(t, Err(signUp(w, w.Admin.Email, "guess")), api.SignupDisabled) // and not "taken"

		code := Must(w.Admin.InviteUser(t.Context(), api.SignupCodeRequest{Email: "Ada@example.com"}))(t).Code
		Refused(t, Err(signUp(w, "eve@example.com", code)), api.SignupDisabled)
		ada := Must(signUp(w, " ADA@example.com", code+"\n"))(t)
		Equal(t, []any{ada.User.IsAdmin, ada.Memberships[0].Slug}, []any{false, "ada"})
		Refused(t, Err(signUp(w, "ada@example.com", code)), api.SignupDisabled)
		Refused(t, Err(client.New(w.URL, ada.Token).InviteUser(t.Context(), api.SignupCodeRequest{})), api.Forbidden)

		code = Must(w.Admin.InviteUser(t.Context(), api.SignupCodeRequest{}))(t).Code
		w.Clock.Advance(7 * 24 * time.Hour)
		Refused(t, Err(signUp(w, "late@example.com", code)), api.SignupDisabled)
	})
}

func TestOpenSignupGivesEachAccountItsOwnSlug(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		for _, c := range [][2]string{{"a.b+c@one.test", "a-b-c"}, {"a-b-c@two.test", "a-b-c-2"}, {"é@one.test", "user"}} {
			session := Must(signUp(w, c[0], ""))(t)
			Equal(t, []any{session.Memberships[0].Slug, session.User.IsAdmin}, []any{c[1], false})
		}
		Refused(t, Err(signUp(w, "A.B+C@one.test", "")), api.Conflict)
		Refused(t, Err(signUp(w, "Ada <ada@one.test>", "")), api.InvalidRequest, "not an email")
	}, func(c *server.Config) { c.OpenSignup = true })
}

func TestLoginLastsADayAndGuessesAreThrottled(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		logIn := func(password string) (api.Session, error) {
			return client.New(w.URL, "").LogIn(t.Context(), api.LoginRequest{Email: w.Admin.Email, Password: password})
		}
		signedIn := client.New(w.URL, Must(logIn(Password))(t).Token)
		Refused(t, Err(logIn("wrong")), api.Unauthorized)
		for range 40 {
			_, _ = signUp(w, "eve@example.com", "guess")
		}
		Refused(t, Err(logIn(Password)), api.RateLimited)

		Must(signedIn.Me(t.Context()))(t)
		w.Clock.Advance(24 * time.Hour)
		Refused(t, Err(signedIn.Me(t.Context())), api.Unauthorized, "expired")
		Must(logIn(Password))(t)
	})
}

func join(t *testing.T, owner, member *Owner, org string, role api.Role) {
	t.Helper()
	invite := Must(owner.InviteMember(t.Context(), org, api.InviteRequest{Email: member.Email, Role: role}))(t)
	Must(member.AcceptInvite(t.Context(), invite.Token))(t)
}

func TestRolesInAnOrganization(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		ctx := t.Context()
		ada, bob, eve := w.NewOwner("ada"), w.NewOwner("bob"), w.NewOwner("eve")
		Must(ada.CreateOrg(ctx, api.OrgRequest{Slug: "acme"}))(t)
		Refused(t, Err(eve.CreateOrg(ctx, api.OrgRequest{Slug: "ada"})), api.Conflict)
		Refused(t, Err(eve.Members(ctx, "acme", api.Page{})), api.NotFound)
		forBob := Must(ada.InviteMember(ctx, "acme", api.InviteRequest{Email: bob.Email}))(t).Token
		Refused(t, Err(eve.AcceptInvite(ctx, forBob)), api.Forbidden)
		Must(bob.AcceptInvite(ctx, forBob))(t)
		Equal(t, w.HTTP("", "GET /v1/invites/"+forBob, "").Status, 409)

		agent := Must(bob.CreateAgent(ctx, api.AgentRequest{Account: "acme", Slug: "helper"}))(t)
		Refused(t, Err(bob.UpdateAgent(ctx, agent.ID, api.AgentEdit{Visibility: new(api.Network)})), api.Forbidden)
		Refused(t, bob.DeleteAgent(ctx, agent.ID), api.Forbidden)
		Refused(t, Err(bob.SetOrgSettings(ctx, "acme", api.OrgSettings{})), api.Forbidden)
		Refused(t, Err(bob.SetRole(ctx, "acme", bob.Email, api.RoleAdmin)), api.Forbidden)

		Must(ada.SetRole(ctx, "acme", bob.Email, api.RoleAdmin))(t)
		Refused(t, Err(bob.SetRole(ctx, "acme", bob.Email, api.RoleOwner)), api.Forbidden)
		Refused(t, bob.RemoveMember(ctx, "acme", ada.Email), api.Forbidden)
		Refused(t, ada.RemoveMember(ctx, "acme", ada.Email), api.Conflict, "needs an owner")
	})
}

func TestRemovedMemberKeepsNoWayIn(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		ctx := t.Context()
		ada, bob := w.NewOwner("ada"), w.NewOwner("bob")
		Must(ada.CreateOrg(ctx, api.OrgRequest{Slug: "acme"}))(t)
		join(t, ada, bob, "acme", api.RoleAdmin)
		agent := Must(bob.CreateAgent(ctx, api.AgentRequest{Account: "acme", Slug: "helper"}))(t)
		agentKey := Must(bob.CreateAgentKey(ctx, agent.ID, api.KeyRequest{}))(t).Plaintext
		backDoor := Must(bob.InviteMember(ctx, "acme", api.InviteRequest{Email: bob.Email}))(t).Token

		OK(t, ada.RemoveMember(ctx, "acme", bob.Email))
		Refused(t, Err(client.New(w.URL, agentKey).Me(ctx)), api.Unauthorized, "revoked")
		Refused(t, Err(bob.Agent(ctx, agent.ID)), api.NotFound)
		Refused(t, Err(bob.AcceptInvite(ctx, backDoor)), api.Conflict)
	})
}

func TestConfinedKeyStaysInItsAccount(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		ctx := t.Context()
		personal := w.Admin.NewAgent("mine", api.AgentEdit{Visibility: new(api.Private)})
		org := Must(w.Admin.CreateOrg(ctx, api.OrgRequest{Slug: "acme"}))(t)
		key := Must(w.Admin.CreateKey(ctx, api.KeyRequest{Name: "ci", Account: "acme", ExpiresInDays: new(1)}))(t)
		confined := client.New(w.URL, key.Plaintext)

		Refused(t, Err(confined.Agent(ctx, personal.ID)), api.NotFound)
		Refused(t, Err(confined.InviteUser(ctx, api.SignupCodeRequest{})), api.Forbidden)
		Equal(t, Must(confined.CreateAgent(ctx, api.AgentRequest{Slug: "new"}))(t).AccountSlug, "acme")
		Equal(t, *Must(confined.CreateKey(ctx, api.KeyRequest{Name: "child"}))(t).Key.AccountID, org.ID)
		Equal(t, len(Must(confined.Keys(ctx, api.Page{}))(t).Items), 2)
		Lacks(t, w.HTTP(w.Admin.Key, "GET /v1/api-keys", "").Body+w.HTTP(w.Admin.Key, "GET /v1/audit", "").Body, key.Plaintext)

		w.Clock.Advance(24 * time.Hour)
		Refused(t, Err(confined.Me(ctx)), api.Unauthorized, "expired")
	})
}

func TestASuspendedUsersInvitesDoNotWork(t *testing.T) {
	t.Parallel()
	w, ctx := New(t, storetest.Bolt), t.Context()
	ada, bob := w.NewOwner("ada"), w.NewOwner("bob")
	Must(ada.CreateOrg(ctx, api.OrgRequest{Slug: "studio"}))(t)
	invite := Must(ada.InviteMember(ctx, "studio", api.InviteRequest{Email: bob.Email, Role: api.RoleOwner}))(t)
	Must(w.Admin.SuspendUser(ctx, "ada"))(t)
	Refused(t, Err(bob.AcceptInvite(ctx, invite.Token)), api.Conflict, "no longer valid")
	Must(w.Admin.ReinstateUser(ctx, "ada"))(t)
	Must(bob.AcceptInvite(ctx, invite.Token))(t)
}
