package proofcli

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
	"github.com/parley-relay/parley/internal/cli/kit"
	"github.com/parley-relay/parley/internal/format/signed"
	"github.com/parley-relay/parley/internal/proof/envelope"
	"github.com/parley-relay/parley/internal/proof/identity"
)

var (
	identityTable = kit.NewTable("agent,token id,did,active,slot,accepts unbound,contact", func(id api.Identity) []string {
		return []string{id.Agent, id.TokenID, id.DID, fmt.Sprint(id.Active), api.OrZero(id.Slot), fmt.Sprint(id.AcceptUnbound), api.OrZero(id.ContactURI)}
	})
	subagentsTable = kit.NewTable("id,subagent,status,tasks,expires", func(d api.Delegation) []string {
		return []string{d.ID, d.DelegateID, string(d.Status), strings.Join(d.TaskTypes, ","), kit.When(&d.ExpiresAt)}
	})
)

// asOwnAgent adapts a command's work to one of the credential's own agents.
func asOwnAgent[T any](ref *string, run func(ctx context.Context, c *client.Client, agentID string, args []string) (T, error)) func(context.Context, *client.Client, []string) (T, error) {
	return func(ctx context.Context, c *client.Client, args []string) (result T, _ error) {
		agentID, err := ownAgentID(ctx, c, *ref)
		if err != nil {
			return result, err
		}
		return run(ctx, c, agentID, args)
	}
}

// IdentityCommand returns `parley identity`.
func IdentityCommand(a *kit.App) *cobra.Command {
	var f SignerFlags
	var page api.Page
	cmd := kit.Group("identity", "Give an agent a key of its own, to sign tasks with",
		createIdentityCommand(a, &f.Agent), updateIdentityCommand(a, &f.Agent), exportIdentityCommand(a, &f), delegateCommand(a, &f),
		kit.One(a, kit.Doc("show [AGENT]", "Show an identity, by agent, token id or did:key", "parley identity show", "parley identity show kitchen/recipes"), identityTable,
			func(ctx context.Context, c *client.Client, args []string) (api.Identity, error) {
				return findIdentity(ctx, c, cmp.Or(args[0], f.Agent))
			}),
		kit.One(a, kit.Doc("retire", "End an agent's identity, and its subagents'", "parley identity retire --agent hermes"), identityTable,
			asOwnAgent(&f.Agent, func(ctx context.Context, c *client.Client, agentID string, _ []string) (api.Identity, error) {
				id, err := c.Identity(ctx, agentID)
				if err != nil {
					return id, err
				}
				id.Active = false
				return id, c.RetireIdentity(ctx, agentID)
			})),
		kit.Many(a, kit.Doc("delegations", "List an identity's subagents", "parley identity delegations"), subagentsTable, &page,
			asOwnAgent(&f.Agent, func(ctx context.Context, c *client.Client, agentID string, _ []string) (api.List[api.Delegation], error) {
				return c.Subagents(ctx, agentID, page)
			})),
		kit.One(a, kit.Doc("revoke SUBAGENT", "End a subagent's delegation, by name or id", "parley identity revoke researcher"), kit.Table[[]api.Delegation]{},
			asOwnAgent(&f.Agent, func(ctx context.Context, c *client.Client, agentID string, args []string) ([]api.Delegation, error) {
				return c.RevokeSubagent(ctx, agentID, args[0])
			})))
	cmd.PersistentFlags().StringVar(&f.Agent, "agent", "", "your agent; implied by an agent key, or if you have only one")
	return cmd
}

// findIdentity tries a name as an agent first, since a slug too can be twelve letters.
func findIdentity(ctx context.Context, c *client.Client, ref string) (id api.Identity, err error) {
	if ref == "" {
		ref, err = ownAgentID(ctx, c, "")
		if err != nil {
			return id, err
		}
	}
	id, err = c.Identity(ctx, ref)
	if api.CodeOf(err) == api.NotFound && (envelope.IsTokenID(ref) || strings.HasPrefix(ref, "did:")) {
		return c.FindIdentity(ctx, ref)
	}
	return id, err
}

func createIdentityCommand(a *kit.App, agent *string) *cobra.Command {
	var from, out string
	var replace bool
	cmd := kit.One(a, kit.Doc("create", "Make a key for an agent, and register its public half", "parley identity create --agent hermes",
		"parley identity create --key near-credentials.json").
		More("The private key stays on this machine, beside the saved logins. The relay gets the public\nkey and a signature that proves you hold it, and answers with a did:key and a token id."),
		identityTable, asOwnAgent(agent, func(ctx context.Context, c *client.Client, agentID string, _ []string) (id api.Identity, err error) {
			s := NewSigner()
			if from != "" {
				s, err = ReadKey(from)
			} else if id, _ = c.Identity(ctx, agentID); id.Active && !replace && out == "" {
				if _, missing := savedSigner(id); missing == nil {
					return id, nil
				}
			}
			if err == nil && out == "" {
				out, err = SavedKeyPath(signed.Public(s.Key))
			}
			if err != nil {
				return id, err
			}
			did := signed.DID(signed.Public(s.Key))
			err = RegisterKey(out, envelope.Signer{Key: s.Key}, func() (_ string, err error) {
				id, err = c.RegisterIdentity(ctx, agentID, api.IdentityRequest{DID: did, Proof: signed.Sign(s.Key, identity.Possession(agentID, did)), Replace: replace})
				return id.TokenID, err
			})
			return id, err
		}))
	cmd.Flags().StringVar(&from, "key", "", "register the key in this file (PEM, or NEAR's credentials), instead of a new one")
	cmd.Flags().StringVar(&out, "out", "", "save the private key here, instead of beside the saved logins")
	cmd.Flags().BoolVar(&replace, "replace", false, "retire the agent's present identity; the new one has a new token id")
	return cmd
}

func updateIdentityCommand(a *kit.App, agent *string) (cmd *cobra.Command) {
	var slot, contact string
	var unbound bool
	cmd = kit.One(a, kit.Doc("update", "Change how an agent receives envelopes", "parley identity update --slot ORCHESTRATOR"), identityTable,
		asOwnAgent(agent, func(ctx context.Context, c *client.Client, agentID string, _ []string) (api.Identity, error) {
			return c.UpdateIdentity(ctx, agentID, api.IdentityEdit{
				Slot: kit.IfSet(cmd, "slot", slot), AcceptUnbound: kit.IfSet(cmd, "accept-unbound", unbound), ContactURI: kit.IfSet(cmd, "contact-uri", contact),
			})
		}))
	cmd.Flags().StringVar(&slot, "slot", "", "a shared name of 12 letters that the agent also answers to")
	cmd.Flags().BoolVar(&unbound, "accept-unbound", false, "trust envelopes with no binding, though whoever carried one could have changed its task")
	cmd.Flags().StringVar(&contact, "contact-uri", "", "where to reach the agent, such as mailto:ada@example.com")
	return cmd
}

func exportIdentityCommand(a *kit.App, f *SignerFlags) *cobra.Command {
	cmd := a.Action(kit.Doc("export", "Print the settings of an IdentyClaw client, private key included", "parley identity export --agent hermes"),
		func(ctx context.Context, c *client.Client, _ []string) error {
			s, err := f.Signer(ctx, c)
			if err != nil {
				return err
			}
			return kit.PrintJSON(map[string]string{
				"baseUrl": c.URL() + identity.Path, "accountid": hex.EncodeToString(signed.Public(s.Key)), "nearPrivateKey": signed.NEARText(s.Key),
			})
		})
	f.addKey(cmd)
	return cmd
}

func delegateCommand(a *kit.App, f *SignerFlags) *cobra.Command {
	var req api.DelegationRequest
	var out, did string
	var life time.Duration
	cmd := kit.One(a, kit.Doc("delegate NAME", "Let a subagent sign tasks for an agent, for a time", "parley identity delegate researcher --out researcher.key --expires-in 2h",
		"parley identity delegate researcher --did did:key:z6Mk... --task-type TASK_RESULT"),
		subagentsTable, asOwnAgent(&f.Agent, func(ctx context.Context, c *client.Client, agentID string, args []string) (d api.Delegation, err error) {
			parent, err := f.Signer(ctx, c)
			if err != nil {
				return d, err
			}
			sub := NewSigner()
			public := signed.Public(sub.Key)
			if did != "" {
				public, err = signed.ParseDID(did)
				if err != nil {
					return d, kit.BadArgument("--did: %w", err)
				}
			}
			req.DelegateID, req.SignedAt, req.ExpiresIn = args[0], time.Now().Unix(), kit.WholeSeconds(life)
			req.PublicKey, sub.DelegateID = base64.RawURLEncoding.EncodeToString(public), args[0]
			req.Signature = signed.Sign(parent.Key, envelope.DelegationRecord(parent.TokenID, req.DelegateID, req.SignedAt, req.PublicKey))
			if did != "" {
				return c.Delegate(ctx, agentID, req)
			}
			err = RegisterKey(out, sub, func() (_ string, err error) {
				d, err = c.Delegate(ctx, agentID, req)
				return d.TokenID, err
			})
			return d, err
		}))
	f.addKey(cmd)
	cmd.Flags().StringVar(&out, "out", "", "make the subagent a key, in this file")
	cmd.Flags().StringVar(&did, "did", "", "the did:key of a key that the subagent has; the same one again renews it")
	cmd.Flags().StringSliceVar(&req.TaskTypes, "task-type", []string{envelope.TaskRequest}, "the types of task that it may sign")
	kit.LifetimeFlag(cmd, &life, "expires-in", "end it after this long, instead of a day")
	cmd.MarkFlagsOneRequired("out", "did")
	cmd.MarkFlagsMutuallyExclusive("out", "did")
	return cmd
}
