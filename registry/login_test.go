package registry_test

import (
	"context"
	"testing"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
	"github.com/parley-relay/parley/registry"
	"github.com/parley-relay/parley/store"
)

// connectAsUser returns the client of a device that an owner has let sign in as them.
func connectAsUser(w *World, owner *Owner) *client.Client {
	t, device := w.T, client.New(w.URL, "")
	pairing := Must(device.Pair(t.Context(), api.PairingRequest{Scope: api.OwnerScope}))(t)
	Must(owner.ApprovePairing(t.Context(), api.PairingDecision{UserCode: pairing.UserCode, Manage: true}))(t)
	token := Must(device.Token(t.Context(), api.TokenRequest{GrantType: api.DeviceGrant, DeviceCode: pairing.DeviceCode}))(t)
	return client.New(w.URL, token.AccessToken)
}

// scopeRecorder notes the scope of each update.
type scopeRecorder struct {
	store.Store
	scopes []store.Scope
}

func (s *scopeRecorder) Update(ctx context.Context, scope store.Scope, fn func(store.Tx) error) error {
	s.scopes = append(s.scopes, scope)
	return s.Store.Update(ctx, scope, fn)
}

func TestSigningInIsNoChangeOfAuthority(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		ctx, ada := t.Context(), w.NewOwner("ada")
		config, recorder := w.Server.Registry.Config, &scopeRecorder{Store: w.DB}
		config.DB = recorder
		reg := registry.New(config)

		Refused(t, Err(reg.LogIn(ctx, api.LoginRequest{Email: ada.Email, Password: "a guess"})), api.Unauthorized)
		session := Must(reg.LogIn(ctx, api.LoginRequest{Email: ada.Email, Password: Password}))(t)
		elsewhere := client.New(w.SecondNode().URL, session.Token)
		Must(elsewhere.Me(ctx))(t)
		Must(reg.OpenConsole(ctx, session.Token))(t)

		Equal(t, recorder.scopes, []store.Scope{store.SigningIn, store.SigningIn})
		Refused(t, Err(elsewhere.Me(ctx)), api.Unauthorized)
	})
}
