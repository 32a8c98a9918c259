package proofcli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
	"github.com/parley-relay/parley/internal/cli/kit"
	"github.com/parley-relay/parley/internal/format/signed"
	"github.com/parley-relay/parley/internal/proof/envelope"
)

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
		return "", kit.BadArgument("say which of your agents is meant, such as %s or %s", matches[0].Ref(), matches[1].Ref())
	case ref == "":
		return "", kit.BadArgument("you have no agent; run `parley agents create` first")
	}
	return "", kit.BadArgument("you have no agent %.80q; `parley agents list` shows yours", ref)
}

// SignerFlags choose the key that signs.
type SignerFlags struct{ Agent, KeyPath string }

func (f *SignerFlags) addKey(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.KeyPath, "key", "", "sign with the key in this file (PARLEY_IDENTITY_KEY); by default, the one that was saved for the agent")
}

func (f *SignerFlags) add(cmd *cobra.Command, agentFlag string) *cobra.Command {
	cmd.Flags().StringVar(&f.Agent, agentFlag, "", "your agent; implied by an agent key, or if you have only one")
	f.addKey(cmd)
	return cmd
}

func (f *SignerFlags) path() string { return cmp.Or(f.KeyPath, os.Getenv("PARLEY_IDENTITY_KEY")) }

// Signer asks the relay only for what the key's file does not say.
func (f *SignerFlags) Signer(ctx context.Context, c *client.Client) (s envelope.Signer, err error) {
	if f.path() != "" {
		s, err = ReadKey(f.path())
		if err != nil || s.TokenID != "" {
			return s, err
		}
		id, err := c.FindIdentity(ctx, signed.DID(signed.Public(s.Key)))
		s.TokenID = id.TokenID
		return s, err
	}
	agentID, err := ownAgentID(ctx, c, f.Agent)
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
	path, err := SavedKeyPath(public)
	if err != nil {
		return s, err
	}
	s, err = ReadKey(path)
	if errors.Is(err, fs.ErrNotExist) {
		return s, fmt.Errorf("the private key of %s is not at %s; copy it there, or name its file with --key", id.Agent, path)
	}
	s.TokenID = id.TokenID // one key may have a token id on each of several relays
	return s, err
}

// address returns the signer, and the token id or slot that a name stands for. A key's file
// and a token id together need no relay.
func (f *SignerFlags) address(ctx context.Context, c *client.Client, to string) (envelope.Signer, string, error) {
	s, err := f.Signer(ctx, c)
	literal := envelope.IsTokenID(to)
	if err != nil || strings.EqualFold(to, envelope.Anyone) || (literal && f.path() != "") {
		return s, strings.ToLower(to), err
	}
	if _, err := c.Agent(ctx, to); literal && api.CodeOf(err) == api.NotFound {
		return s, strings.ToLower(to), nil
	}
	id, err := findIdentity(ctx, c, to)
	return s, id.TokenID, err
}

// SignFlags are the flags that sign a call.
type SignFlags struct {
	SignerFlags
	wanted bool
}

// Add adds the flags to a command.
func (f *SignFlags) Add(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.wanted, "sign", false, "sign the input with the calling agent's own key, as an envelope")
	f.addKey(cmd)
}

// Sign puts an envelope beside a call's input, if that was asked for.
func (f *SignFlags) Sign(ctx context.Context, c *client.Client, req *api.InvokeRequest) error {
	if !f.wanted && f.KeyPath == "" {
		return nil
	}
	target := req.Agent
	f.Agent = req.From
	if req.GrantID != "" {
		grant, err := c.Grant(ctx, req.GrantID)
		if err != nil {
			return err
		}
		target, f.Agent = grant.Granter.ID, cmp.Or(req.From, grant.Grantee.ID)
	}
	if target == "" {
		return kit.BadArgument("--sign has to know the receiver; give AGENT CAPABILITY, or --grant ID")
	}
	s, err := f.Signer(ctx, c)
	if err != nil {
		return err
	}
	if f.path() != "" && s.DelegateID == "" { // the file may hold the token id of another relay, or a retired one
		if id, err := c.FindIdentity(ctx, signed.DID(signed.Public(s.Key))); err == nil {
			s.TokenID = id.TokenID
		}
	}
	receiver, err := c.Identity(ctx, target)
	if err != nil {
		return err
	}
	if req.Input == nil {
		req.Input = json.RawMessage("{}")
	}
	e, err := s.Seal(envelope.Envelope{To: &envelope.Party{TokenID: receiver.TokenID}, Task: envelope.Task{Type: envelope.TaskRequest, Payload: req.Input}}, time.Now())
	if err != nil {
		return kit.BadArgument("the input cannot be signed: %w", err)
	}
	req.Envelope = e.Detached()
	return nil
}
