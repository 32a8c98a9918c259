package oauth_test

import (
	"context"
	"fmt"
	"image/png"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
	"github.com/parley-relay/parley/internal/domain/signin"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
	"github.com/parley-relay/parley/registry"
	"github.com/parley-relay/parley/store"
)

func pair(w *World, req api.PairingRequest) api.Pairing {
	w.T.Helper()
	return Must(client.New(w.URL, "").Pair(w.T.Context(), req))(w.T)
}

func poll(w *World, pairing api.Pairing) (api.Token, error) {
	return client.New(w.URL, "").Token(w.T.Context(), api.TokenRequest{GrantType: api.DeviceGrant, DeviceCode: pairing.DeviceCode})
}

func TestDeviceIsPairedInTheConsole(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		ada := w.NewOwner("ada")
		pairing := pair(w, api.PairingRequest{Persona: "kitchen pi", Slug: "recipes", Description: "<i>Cooks</i>"})
		denied(t, Err(poll(w, pairing)), "authorization_pending")
		Eventually(t, "hasty polls are slowed", func() bool { return strings.Contains(Err(poll(w, pairing)).Error(), "slow_down") })
		w.Clock.Advance(signin.PollInterval)
		denied(t, Err(poll(w, pairing)), "authorization_pending")
		Must(png.Decode(strings.NewReader(w.HTTP("", "GET "+strings.TrimPrefix(pairing.URIOfQR, w.URL), "").Body)))(t)

		browser := ada.SignIn()
		typed := strings.ToLower(strings.ReplaceAll(pairing.UserCode, "-", "+"))
		Contains(t, browser.Open("/device?user_code="+typed).Body, pairing.UserCode, "kitchen pi", "127.0.0.1", `value="recipes"`, "&lt;i&gt;Cooks")
		browser.Allow(pairing.URIComplete, "agent", "", "slug", "recipes")
		Contains(t, browser.Open(pairing.URIComplete, "answer", "deny").Body, "already been answered")

		token := Must(client.New(w.SecondNode().URL, "").AwaitPairing(t.Context(), pairing))(t)
		Equal(t, []string{token.AccountSlug, token.AgentSlug, token.AccessToken[:3]}, []string{"ada", "recipes", "ck_"})
		denied(t, Err(poll(w, pairing)), "invalid_grant")
		w.Clock.Advance(400 * 24 * time.Hour)
		Equal(t, Must(client.New(w.URL, token.AccessToken).Me(t.Context()))(t).Agent.ID, token.AgentID)
		Equal(t, Must(ada.Connections(t.Context(), api.Page{}))(t).Items[0].Name, "kitchen pi")
	})
}

func TestStandardClientPairsWithForms(t *testing.T) {
	a := newApp(bolt(t))
	pairing := Must(a.DeviceAuth(t.Context()))(t)
	decision := api.PairingDecision{UserCode: pairing.UserCode, Agent: "ada-bot"}
	Refused(t, Err(a.ada.ApprovePairing(t.Context(), decision)), api.Forbidden)
	Equal(t, Must(a.ada.Owner.ApprovePairing(t.Context(), decision))(t), api.Paired{Status: "approved", AgentID: a.ada.ID, AgentSlug: "ada-bot", AccountSlug: "ada"})

	pairing.Interval = 1
	Equal(t, Must(a.me(Must(a.DeviceAccessToken(t.Context(), pairing))(t)))(t).Agent.ID, a.ada.ID)
}

func TestPairingCanBeDeniedOrExpire(t *testing.T) {
	w := bolt(t)
	ada := w.NewAgent("ada")
	refused, forgotten := pair(w, api.PairingRequest{}), pair(w, api.PairingRequest{})
	approve := func(p api.Pairing) error {
		return Err(ada.Owner.ApprovePairing(t.Context(), api.PairingDecision{UserCode: p.UserCode, Agent: ada.ID}))
	}
	OK(t, ada.Owner.DenyPairing(t.Context(), refused.UserCode))
	denied(t, Err(client.New(w.URL, "").AwaitPairing(t.Context(), refused)), "access_denied")
	Refused(t, approve(refused), api.Conflict)

	w.Clock.Advance(10 * time.Minute)
	denied(t, Err(poll(w, forgotten)), "expired_token")
	Refused(t, approve(forgotten), api.Conflict, "expired")

	w.Clock.Advance(time.Hour)
	OK(t, signin.New(w.Server.Registry).Sweep(t.Context()))
	Refused(t, approve(forgotten), api.NotFound)
}

func TestUserCodesCannotBeGuessed(t *testing.T) {
	w := bolt(t)
	eve, pairing := w.NewAgent("eve"), pair(w, api.PairingRequest{})
	browser := eve.Owner.SignIn()
	guess := func(code string) error {
		return Err(eve.Owner.ApprovePairing(t.Context(), api.PairingDecision{UserCode: code, Agent: eve.ID}))
	}
	Refused(t, guess("BBBB-BBBB"), api.NotFound)
	Equal(t, browser.Open("/device?user_code=BBBB-BBBC").Status, http.StatusNotFound)
	Eventually(t, "guessing is stopped", func() bool { return api.CodeOf(guess("BBBB-BBBD")) == api.RateLimited })

	Refused(t, guess(pairing.UserCode), api.RateLimited)
	Equal(t, browser.Open(pairing.URIComplete).Status, http.StatusTooManyRequests)
	denied(t, Err(poll(w, pairing)), "authorization_pending")
}

func TestConfinedKeyCannotGiveMoreThanItHas(t *testing.T) {
	w := bolt(t)
	confined := client.New(w.URL, Must(w.Admin.CreateKey(t.Context(), api.KeyRequest{Name: "ci", Account: "admin"}))(t).Plaintext)
	decision := api.PairingDecision{UserCode: pair(w, api.PairingRequest{Scope: api.OwnerScope}).UserCode, Manage: true}
	Refused(t, Err(confined.ApprovePairing(t.Context(), decision)), api.Forbidden)
}

func TestPairingsAreBounded(t *testing.T) {
	w := bolt(t)
	Eventually(t, "one address is slowed", func() bool {
		return w.HTTP("", "POST /oauth/device_authorization", "").Status == http.StatusTooManyRequests
	})
	OK(t, w.DB.Update(t.Context(), store.SigningIn, func(tx store.Tx) error {
		for i := range signin.MaxPairings {
			store.SignIns.Put(tx, store.SignIn{Hash: fmt.Sprint(i), ExpiresAt: w.Clock.Now().Add(time.Hour)})
		}
		return nil
	}))
	w.Clock.Advance(time.Minute)
	Contains(t, w.HTTP("", "POST /oauth/device_authorization", "").Body, "devices are waiting")
}

// scopeLog notes the scope of each update.
type scopeLog struct {
	store.Store
	scopes sync.Map
}

func (s *scopeLog) Update(ctx context.Context, scope store.Scope, fn func(store.Tx) error) error {
	s.scopes.Store(scope, true)
	return s.Store.Update(ctx, scope, fn)
}

func TestStrangersNeverStopCalls(t *testing.T) {
	w := bolt(t)
	config, log, ctx := w.Server.Registry.Config, &scopeLog{Store: w.DB}, t.Context()
	config.DB = log
	service := signin.New(registry.New(config))

	id := Must(service.Register(api.ClientMetadata{RedirectURIs: []string{callback}}))(t).ClientID
	pairing := Must(service.Pair(ctx, api.PairingRequest{}, "192.0.2.1"))(t)
	denied(t, Err(service.Exchange(ctx, api.TokenRequest{GrantType: api.DeviceGrant, DeviceCode: pairing.DeviceCode})), "authorization_pending")
	denied(t, Err(service.Exchange(ctx, api.TokenRequest{GrantType: api.CodeGrant, ClientID: id, Code: pairing.DeviceCode, CodeVerifier: "v"})), "invalid_grant")
	denied(t, Err(service.Exchange(ctx, api.TokenRequest{GrantType: api.RefreshGrant, RefreshToken: "pr_0.0"})), "invalid_grant")
	OK(t, service.Revoke(ctx, "ck_0"))

	for scope := range log.scopes.Range {
		Equal(t, scope, any(store.SigningIn))
	}
}
