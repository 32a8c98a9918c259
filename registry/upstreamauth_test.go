package registry_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/parley-relay/parley/api"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
	"github.com/parley-relay/parley/internal/testing/storetest"
)

func TestAGatewayTokenIsNeverLostInSilence(t *testing.T) {
	t.Parallel()
	w := New(t, storetest.Bolt)
	first, second := NewGateway(t, Card03, (*RPC).Echo), NewGateway(t, Card03, (*RPC).Echo)
	withToken := api.AgentEdit{CardURL: &first.URL, UpstreamAuth: &api.UpstreamAuth{Bearer: "a-secret"}}
	ctx, home := t.Context(), w.Admin.NewAgent("home", withToken)
	warningsOf := func(edit api.AgentEdit) string {
		return strings.Join(Must(w.Admin.UpdateAgent(ctx, home.ID, edit))(t).Warnings, " ")
	}

	for _, blank := range []string{`{"bearer":""}`, `{"bearer":" "}`, `{"header":"","value":""}`, `{"header":"Authorization","value":"Bearer "}`} {
		Equal(t, w.HTTP(w.Admin.Key, "PATCH /v1/agents/"+home.ID, `{"upstream_auth":`+blank+`}`).Status, http.StatusBadRequest)
	}
	Equal(t, Must(w.Admin.Agent(ctx, home.ID))(t).Gateway.HasUpstreamAuth, true)

	for _, erasing := range []api.AgentEdit{{UpstreamAuth: &api.UpstreamAuth{}}, {CardURL: &second.URL}, {CardURL: new("")}} {
		Contains(t, warningsOf(erasing), "erased")
		Equal(t, warningsOf(withToken), "")
	}

	friend := w.NewAgent("bob")
	friend.Befriend(home)
	home.Offer("work", api.CapabilityEdit{})
	Must(w.Admin.CreateGrant(ctx, api.GrantRequest{Granter: home.ID, Grantee: friend.ID, Capability: "work", UpstreamAuth: withToken.UpstreamAuth}))(t)
	Contains(t, warningsOf(api.AgentEdit{CardURL: &second.URL, UpstreamAuth: withToken.UpstreamAuth}), "no longer send it")
}
