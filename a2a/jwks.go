package a2a

import (
	"crypto/ed25519"
	"encoding/json"
	"errors"
	"time"

	"github.com/lestrrat-go/jwx/v2/jwa"
	"github.com/lestrrat-go/jwx/v2/jwk"
)

// This is the only file that uses jwx, whose v2 is no longer maintained.

// JWKSPath is where a relay publishes its keys, and JWKSMaxAge how long they may be cached.
const (
	JWKSPath   = "/.well-known/jwks.json"
	JWKSMaxAge = 5 * time.Minute
)

// PublicKey is one entry of a JWKS.
type PublicKey struct {
	ID  string
	Key ed25519.PublicKey
}

// MarshalJWKS returns the keys as a JWKS, in the order given.
func MarshalJWKS(keys []PublicKey) ([]byte, error) {
	set := jwk.NewSet()
	for _, public := range keys {
		key, err := jwk.FromRaw(public.Key)
		if err != nil {
			return nil, err
		}
		if err := errors.Join(
			key.Set(jwk.KeyIDKey, public.ID),
			key.Set(jwk.KeyUsageKey, jwk.ForSignature),
			key.Set(jwk.AlgorithmKey, jwa.EdDSA),
			set.AddKey(key),
		); err != nil {
			return nil, err
		}
	}
	return json.Marshal(set)
}

// ParseJWKS returns the Ed25519 keys of a JWKS, by id.
func ParseJWKS(data []byte) (map[string]ed25519.PublicKey, error) {
	set, err := jwk.Parse(data, jwk.WithIgnoreParseError(true))
	if err != nil {
		return nil, err
	}
	keys := map[string]ed25519.PublicKey{}
	for i := range set.Len() {
		var public ed25519.PublicKey
		if key, _ := set.Key(i); key.Raw(&public) == nil && len(public) == ed25519.PublicKeySize {
			keys[key.KeyID()] = public
		}
	}
	return keys, nil
}
