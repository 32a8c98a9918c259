package registry

import (
	"context"

	"github.com/parley-relay/parley/a2a"
	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/domain/auth"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/store"
)

var signingKeyRotated = store.NewAction("signing_key.rotate")

// JWKS returns the public keys that calls, checkpoints and receipts are checked against.
func (reg *Registry) JWKS(ctx context.Context) ([]byte, error) {
	return reg.Read(ctx, txn.Nobody, func(v *txn.Viewer) ([]byte, error) {
		var keys []a2a.PublicKey
		for _, purpose := range auth.Purposes {
			for _, key := range auth.Published(v, purpose, v.Now) {
				keys = append(keys, a2a.PublicKey{ID: key.ID, Key: key.Public})
			}
		}
		return a2a.MarshalJWKS(keys)
	})
}

// RotateSigningKey replaces the relay's keys, and returns the published ones that sign calls, newest first.
func (reg *Registry) RotateSigningKey(ctx context.Context, actor txn.Actor, req api.RotateRequest) ([]api.SigningKey, error) {
	return reg.Manage(ctx, actor, func(e *txn.Editor) (keys []api.SigningKey, err error) {
		if err := e.RequireAdmin(); err != nil {
			return nil, err
		}
		added := reg.Keyring.Rotate(e.Tx, e.Now, req.Now)
		e.LogInAccount(signingKeyRotated, store.Users.Ref(e, actor.UserID).AccountID, added.ID, "rotated the signing keys")
		for _, key := range auth.Published(e, auth.SignsCalls, e.Now) {
			keys = append(keys, api.SigningKey{ID: key.ID, SignsFrom: api.OrNil(key.SignsFrom), ExpiresAt: api.OrNil(key.ExpiresAt)})
		}
		return keys, nil
	})
}
