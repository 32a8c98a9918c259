package chapter

import (
	"cmp"
	"context"
	"slices"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/chapter/protocol"
	"github.com/parley-relay/parley/internal/domain/auth"
	"github.com/parley-relay/parley/internal/format/signed"
	"github.com/parley-relay/parley/store"
)

const keptRotations = 64 // nonces of one member, which cannot be used again

// Rotate replaces a member's key. The new key is unproven until it signs a request, or
// anyone could claim another's key, and with it their relay agent.
func (c *Chapter) Rotate(ctx context.Context, r protocol.Rotation) (protocol.Rotated, error) {
	if r.Kind != "rotation" || r.Scheme != protocol.SchemeV02 {
		return protocol.Rotated{}, api.Errorf(api.InvalidRequest, `kind must be "rotation", and scheme "ed25519"`)
	}
	// The signature is checked outside the update, which a forgery must not hold up.
	signer, err := read(ctx, c, Caller{}, func(v *view) (Caller, error) {
		m, found := store.ChapterMembersByAgentID.One(v, r.AgentID)
		if !found || m.Origin == protocol.OpenClaw {
			return Caller{}, api.Errorf(api.InvalidRequest, "only a member whose origin is sovereign can rotate its key")
		}
		return Caller{member: m.ID, did: m.DID}, c.checkRotation(v, m, r)
	})
	if err != nil {
		return protocol.Rotated{}, err
	}
	return write(ctx, c, signer, func(e *edit) (protocol.Rotated, error) {
		nonce := auth.Hash(r.Nonce)[:32]
		if slices.Contains(e.me.Rotations, nonce) {
			return protocol.Rotated{}, protocol.NonceReplay.Err()
		}
		key, _ := protocol.ParseKey(r.NewKey)
		// No allowance is drawn: it stores nothing new, and a leaked key must always be replaceable.
		e.me.DID, e.me.Proven, e.me.Rotations = signed.DID(key), false, lastFew(e.me.Rotations, nonce, keptRotations)
		e.save(e.me)
		return protocol.Rotated{AgentID: r.AgentID, Rotated: true, NewKey: r.NewKey}, nil
	})
}

func (c *Chapter) checkRotation(v *view, m store.ChapterMember, r protocol.Rotation) error {
	old, err := signed.ParseDID(m.DID)
	err = cmp.Or(err, protocol.CheckTimestamp(r.Seconds(), v.Now))
	if err != nil {
		return err
	}
	switch key, isKey := protocol.ParseKey(r.NewKey); {
	case !protocol.IsNonce(r.Nonce):
		return protocol.MissingNonce.Err()
	case r.ChapterID != c.ID || !protocol.Verify(old, r.Message(), r.Signature):
		return protocol.InvalidSignature.Err()
	case !isKey || key.Equal(old):
		return protocol.InvalidDIDKey.Err()
	}
	return nil
}
