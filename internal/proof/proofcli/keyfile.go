package proofcli

import (
	"bytes"
	"cmp"
	"crypto/ed25519"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/cli/kit"
	"github.com/parley-relay/parley/internal/format/safefile"
	"github.com/parley-relay/parley/internal/format/signed"
	"github.com/parley-relay/parley/internal/format/wire"
	"github.com/parley-relay/parley/internal/proof/envelope"
)

// keyFile is a private key on disk. With a token id, it can sign with no relay.
type keyFile struct {
	DID        string `json:"did_key"`
	PEM        string `json:"private_key_pem"`
	Public     []byte `json:"public_key_b64"`
	CreatedAt  any    `json:"created_at"` // a chapter's own client writes a number
	TokenID    string `json:"token_id,omitempty"`
	DelegateID string `json:"delegate_id,omitempty"`
	NEAR       string `json:"private_key,omitempty"` // only read, from NEAR's credentials
}

// BesideConfig returns a path in the folder of the saved logins.
func BesideConfig(elems ...string) (string, error) {
	c, err := kit.LoadConfig()
	if err != nil {
		return "", err
	}
	if c.Path == "" || c.Path == os.DevNull {
		return "", errors.New("there is no folder to keep keys and checkpoints in; set PARLEY_CONFIG to a file")
	}
	return filepath.Join(filepath.Dir(c.Path), filepath.Join(elems...)), nil
}

// SavedKeyPath returns where the private half of a key is kept.
func SavedKeyPath(key ed25519.PublicKey) (string, error) {
	return BesideConfig("identities", strings.TrimPrefix(signed.DID(key), "did:key:")+".json")
}

// SavePrivately writes JSON that only this user can read.
func SavePrivately(path string, value any) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return safefile.Write(path, func(f *os.File) error { return wire.Write(f, value) })
}

// NewSigner returns a signer with a new key.
func NewSigner() envelope.Signer {
	_, key, _ := ed25519.GenerateKey(nil) // the default source of randomness cannot fail
	return envelope.Signer{Key: key}
}

// SaveKey writes a private key to a file.
func SaveKey(path string, s envelope.Signer) error {
	public := signed.Public(s.Key)
	return SavePrivately(path, keyFile{
		DID: signed.DID(public), PEM: signed.PEM(s.Key), Public: public, CreatedAt: time.Now().UTC().Format(time.RFC3339),
		TokenID: s.TokenID, DelegateID: s.DelegateID,
	})
}

// RegisterKey saves a key before the relay hears of it, so that none is registered and then
// lost. If the relay refuses it, a file that this made goes again.
func RegisterKey(path string, s envelope.Signer, register func() (tokenID string, err error)) (err error) {
	var there keyFile
	data, err := os.ReadFile(path)
	isNew := errors.Is(err, fs.ErrNotExist)
	// The same key in another tool's format must not be rewritten either.
	if !isNew && (wire.Unmarshal(wire.FileText(data), &there) != nil || there.DID != signed.DID(signed.Public(s.Key))) {
		return kit.BadArgument("%s already exists; choose another name", path)
	}
	if isNew {
		if err := SaveKey(path, s); err != nil {
			return err
		}
	}
	s.TokenID, err = register()
	if err == nil {
		kit.Say("The private key is in %s. The relay has no copy, so keep one.", path)
		return SaveKey(path, s)
	}
	if code := api.CodeOf(err); isNew && code != "" && code != api.Unavailable {
		return errors.Join(err, os.Remove(path))
	}
	return err
}

// ReadKey reads a key file of Parley's or of NEAR's, or a bare key.
func ReadKey(path string) (s envelope.Signer, err error) {
	data, err := kit.TextArgument("the key", "@"+path)
	if err != nil {
		return s, err
	}
	file := keyFile{PEM: string(data)}
	if bytes.HasPrefix(bytes.TrimSpace(data), []byte("{")) {
		file.PEM = ""
		err = wire.Unmarshal(data, &file)
	}
	if err == nil {
		s.Key, err = signed.ParsePrivateKey(cmp.Or(file.PEM, file.NEAR))
	}
	if err == nil && file.DID != "" && file.DID != signed.DID(signed.Public(s.Key)) {
		err = errors.New("its did_key is not that of its private key")
	}
	if err != nil {
		return envelope.Signer{}, kit.BadArgument("the key in %s cannot be used: %w", path, err)
	}
	s.TokenID, s.DelegateID = file.TokenID, file.DelegateID
	return s, nil
}
