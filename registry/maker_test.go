package registry_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
	"github.com/parley-relay/parley/store"
)

// newKey mints an owner key with a name, and returns its client and its id.
func newKey(w *World, by *client.Client, name string) (*client.Client, string) {
	key := Must(by.CreateKey(w.T.Context(), api.KeyRequest{Name: name}))(w.T)
	return client.New(w.URL, key.Plaintext), key.Key.ID
}

// newTeam makes the organization acme, which ada owns and bob is an admin of.
func newTeam(w *World) (ada, bob *Owner) {
	ada, bob = w.NewOwner("ada"), w.NewOwner("bob")
	Must(ada.CreateOrg(w.T.Context(), api.OrgRequest{Slug: "acme"}))(w.T)
	Must(bob.AcceptInvite(w.T.Context(), inviteToTeam(w, ada.Client, bob.Email).Token))(w.T)
	return ada, bob
}

func inviteToTeam(w *World, by *client.Client, email string) api.Invite {
	return Must(by.InviteMember(w.T.Context(), "acme", api.InviteRequest{Email: email, Role: api.RoleAdmin}))(w.T)
}

// newTeamAgent has an owner make acme/desk, whose capability work any agent may call.
func newTeamAgent(w *World, by *Owner, edit api.AgentEdit) api.InvokeRequest {
	edit.Visibility = new(api.Network)
	Must(by.CreateAgent(w.T.Context(), api.AgentRequest{Account: "acme", Slug: "desk", AgentEdit: edit}))(w.T)
	Must(by.AddCapability(w.T.Context(), "acme/desk", api.CapabilityRequest{Name: "work", PublicInvoke: new(true), PublicMonthlyQuota: new(100)}))(w.T)
	return api.InvokeRequest{Agent: "acme/desk", Capability: "work", Input: JSON(`{}`)}
}

func queuedPosts(w *World) int {
	return Must(store.Read(w.T.Context(), w.DB, func(r store.Reader) (int, error) { return len(store.Posts.Scan(r, store.Range{})), nil }))(w.T)
}

func TestEveryLoginEndsWithItsPassword(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		ctx, bot := t.Context(), w.NewAgent("ada")
		ada, password := bot.Owner, Password
		for _, replace := range []func(*client.Client){
			func(c *client.Client) {
				OK(t, c.ChangePassword(ctx, api.PasswordChange{Current: password, New: "battery staple"}))
				password = "battery staple"
			},
			func(*client.Client) { Must(w.Admin.ResetPassword(ctx, ada.Email, api.PasswordResetRequest{}))(t) },
		} {
			session := Must(logIn(w, ada.Email, password))(t)
			here, _ := newKey(w, session, "parley CLI on laptop")
			there, _ := newKey(w, session, "parley CLI on desktop")
			device := connectAsUser(w, ada)

			replace(here)

			for _, login := range []*client.Client{session, here, there, device} {
				Refused(t, Err(login.Me(ctx)), api.Unauthorized)
			}
			Must(ada.Me(ctx))(t)
			Must(bot.Me(ctx))(t)
		}
	})
}

func TestASuspendedUsersAgentsNeitherGetNorMakeCalls(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		ctx, gateway := t.Context(), NewGateway(t, Card03, (*RPC).Echo)
		ada, bob := w.PushPair(gateway.URL, api.CapabilityEdit{})
		bob.Offer("open", api.CapabilityEdit{PublicInvoke: new(true), PublicMonthlyQuota: new(10)})
		bob.AllowOn(ada, "held", api.Terms{RequireApproval: true})
		ada.Allow(bob, "back")
		toBob, fromBob := ada.Send(bob.Request("held", `{}`)), bob.Send(ada.Request("back", `{}`))

		Must(w.Admin.SuspendUser(ctx, bob.Owner.Email))(t)

		Equal(t, []api.Status{ada.Get(toBob).Status, ada.Get(fromBob).Status}, []api.Status{api.Rejected, api.Rejected})
		Refused(t, ada.Try(bob.Request("work", `{}`)), api.Forbidden, "not taking calls")
		Refused(t, ada.Try(bob.Request("open", `{}`)), api.Forbidden, "not taking calls")
		message := `{"jsonrpc":"2.0","id":1,"method":"SendMessage","params":{"message":{"messageId":"m","role":"ROLE_USER","parts":[{"data":{}}],` +
			`"metadata":{"parley":{"capability":"work"}}}}}`
		Contains(t, w.HTTP(ada.Key, "POST /agents/"+bob.Ref()+"/a2a/jsonrpc", message).Body, "not taking calls")
		Equal(t, []int{len(gateway.Requests), len(ada.Pending())}, []int{0, 0})

		Must(w.Admin.ReinstateUser(ctx, bob.Owner.Email))(t)
		Equal(t, ada.Await(ada.Send(bob.Request("work", `{}`))).Status, api.Succeeded)
	})
}

func TestATaskWebhookAndItsQueuedPostsEndWithTheirKey(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		ctx, receiver := t.Context(), NewReceiver(t)
		ada, bob := w.Friends("ada", "bob")
		bob.Allow(ada, "work")
		id := ada.Send(bob.Request("work", `{}`))
		key := Must(ada.Owner.CreateAgentKey(ctx, ada.ID, api.KeyRequest{}))(t)
		set := fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":"CreateTaskPushNotificationConfig","params":{"taskId":%q,"url":%q}}`, id, receiver.URL)
		Contains(t, w.HTTP(key.Plaintext, "POST /agents/"+bob.Ref()+"/a2a/jsonrpc", set).Body, receiver.URL)
		receiver.Status.Store(http.StatusServiceUnavailable)
		claim := bob.Next(0)
		Must(bob.Report(ctx, id, api.Progress{Artifact: JSON(`"draft"`)}))(t)
		Receive(t, receiver.Posts)

		OK(t, ada.Owner.RevokeKey(ctx, key.Key.ID))
		OK(t, bob.Answer(claim, `"private"`))

		Eventually(t, "the queue is emptied", func() bool {
			w.Clock.Advance(time.Minute)
			return queuedPosts(w) == 0
		})
		for len(receiver.Posts) > 0 { // a retry may have come before the revoke
			Lacks(t, (<-receiver.Posts).Body, "private", "draft")
		}
	})
}

func TestWhatAMemberOrAKeySetUpEndsWithThem(t *testing.T) {
	for _, ending := range []string{"removal", "revoke", "password", "sign-out", "sign-out, password", "sign-out, reset"} {
		t.Run(ending, func(t *testing.T) {
			Each(t, func(t *testing.T, w *World) {
				ctx, receiver, eve := t.Context(), NewReceiver(t), w.NewAgent("eve")
				receiver.Status.Store(http.StatusServiceUnavailable) // so that a post stays in the queue
				ada, bob := newTeam(w)
				call := newTeamAgent(w, ada, api.AgentEdit{})
				maker, keyID := newKey(w, bob.Client, "script")
				if ending != "removal" && ending != "revoke" {
					maker = Must(logIn(w, bob.Email, Password))(t)
				}
				Must(maker.SetWebhook(ctx, "acme/desk", api.WebhookRequest{URL: receiver.URL}))(t)
				link := Must(maker.CreateShare(ctx, api.ShareRequest{Agent: "acme/desk", Capabilities: []string{"work"}}))(t)
				invite := inviteToTeam(w, maker, eve.Owner.Email)

				switch ending {
				case "removal":
					OK(t, ada.RemoveMember(ctx, "acme", bob.Email))
					Must(bob.AcceptInvite(ctx, inviteToTeam(w, ada.Client, bob.Email).Token))(t) // which brings nothing back
				case "revoke":
					OK(t, bob.RevokeKey(ctx, keyID))
				case "password":
					OK(t, bob.ChangePassword(ctx, api.PasswordChange{Current: Password, New: "battery staple"}))
				case "sign-out":
					OK(t, maker.LogOut(ctx))
				case "sign-out, password":
					OK(t, maker.LogOut(ctx))
					OK(t, bob.ChangePassword(ctx, api.PasswordChange{Current: Password, New: "battery staple"}))
				case "sign-out, reset":
					OK(t, maker.LogOut(ctx))
					Must(w.Admin.ResetPassword(ctx, bob.Email, api.PasswordResetRequest{}))(t)
				}

				eve.Send(call)
				working := []bool{
					queuedPosts(w) > 0, Err(ada.Webhook(ctx, "acme/desk")) == nil,
					Err(eve.PreviewShare(ctx, link.Token)) == nil, Err(eve.Owner.AcceptInvite(ctx, invite.Token)) == nil,
				}
				stays := ending == "sign-out"
				Equal(t, working, []bool{stays, stays, stays, stays})
			})
		})
	}
}

func TestAGatewayGetsNoCallsOnceWhoeverSetItHasLeft(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		ctx, gateway, eve := t.Context(), NewGateway(t, Card03, (*RPC).Echo), w.NewAgent("eve")
		ada, bob := newTeam(w)
		call := newTeamAgent(w, bob, api.AgentEdit{CardURL: &gateway.URL})

		OK(t, ada.RemoveMember(ctx, "acme", bob.Email))

		Refused(t, eve.Try(call), api.Forbidden, "not taking calls")
		Contains(t, fmt.Sprint(Must(ada.Agent(ctx, "acme/desk"))(t).Gateway.Notes), "has left the account")
		Must(ada.UpdateAgent(ctx, "acme/desk", api.AgentEdit{CardURL: &gateway.URL}))(t)
		Equal(t, eve.Await(eve.Send(call)).Status, api.Succeeded)
	})
}

func TestInvitationsAreListedAndWithdrawn(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		ctx, eve := t.Context(), w.NewOwner("eve")
		ada, bob := newTeam(w)
		second, eves := inviteToTeam(w, ada.Client, bob.Email), inviteToTeam(w, ada.Client, eve.Email)
		Equal(t, len(Must(ada.Invites(ctx, "acme", api.Page{}))(t).Items), 2)
		Refused(t, Err(eve.Invites(ctx, "acme", api.Page{})), api.NotFound)
		Refused(t, eve.WithdrawInvite(ctx, "eve", eves.ID), api.NotFound)

		OK(t, ada.RemoveMember(ctx, "acme", bob.Email))
		OK(t, ada.WithdrawInvite(ctx, "acme", eves.ID))

		Refused(t, Err(bob.AcceptInvite(ctx, second.Token)), api.Conflict)
		Refused(t, Err(eve.AcceptInvite(ctx, eves.Token)), api.Conflict)
		Equal(t, len(Must(ada.Invites(ctx, "acme", api.Page{}))(t).Items), 0)

		code := Must(w.Admin.InviteUser(ctx, api.SignupCodeRequest{}))(t).Code
		Refused(t, Err(ada.SignupCodes(ctx, api.Page{})), api.Forbidden)
		OK(t, w.Admin.WithdrawSignupCode(ctx, Must(w.Admin.SignupCodes(ctx, api.Page{}))(t).Items[0].ID))
		Refused(t, Err(eve.SignUp(ctx, api.SignupRequest{Email: "new@example.com", Name: "New", Password: Password, Code: code})), api.SignupDisabled)
	})
}
