// Package auth owns the relay's secrets: bearer tokens, passwords, the master key, and
// the signing keys that are sealed under it. Who may do what is decided elsewhere.
package auth

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
)

// The prefixes of secrets. ChakraMCP's SDKs insist on KeyPrefix for an API key.
const (
	KeyPrefix    = "ck_"
	LoginPrefix  = "pt_"
	InvitePrefix = "pi_"
)

// NewSecret returns 256 random bits in hex, after the prefix.
func NewSecret(prefix string) string { return prefix + hex.EncodeToString(Random(32)) }

// Random returns n random bytes.
func Random(n int) []byte {
	b := make([]byte, n)
	rand.Read(b)
	return b
}

// Hash is the form in which a secret is stored. A secret is random, so it needs no salt.
func Hash(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}
