package signed

import (
	"bytes"
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mr-tron/base58"
)

const (
	didPrefix  = "did:key:z"
	nearPrefix = "ed25519:"
	maxKeyText = 128 // decoding base58 takes quadratic time
)

var ed25519Multicodec = []byte{0xed, 0x01}

// Public returns the public half of a key.
func Public(key ed25519.PrivateKey) ed25519.PublicKey { return key.Public().(ed25519.PublicKey) }

// DID returns a key as a did:key.
func DID(key ed25519.PublicKey) string {
	return didPrefix + base58.Encode(slices.Concat(ed25519Multicodec, key))
}

// ParseDID is the inverse of [DID].
func ParseDID(did string) (ed25519.PublicKey, error) {
	key, isEd25519 := bytes.CutPrefix(decodeBase58(did, didPrefix), ed25519Multicodec)
	if !isEd25519 || len(key) != ed25519.PublicKeySize {
		return nil, fmt.Errorf("%.80q is not the did:key of an Ed25519 key, which begins did:key:z6Mk", did)
	}
	return key, nil
}

// decodeBase58 returns nil unless text is the prefix and then base58.
func decodeBase58(text, prefix string) []byte {
	encoded, prefixed := strings.CutPrefix(text, prefix)
	if !prefixed || len(encoded) > maxKeyText {
		return nil
	}
	decoded, _ := base58.Decode(encoded)
	return decoded
}

// PEM returns a private key as PKCS #8.
func PEM(key ed25519.PrivateKey) string {
	der, _ := x509.MarshalPKCS8PrivateKey(key) // which fails only for an unknown type of key
	return string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}))
}

// NEARText returns a private key as NEAR's tools, and so IdentyClaw's, write it.
func NEARText(key ed25519.PrivateKey) string { return nearPrefix + base58.Encode(key) }

// ParsePrivateKey reads what [PEM] or [NEARText] wrote. Its errors never quote the text.
func ParsePrivateKey(text string) (ed25519.PrivateKey, error) {
	text = strings.TrimSpace(text)
	if raw := decodeBase58(text, nearPrefix); len(raw) == ed25519.PrivateKeySize {
		if key := ed25519.NewKeyFromSeed(raw[:ed25519.SeedSize]); bytes.Equal(key, raw) {
			return key, nil
		}
	}
	if block, _ := pem.Decode([]byte(text)); block != nil {
		parsed, _ := x509.ParsePKCS8PrivateKey(block.Bytes)
		if key, isEd25519 := parsed.(ed25519.PrivateKey); isEd25519 {
			return key, nil
		}
	}
	return nil, errors.New(`it holds no Ed25519 private key, as unencrypted PKCS #8 PEM or as "ed25519:" and base58`)
}
