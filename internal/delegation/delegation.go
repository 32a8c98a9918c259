// Package delegation owns what an agent may commit its owner to: signed manifests, contracts
// between two agents, and their record of kept commitments. The call path asks it only [Rule].
package delegation

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/parley-relay/parley/internal/domain/auth"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/internal/format/signed"
	"github.com/parley-relay/parley/internal/format/wire"
	"github.com/parley-relay/parley/registry"
)

// Manifests, contracts and reputation entries are signed by the relay, for the owner whose
// credential asked. Each is signed under its own type, so one cannot pass for another.

// seal returns the signature and the hash of a document.
func (d *Delegation) seal(v *txn.Viewer, documentType string, document any) (sig, hash string, err error) {
	message, err := signed.Message(documentType, wire.MustMarshal(document), "sig")
	if err != nil {
		return "", "", err
	}
	key, err := d.reg.Keyring.Signer(v, auth.SignsManifests, v.Now)
	if err != nil {
		return "", "", err
	}
	return signed.Sign(key.Private, message), hashOf(message), nil
}

func hashOf(message []byte) string {
	sum := sha256.Sum256(message)
	return hex.EncodeToString(sum[:])
}

// VerifyDocument checks a manifest, a contract or a reputation entry against a relay's
// public keys, offline. It cannot know whether a later version has replaced it.
func VerifyDocument(document json.RawMessage, keys map[string]ed25519.PublicKey) (documentType, hash string, err error) {
	var head struct {
		Type string `json:"type"`
		Sig  string `json:"sig"`
	}
	if err := wire.Unmarshal(document, &head); err != nil {
		return "", "", err
	}
	if head.Sig == "" {
		return "", "", errors.New("it has no sig; a contract gets one when both principals have approved")
	}
	message, err := signed.Message(head.Type, document, "sig")
	if err != nil {
		return "", "", err
	}
	for id, key := range keys {
		if auth.PurposeOf(id) == auth.SignsManifests && signed.Verify(key, message, head.Sig) == nil {
			return head.Type, hashOf(message), nil
		}
	}
	return "", "", fmt.Errorf("%w: the document was changed, or comes from another relay", signed.ErrBadSignature)
}

// Delegation manages the manifests and contracts of one relay.
type Delegation struct{ reg *registry.Registry }

// New returns a Delegation.
func New(reg *registry.Registry) *Delegation { return &Delegation{reg} }
