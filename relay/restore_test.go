package relay_test

import (
	"bytes"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/oauth2"

	"github.com/parley-relay/parley/a2a"
	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
	"github.com/parley-relay/parley/internal/chapter/member"
	"github.com/parley-relay/parley/internal/chapter/protocol"
	"github.com/parley-relay/parley/internal/server"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
	"github.com/parley-relay/parley/internal/testing/storetest"
	"github.com/parley-relay/parley/relay"
	"github.com/parley-relay/parley/store"
	"github.com/parley-relay/parley/store/archive"
)

// backUp returns a function that replaces the world's data with what it holds now, as a restore does.
func backUp(t *testing.T, w *World) (restore func()) {
	download := Must(w.Admin.Backup(t.Context()))(t)
	backup, takenAt := Must(io.ReadAll(download))(t), w.Clock.Now()
	OK(t, download.Close())
	return func() {
		w.Place = storetest.NewPlace(t, w.Place.Engine)
		db := w.Place.Open(t)
		Must(archive.Restore(t.Context(), db, bytes.NewReader(backup), func() error {
			Must(relay.AbandonOpenCalls(t.Context(), db))(t)
			return relay.DistrustRestored(t.Context(), db, takenAt)
		}))(t)
		OK(t, db.Close())
		w.Restart()
	}
}

func confirmRestore(t *testing.T, owner *Owner) api.RestoreConfirmed {
	t.Helper()
	return Must(owner.ConfirmRestore(t.Context(), Must(owner.RestoreReview(t.Context()))(t).Hash))(t)
}

func TestCallsAfterARestoreWaitForTheirOwnersConfirmation(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		ctx := t.Context()
		ada, bob := w.Friends("ada", "bob")
		revoked, kept := bob.Allow(ada, "revoked"), bob.Allow(ada, "kept")
		bob.AllowOn(ada, "guarded", api.Terms{RequireApproval: true})
		bob.Offer("public", api.CapabilityEdit{Visibility: api.Network, PublicInvoke: new(true), PublicMonthlyQuota: new(9)})
		ada.Allow(bob, "back")
		restore := backUp(t, w)
		Must(bob.Owner.RevokeGrant(ctx, revoked.ID, ""))(t)
		restore()

		ids := map[string]string{}
		for _, capability := range []string{"revoked", "kept", "guarded", "public"} {
			ids[capability] = ada.Send(bob.Request(capability, `{}`))
		}
		back := bob.Send(ada.Request("back", `{}`))
		Equal(t, []int{len(bob.Pending()), len(waiting(t, bob.Owner))}, []int{0, 4})
		Contains(t, strings.Join(Must(bob.Owner.Grant(ctx, kept.ID))(t).HeldBecause, ""), "restored from a backup")
		Equal(t, len(Must(bob.Owner.Audit(ctx, api.AuditFilter{Action: "backup.restore"}))(t).Events), 1)

		// What the owner grants after the restore needs no confirmation.
		bob.Allow(ada, "new")
		fresh := ada.Send(bob.Request("new", `{}`))
		Equal(t, bob.Next(0).ID, fresh)

		// A confirmation is the owner's, and is of one list.
		stale := Must(bob.Owner.RestoreReview(ctx))(t)
		Refused(t, Err(bob.RestoreReview(ctx)), api.Forbidden)
		Refused(t, Err(bob.ConfirmRestore(ctx, stale.Hash)), api.Forbidden)
		Refused(t, Err(bob.Owner.ConfirmRestore(ctx, "")), api.Conflict)
		Must(bob.Owner.RevokeGrant(ctx, revoked.ID, ""))(t)
		Refused(t, Err(bob.Owner.ConfirmRestore(ctx, stale.Hash)), api.Conflict, "differs")

		Equal(t, confirmRestore(t, bob.Via(w.SecondNode()).Owner), api.RestoreConfirmed{Accounts: []string{"bob"}, CallsReleased: 2})
		Equal(t, []string{bob.Next(0).ID, bob.Next(0).ID}, []string{ids["kept"], ids["public"]})
		Ended(t, ada.Get(ids["revoked"]), api.Rejected, api.Revoked)
		Equal(t, *ada.Get(ids["guarded"]).WaitingFor, api.WaitingForApproval)
		Equal(t, *bob.Get(back).WaitingFor, api.WaitingForApproval) // Ada has confirmed nothing
		Equal(t, len(Must(bob.Owner.Audit(ctx, api.AuditFilter{Action: "backup.confirm"}))(t).Events), 1)

		// Once is enough.
		w.Restart()
		Equal(t, len(confirmRestore(t, bob.Owner).Accounts), 0)
		for _, capability := range []string{"kept", "public"} {
			id := ada.Send(bob.Request(capability, `{}`))
			Equal(t, bob.Next(0).ID, id)
		}
	})
}

func TestRestoreEndsSessionsLinksAndCodes(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		ctx, anyone := t.Context(), client.New(w.URL, "")
		ada, bob := w.Friends("ada", "bob")
		bob.Allow(ada, "work")
		eve := w.NewOwner("eve")
		browser := ada.Owner.SignIn()
		login := Must(anyone.LogIn(ctx, api.LoginRequest{Email: ada.Owner.Email, Password: Password}))(t)
		link := Must(bob.Owner.CreateShare(ctx, api.ShareRequest{Agent: bob.ID, Capabilities: []string{"work"}}))(t)
		signup := Must(w.Admin.InviteUser(ctx, api.SignupCodeRequest{}))(t)
		org := Must(bob.Owner.CreateOrg(ctx, api.OrgRequest{Slug: "acme", DisplayName: "Acme"}))(t)
		invite := Must(bob.Owner.InviteMember(ctx, org.Slug, api.InviteRequest{Email: ada.Owner.Email}))(t)
		reset := Must(w.Admin.ResetPassword(ctx, eve.Email, api.PasswordResetRequest{}))(t)
		pairing := Must(anyone.Pair(ctx, api.PairingRequest{}))(t)
		Must(ada.Owner.ApprovePairing(ctx, api.PairingDecision{UserCode: pairing.UserCode, Agent: ada.ID}))(t)
		Must((&member.Client{Endpoint: w.URL, AdminToken: w.Admin.Key}).Invite(ctx, protocol.InviteRequest{MaxUses: 1, TTLDays: 1}))(t)
		app, token := connectApp(t, w, ada, browser)
		backUp(t, w)()

		Equal(t, browser.Open("/keys").Status, http.StatusSeeOther)
		for name, err := range map[string]error{
			"a login token":   Err(client.New(w.URL, login.Token).Me(ctx)),
			"a share link":    Err(anyone.AcceptShare(ctx, link.Token, api.ShareReply{Name: "Guest"})),
			"a sign-up code":  Err(anyone.SignUp(ctx, api.SignupRequest{Email: "new@example.com", Password: Password, Name: "new", Code: signup.Code})),
			"an invitation":   Err(ada.Owner.AcceptInvite(ctx, invite.Token)),
			"a reset link":    Err(anyone.RecoverPassword(ctx, api.PasswordRecovery{Code: reset.Code, New: "another horse"})),
			"a device code":   Err(anyone.Token(ctx, api.TokenRequest{GrantType: api.DeviceGrant, DeviceCode: pairing.DeviceCode})),
			"an access token": Err(client.New(w.URL, token.AccessToken).Me(ctx)),
			"a refresh token": Err(app.TokenSource(ctx, &oauth2.Token{RefreshToken: token.RefreshToken}).Token()),
		} {
			if err == nil {
				t.Errorf("%s still works", name)
			}
		}
		OK(t, w.DB.View(ctx, func(r store.Reader) error {
			Equal(t, len(store.ChapterInvites.Scan(r, store.Range{})), 0)
			return nil
		}))
		Must(ada.Me(ctx))(t)
		Equal(t, ada.Owner.SignIn().Open("/keys").Status, http.StatusOK)
	}, func(c *server.Config) { c.Chapter.Slug = "test" })
}

// connectApp signs an OAuth application in as the agent.
func connectApp(t *testing.T, w *World, agent *Agent, browser Session) (*oauth2.Config, *oauth2.Token) {
	app := &oauth2.Config{RedirectURL: "https://app.test/back", Endpoint: oauth2.Endpoint{AuthURL: w.URL + "/oauth/authorize", TokenURL: w.URL + "/oauth/token"}}
	registered := w.HTTP("", "POST /oauth/register", `{"client_name":"Notes","redirect_uris":["`+app.RedirectURL+`"]}`)
	app.ClientID = regexp.MustCompile(`"client_id":"([^"]+)"`).FindStringSubmatch(registered.Body)[1]
	verifier := oauth2.GenerateVerifier()
	code := browser.Allow(app.AuthCodeURL("state", oauth2.S256ChallengeOption(verifier)), "agent", agent.ID).Query().Get("code")
	return app, Must(app.Exchange(t.Context(), code, oauth2.VerifierOption(verifier)))(t)
}

func TestRestoredRelaySignsCallsWithANewKey(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		g := NewGateway(t, Card03, (*RPC).Echo)
		ada, bob := w.PushPair(g.URL, api.CapabilityEdit{})
		Must(w.Admin.RotateSigningKey(t.Context(), api.RotateRequest{}))(t) // so that one key has yet to sign
		callKeys := func() []string {                                       // the kid of a key with another purpose begins with that
			return regexp.MustCompile(`"kid":"[^":]+"`).FindAllString(w.HTTP("", "GET "+a2a.JWKSPath, "").Body, -1)
		}
		old := callKeys()
		backUp(t, w)()

		id := ada.Send(bob.Request("work", `{}`))
		Equal(t, ada.Get(id).Deliveries, 0)
		confirmRestore(t, bob.Owner)
		got := Receive(t, g.Requests)
		token := strings.TrimPrefix(got.Request.Header.Get("Authorization"), "Bearer ")
		Must(a2a.NewVerifier(w.URL, bob.ID).Verify(t.Context(), token, []byte(got.Body)))(t)
		now := callKeys()
		Equal(t, []any{len(old), len(now), slices.Contains(old, now[0])}, []any{2, 1, false})
		Ended(t, ada.Await(id), api.Succeeded, "")
		Must(ada.Owner.Receipt(t.Context(), id))(t)
	})
}

func TestRestoreReviewShowsAllThatCameBack(t *testing.T) {
	t.Parallel()
	ctx, w := t.Context(), New(t, storetest.Bolt)
	ada, bob := w.Friends("ada", "bob")
	hook := NewReceiver(t)
	bob.AllowOn(ada, "work", api.Terms{MaxCalls: 3})
	bob.Offer("open", api.CapabilityEdit{Visibility: api.Network, PublicInvoke: new(true), PublicMonthlyQuota: new(9)})
	Must(bob.Owner.SetWebhook(ctx, "", api.WebhookRequest{URL: hook.URL}))(t)
	Must(bob.Owner.SetWebhook(ctx, bob.ID, api.WebhookRequest{URL: hook.URL}))(t)
	Must(bob.Owner.SetManifestFile(ctx, bob.ID, []byte("scopes: [calendar:rw]")))(t)
	leaked := Must(bob.Owner.CreateKey(ctx, api.KeyRequest{Name: "leaked"}))(t)
	org := Must(bob.Owner.CreateOrg(ctx, api.OrgRequest{Slug: "acme", DisplayName: "Acme"}))(t)
	Must(ada.Owner.AcceptInvite(ctx, Must(bob.Owner.InviteMember(ctx, org.Slug, api.InviteRequest{Email: ada.Owner.Email}))(t).Token))(t)
	restore := backUp(t, w)
	OK(t, bob.Owner.RevokeKey(ctx, leaked.Key.ID))
	OK(t, bob.Owner.RemoveMember(ctx, org.Slug, ada.Owner.Email))
	restore()

	// The member who came back cannot confirm herself.
	Equal(t, confirmRestore(t, ada.Owner).Accounts, []string{"ada"})

	browser := bob.Owner.SignIn()
	Contains(t, browser.Open("/agents").Body, "restored from a backup", `href="/restore"`)
	page := browser.Open("/restore").Body
	Contains(t, page, "ada/ada-bot may call work of bob/bob-bot: at most 3 calls in all", "any agent may call open", "leaked", "acts as bob/bob-bot",
		"notices for bob@example.com go to", "wake-ups for bob/bob-bot go to", "are friends", "version 1 of its manifest", "ada@example.com has the role member")
	hash := regexp.MustCompile(`name="hash" value="([^"]+)"`).FindStringSubmatch(page)[1]
	Equal(t, browser.Open("/restore", "hash", "of another list").Status, http.StatusConflict)
	Equal(t, browser.Open("/restore", "hash", hash).Status, http.StatusSeeOther)
	Lacks(t, browser.Open("/agents").Body, "restored from a backup")
	Contains(t, browser.Open("/restore").Body, "nothing to confirm")
}
