package cli

import (
	"bytes"
	"cmp"
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
	"github.com/parley-relay/parley/internal/envelope"
	"github.com/parley-relay/parley/internal/server"
	"github.com/parley-relay/parley/internal/signed"
	"github.com/parley-relay/parley/internal/wire"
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

// besideConfig returns a path in the folder of the saved logins.
func besideConfig(elems ...string) (string, error) {
	c, err := loadConfig()
	if err != nil {
		return "", err
	}
	if c.path == "" || c.path == os.DevNull {
		return "", errors.New("there is no folder to keep keys and checkpoints in; set PARLEY_CONFIG to a file")
	}
	return filepath.Join(filepath.Dir(c.path), filepath.Join(elems...)), nil
}

func savedKeyPath(key ed25519.PublicKey) (string, error) {
	return besideConfig("identities", strings.TrimPrefix(signed.DID(key), "did:key:")+".json")
}

// savePrivately writes JSON that only this user can read.
func savePrivately(path string, value any) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return server.WriteFile(path, func(f *os.File) error { return wire.Write(f, value) })
}

func newSigner() envelope.Signer {
	_, key, _ := ed25519.GenerateKey(nil) // the default source of randomness cannot fail
	return envelope.Signer{Key: key}
}

func saveKey(path string, s envelope.Signer) error {
	public := signed.Public(s.Key)
	return savePrivately(path, keyFile{
		DID: signed.DID(public), PEM: signed.PEM(s.Key), Public: public, CreatedAt: time.Now().UTC().Format(time.RFC3339),
		TokenID: s.TokenID, DelegateID: s.DelegateID,
	})
}

// registerKey saves a key before the relay hears of it, so that none is registered and then
// lost. If the relay refuses it, a file that this made goes again.
func registerKey(path string, s envelope.Signer, register func() (tokenID string, err error)) (err error) {
	there, err := readKey(path)
	isNew := errors.Is(err, fs.ErrNotExist)
	if !isNew && !s.Key.Equal(there.Key) {
		return badArgument("%s already exists; choose another name", path)
	}
	if isNew {
		if err := saveKey(path, s); err != nil {
			return err
		}
	}
	if s.TokenID, err = register(); err == nil {
		say("The private key is in %s. It is nowhere else, so keep a copy.", path)
		return saveKey(path, s)
	}
	if code := api.CodeOf(err); isNew && code != "" && code != api.Unavailable {
		return errors.Join(err, os.Remove(path))
	}
	return err
}

// readKey reads a key file of Parley's or of NEAR's, or a bare key.
func readKey(path string) (s envelope.Signer, err error) {
	data, err := textArgument("the key", "@"+path)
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
		return envelope.Signer{}, badArgument("the key in %s cannot be used: %w", path, err)
	}
	s.TokenID, s.DelegateID = file.TokenID, file.DelegateID
	return s, nil
}

// ownAgentID resolves one of the credential's agents. With no name, there must be only one.
func ownAgentID(ctx context.Context, c *client.Client, ref string) (string, error) {
	own, err := c.Agents(ctx, api.Page{})
	if err != nil {
		return "", err
	}
	matches := slices.DeleteFunc(own.Items, func(agent api.Agent) bool {
		return !slices.Contains([]string{"", agent.ID, agent.Slug, agent.Ref()}, strings.ToLower(ref))
	})
	switch {
	case len(matches) == 1:
		return matches[0].ID, nil
	case len(matches) > 1:
		return "", badArgument("say which of your agents is meant, such as %s or %s", matches[0].Ref(), matches[1].Ref())
	case ref == "":
		return "", badArgument("you have no agent; run `parley agents create` first")
	}
	return "", badArgument("you have no agent %.80q; `parley agents list` shows yours", ref)
}

// signerFlags choose the key that signs.
type signerFlags struct{ agent, keyPath string }

func (f *signerFlags) addKey(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.keyPath, "key", "", "sign with the key in this file (PARLEY_IDENTITY_KEY); by default, the one that was saved for the agent")
}

func (f *signerFlags) add(cmd *cobra.Command, agentFlag string) *cobra.Command {
	cmd.Flags().StringVar(&f.agent, agentFlag, "", "your agent; implied by an agent key, or if you have only one")
	f.addKey(cmd)
	return cmd
}

func (f *signerFlags) path() string { return cmp.Or(f.keyPath, os.Getenv("PARLEY_IDENTITY_KEY")) }

// signer asks the relay only for what the key's file does not say.
func (f *signerFlags) signer(ctx context.Context, c *client.Client) (s envelope.Signer, err error) {
	if f.path() != "" {
		if s, err = readKey(f.path()); err != nil || s.TokenID != "" {
			return s, err
		}
		id, err := c.FindIdentity(ctx, signed.DID(signed.Public(s.Key)))
		s.TokenID = id.TokenID
		return s, err
	}
	agentID, err := ownAgentID(ctx, c, f.agent)
	if err != nil {
		return s, err
	}
	id, err := c.Identity(ctx, agentID)
	if err != nil {
		return s, err
	}
	return savedSigner(id)
}

func savedSigner(id api.Identity) (s envelope.Signer, err error) {
	public, err := signed.ParseDID(id.DID)
	if err != nil {
		return s, err
	}
	path, err := savedKeyPath(public)
	if err != nil {
		return s, err
	}
	if s, err = readKey(path); errors.Is(err, fs.ErrNotExist) {
		return s, fmt.Errorf("the private key of %s is not at %s; copy it there, or name its file with --key", id.Agent, path)
	}
	s.TokenID = id.TokenID // one key may have a token id on each of several relays
	return s, err
}
