package registry

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/parley-relay/parley/a2a"
	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/store"
)

// The relay or net/http sets these, so a secret cannot go in them.
var reservedHeaders = []string{"Host", "Accept", "Connection", "Content-Length", "Content-Type", "Transfer-Encoding", a2a.TokenHeader}

// headerOf returns "" for an empty secret. Secrets are often read from files that end in a newline.
func headerOf(secret api.UpstreamAuth) (name, value string) {
	if secret.Bearer != "" {
		return "Authorization", "Bearer " + strings.TrimSpace(secret.Bearer)
	}
	return http.CanonicalHeaderKey(secret.Header), strings.TrimSpace(secret.Value)
}

func checkUpstreamAuth(secret *api.UpstreamAuth) error {
	if api.OrZero(secret) == (api.UpstreamAuth{}) {
		return nil
	}
	name, value := headerOf(*secret)
	switch {
	case (secret.Bearer != "" && secret.Header+secret.Value != "") || strings.TrimSpace(secret.Bearer+secret.Value) == "":
		return api.Errorf(api.InvalidRequest, "upstream_auth takes either bearer, or header and value, and the secret cannot be blank")
	case strings.EqualFold(value, "Bearer"):
		return api.Errorf(api.InvalidRequest, "the secret in upstream_auth is only the word Bearer, with no token after it")
	case !httpguts.ValidHeaderFieldName(name) || slices.Contains(reservedHeaders, name):
		return api.Errorf(api.InvalidRequest, "upstream_auth cannot use the header %.80q", name)
	case !httpguts.ValidHeaderFieldValue(value) || len(value) > 8192:
		return api.Errorf(api.InvalidRequest, "the secret in upstream_auth must be one line of up to 8,192 bytes")
	}
	return nil
}

// sealAuth stores a secret, pinned to the gateway's present origin, or erases it.
func sealAuth(e *txn.Editor, g *store.Gateway, ownerID string, secret api.UpstreamAuth) {
	g.SealedAuth, g.AuthOrigin = nil, ""
	if name, value := headerOf(secret); name != "" {
		g.SealedAuth, g.AuthOrigin = e.Kernel.Master.Seal([]byte(name+":"+value), ownerID), originOf(g)
	}
}

const erasedByMove = "The endpoint moved to another origin, so the stored upstream_auth was erased."

// lostSecrets says which stored secrets an edit has put out of use. The agent is as edited,
// and before is its earlier gateway.
func lostSecrets(e *txn.Editor, before *store.Gateway, agent store.Agent, edit api.AgentEdit) ([]string, error) {
	if before == nil {
		return nil, nil
	}
	var warnings []string
	after := api.OrZero(agent.Gateway)
	if before.SealedAuth != nil && after.SealedAuth == nil {
		switch {
		case edit.UpstreamAuth != nil:
			warnings = append(warnings, "The gateway's stored token is erased.")
		case edit.KeepUpstreamAuth:
			return nil, api.Errorf(api.InvalidRequest, "the stored token is for %s, and the agent would no longer be called there", before.AuthOrigin).
				WithHint("edit the agent, and either give a token again or choose to erase it")
		case agent.Gateway == nil:
			warnings = append(warnings, "It is a pull agent now, so the stored upstream_auth was erased.")
		default:
			warnings = append(warnings, erasedByMove)
		}
	}
	if originOf(before) == originOf(&after) {
		return warnings, nil
	}
	for _, grant := range store.GrantsByGranter.All(e, agent.ID) {
		secret := store.GrantSecrets.Ref(e, grant.ID)
		if grant.Status(e.Now) == api.GrantStatusActive && secret.Origin == originOf(before) {
			return append(warnings, "Grants with a token of their own for "+secret.Origin+" no longer send it."), nil
		}
	}
	return warnings, nil
}

// movesSecret reports whether the gateway's secret was set for another origin than its present one.
func movesSecret(g *store.Gateway) bool { return g.SealedAuth != nil && g.AuthOrigin != originOf(g) }

func originOf(g *store.Gateway) string {
	endpoint, err := url.Parse(endpointOf(g))
	if err != nil {
		return ""
	}
	return a2a.Origin(endpoint)
}

// UpstreamAuth returns the header that carries a push agent's secret, or "" if it has none.
func (reg *Registry) UpstreamAuth(agent store.Agent) (name, value string, err error) {
	if agent.Gateway.SealedAuth == nil {
		return "", "", nil
	}
	return reg.openAuth(agent.Gateway.SealedAuth, agent.ID)
}

func (reg *Registry) openAuth(sealed []byte, ownerID string) (name, value string, err error) {
	header, err := reg.Master.Open(sealed, ownerID)
	name, value, _ = strings.Cut(string(header), ":")
	return name, value, err
}

// SetGrantAuth gives the calls under a grant a secret of their own for the granter's
// gateway, which can then tell its partners apart. An empty secret sets none.
func SetGrantAuth(e *txn.Editor, granter store.Agent, grantID string, secret *api.UpstreamAuth) error {
	if err := checkUpstreamAuth(secret); err != nil || api.OrZero(secret) == (api.UpstreamAuth{}) {
		return err
	}
	if granter.Gateway == nil {
		return api.Errorf(api.InvalidRequest, "upstream_auth is for grants from push agents, and %s is a pull agent", granter.Ref())
	}
	pinned := *granter.Gateway
	sealAuth(e, &pinned, grantID, *secret)
	store.GrantSecrets.Put(e.Tx, store.GrantSecret{GrantID: grantID, Sealed: pinned.SealedAuth, Origin: pinned.AuthOrigin})
	return nil
}

// CallAuth is [Registry.UpstreamAuth] for a call under a grant. The grant's own secret
// takes the agent's place, but goes only to the origin that it was set for.
func (reg *Registry) CallAuth(agent store.Agent, own store.GrantSecret) (name, value string, err error) {
	if own.Sealed == nil || own.Origin != originOf(agent.Gateway) {
		return reg.UpstreamAuth(agent)
	}
	return reg.openAuth(own.Sealed, own.GrantID)
}
