package auth

import (
	"context"
	"crypto/ed25519"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/parley-relay/parley/a2a"
	"github.com/parley-relay/parley/store"
)

// The purposes of signing keys.
const (
	SignsCalls       = "call"       // the JWTs sent to gateways
	SignsCheckpoints = "checkpoint" // the heads of the audit log
	SignsReceipts    = "receipt"    // receipts, and exports of the audit log
	SignsManifests   = "manifest"   // manifests, contracts and their reputation logs
)

// Purposes lists every purpose, in the order of the JWKS. Keys that do not sign calls sign
// proofs, which must verify for ever, so they never leave it.
var Purposes = []string{SignsCalls, SignsCheckpoints, SignsReceipts, SignsManifests}

// PurposeOf reads a key's purpose from its id, so that a JWKS alone tells it. The id of a
// key that does not sign calls begins with its purpose and a colon.
func PurposeOf(keyID string) string {
	if purpose, _, named := strings.Cut(keyID, ":"); named {
		return purpose
	}
	return SignsCalls
}

// keyOverlap is how long a key stays in the JWKS after its last signature.
const keyOverlap = 24 * time.Hour

// Keyring holds the relay's signing keys.
type Keyring struct {
	master *MasterKey
	opened sync.Map // key id → ed25519.PrivateKey
}

// OpenKeyring makes a signing key for each purpose that has none, and fails with
// [ErrWrongMasterKey] if the store's keys were sealed under another.
func OpenKeyring(ctx context.Context, db store.Store, master *MasterKey, now time.Time) (*Keyring, error) {
	k := &Keyring{master: master}
	return k, db.Update(ctx, store.Authority, func(tx store.Tx) error {
		for _, purpose := range Purposes {
			if _, found := store.SigningKeysByPurpose.One(tx, purpose); !found {
				k.add(tx, purpose, time.Time{})
			} else if _, err := k.Signer(tx, purpose, now); err != nil {
				return err
			}
		}
		return nil
	})
}

func (k *Keyring) add(tx store.Tx, purpose string, signsFrom time.Time) store.SigningKey {
	id, seed := store.NewID(), Random(ed25519.SeedSize)
	if purpose != SignsCalls {
		id = purpose + ":" + id
	}
	key := store.SigningKey{
		ID: id, Purpose: purpose, SignsFrom: signsFrom,
		Public:     ed25519.NewKeyFromSeed(seed).Public().(ed25519.PublicKey),
		SealedSeed: k.master.Seal(seed, id),
	}
	store.SigningKeys.Put(tx, key)
	return key
}

// Signer returns the key that signs for a purpose at this time.
func (k *Keyring) Signer(r store.Reader, purpose string, now time.Time) (a2a.SigningKey, error) {
	for _, key := range Published(r, purpose, now) {
		if key.SignsFrom.After(now) {
			continue
		}
		private, opened := k.opened.Load(key.ID)
		if !opened {
			seed, err := k.master.Open(key.SealedSeed, key.ID)
			if err != nil {
				return a2a.SigningKey{}, err
			}
			private, _ = k.opened.LoadOrStore(key.ID, ed25519.NewKeyFromSeed(seed))
		}
		return a2a.SigningKey{ID: key.ID, Private: private.(ed25519.PrivateKey)}, nil
	}
	return a2a.SigningKey{}, errors.New("there is no signing key for " + purpose)
}

// Published returns the keys of a purpose that belong in the JWKS, newest first.
func Published(r store.Reader, purpose string, now time.Time) []store.SigningKey {
	keys := store.SigningKeysByPurpose.All(r, purpose)
	slices.Reverse(keys)
	return slices.DeleteFunc(keys, func(key store.SigningKey) bool { return store.Passed(key.ExpiresAt, now) })
}

// Rotate replaces the key of every purpose, and returns the one that signs calls. A new key
// is published at once but signs only when every cached JWKS has it, so no gateway fails a
// call. If the old keys have leaked, the new ones sign at once, and the old call key is withdrawn.
func (k *Keyring) Rotate(tx store.Tx, now time.Time, leaked bool) store.SigningKey {
	signsFrom, expiry := now.Add(a2a.JWKSMaxAge), now.Add(a2a.JWKSMaxAge+keyOverlap)
	if leaked {
		signsFrom, expiry = time.Time{}, now
	}
	for _, old := range Published(tx, SignsCalls, now) {
		if old.ExpiresAt.IsZero() || leaked {
			old.ExpiresAt = expiry
			store.SigningKeys.Put(tx, old)
		}
	}
	for _, purpose := range Purposes[1:] {
		k.add(tx, purpose, signsFrom)
	}
	return k.add(tx, SignsCalls, signsFrom)
}
