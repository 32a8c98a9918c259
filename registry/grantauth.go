package registry

import (
	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/store"
)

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
