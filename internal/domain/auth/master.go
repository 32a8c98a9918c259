package auth

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"strings"
)

// ErrWrongMasterKey means that data was sealed under another master key.
var ErrWrongMasterKey = errors.New("the master key is not the one that this data was made with")

// MasterKey encrypts the secrets that the relay must be able to read back.
type MasterKey struct {
	aead     cipher.AEAD
	deriving []byte
}

// GenerateMasterKey returns a new key as text.
func GenerateMasterKey() string { return base64.StdEncoding.EncodeToString(Random(32)) }

// ParseMasterKey reads 32 bytes in base64.
func ParseMasterKey(text string) (*MasterKey, error) {
	root, err := base64.StdEncoding.DecodeString(strings.TrimSpace(text))
	if err != nil || len(root) != 32 {
		return nil, errors.New("a master key is 32 bytes in base64, as `openssl rand -base64 32` prints")
	}
	block, err := aes.NewCipher(mac(root, "seal"))
	if err != nil {
		return nil, err
	}
	aead, err := cipher.NewGCMWithRandomNonce(block)
	return &MasterKey{aead, mac(root, "derive")}, err
}

// Seal encrypts a secret, bound to the record that owns it.
func (k *MasterKey) Seal(secret []byte, owner string) []byte {
	return k.aead.Seal(nil, nil, secret, []byte(owner))
}

// Open reverses Seal.
func (k *MasterKey) Open(sealed []byte, owner string) ([]byte, error) {
	secret, err := k.aead.Open(nil, nil, sealed, []byte(owner))
	if err != nil {
		return nil, ErrWrongMasterKey
	}
	return secret, nil
}

// Derive returns a secret for the label that is the same on every node.
func (k *MasterKey) Derive(label string) []byte { return mac(k.deriving, label) }

func mac(key []byte, label string) []byte {
	h := hmac.New(sha256.New, key)
	h.Write([]byte(label))
	return h.Sum(nil)
}
