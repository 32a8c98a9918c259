package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
	"github.com/parley-relay/parley/internal/cli/kit"
)

var (
	capabilitiesTable = kit.NewTable("name,semantics,visibility,description", func(c api.Capability) []string {
		return []string{c.Name, string(c.Semantics), string(c.Visibility), c.Description}
	})
	templatesTable = kit.NewTable("name,semantics,description", func(t api.CapabilityRequest) []string {
		return []string{t.Name, string(t.Semantics), api.OrZero(t.Description)}
	})
	templates = []api.CapabilityRequest{client.MessageOwner}
)

// capabilityFlags are the flags that add and update share.
type capabilityFlags struct {
	cmd                                     *cobra.Command
	description, input, output              string
	visibility, semantics, redelivery, tier string
	public, approval, envelope              bool
	quota                                   int
}

func (f *capabilityFlags) add(cmd *cobra.Command) {
	f.cmd = cmd
	flags := cmd.Flags()
	flags.StringVar(&f.description, "description", "", "what it does")
	flags.StringVar(&f.input, "input-schema", "", "the JSON Schema that input must pass, or @file")
	flags.StringVar(&f.output, "output-schema", "", "the JSON Schema that output must pass, or @file")
	flags.StringVar(&f.visibility, "visibility", "", "who can find it: private, org or network (the default)")
	flags.StringVar(&f.semantics, "semantics", "", "autonomous (the default), or human_in_loop if an owner must confirm each result")
	flags.StringVar(&f.redelivery, "redelivery", "", "when a call may be delivered again: auto (the default), always or never")
	flags.StringVar(&f.tier, "min-tier", "", "treat every call as a commitment of at least this tier, T1 to T4")
	flags.BoolVar(&f.public, "public-invoke", false, "let any agent on the relay call it without a grant, up to --monthly-quota")
	flags.IntVar(&f.quota, "monthly-quota", 0, "public calls a month for each calling agent")
	flags.BoolVar(&f.approval, "require-approval", false, "hold each call until you approve it")
	flags.BoolVar(&f.envelope, "require-envelope", false, "refuse any input but a signed task envelope")
}

// over returns base with the flags that were given.
func (f *capabilityFlags) over(base api.CapabilityEdit) (api.CapabilityEdit, error) {
	input, badInput := kit.JSONArgument("--input-schema", f.input)
	if input != nil {
		base.InputSchema = input
	}
	output, badOutput := kit.JSONArgument("--output-schema", f.output)
	if output != nil {
		base.OutputSchema = output
	}
	base.Description = cmp.Or(kit.IfSet(f.cmd, "description", f.description), base.Description)
	base.Visibility = cmp.Or(api.Visibility(f.visibility), base.Visibility)
	base.Semantics = cmp.Or(api.Semantics(f.semantics), base.Semantics)
	base.Redelivery = cmp.Or(api.Redelivery(f.redelivery), base.Redelivery)
	base.PublicInvoke, base.PublicMonthlyQuota = kit.IfSet(f.cmd, "public-invoke", f.public), kit.IfSet(f.cmd, "monthly-quota", f.quota)
	base.Consent, base.RequireEnvelope = kit.IfSet(f.cmd, "require-approval", api.Consent{Required: f.approval}), kit.IfSet(f.cmd, "require-envelope", f.envelope)
	base.MinTier = kit.IfSet(f.cmd, "min-tier", api.Tier(f.tier))
	return base, cmp.Or(badInput, badOutput)
}

func capabilitiesCommand(a *kit.App) *cobra.Command {
	var agent, name, template string
	var added, updated capabilityFlags
	var page api.Page

	add := kit.One(a, kit.Doc("add", "Give an agent a capability",
		`parley capabilities add --agent recipes --name suggest --description "Three ideas." --input-schema @input.json`,
		"parley capabilities add --agent hermes --template message_owner"),
		capabilitiesTable, func(ctx context.Context, c *client.Client, _ []string) (_ api.Capability, err error) {
			var req api.CapabilityRequest
			if at := slices.IndexFunc(templates, func(t api.CapabilityRequest) bool { return t.Name == template }); at >= 0 {
				req = templates[at]
			} else if template != "" {
				return api.Capability{}, fmt.Errorf("there is no template %q; `parley capabilities templates` lists them", template)
			}
			req.Name = cmp.Or(name, req.Name)
			req.CapabilityEdit, err = added.over(req.CapabilityEdit)
			if err != nil {
				return api.Capability{}, err
			}
			return c.AddCapability(ctx, agent, req)
		})
	add.Flags().StringVar(&name, "name", "", "its name")
	add.Flags().StringVar(&template, "template", "", "start from a template")
	add.MarkFlagsOneRequired("name", "template")
	added.add(add)

	update := kit.One(a, kit.Doc("update", "Change a capability", "parley capabilities update --agent recipes --cap suggest --redelivery never"),
		capabilitiesTable, func(ctx context.Context, c *client.Client, _ []string) (api.Capability, error) {
			edit, err := updated.over(api.CapabilityEdit{})
			if err != nil {
				return api.Capability{}, err
			}
			return c.UpdateCapability(ctx, agent, name, edit)
		})
	updated.add(update)

	remove := a.Action(kit.Doc("delete", "Delete a capability, which ends its grants and open calls", "parley capabilities delete --agent recipes --cap suggest"),
		func(ctx context.Context, c *client.Client, _ []string) error {
			return c.DeleteCapability(ctx, agent, name)
		})
	list := kit.Many(a, kit.Doc("list", "List an agent's capabilities", "parley capabilities list --agent kitchen/recipes"), capabilitiesTable, &page,
		func(ctx context.Context, c *client.Client, _ []string) (api.List[api.Capability], error) {
			return c.Capabilities(ctx, agent, page)
		})
	for _, cmd := range []*cobra.Command{add, update, remove, list} {
		cmd.Flags().StringVar(&agent, "agent", "", "the agent")
		kit.Require(cmd, "agent")
	}
	for _, cmd := range []*cobra.Command{update, remove} {
		cmd.Flags().StringVar(&name, "cap", "", "the capability's name or id")
		kit.Require(cmd, "cap")
	}

	cmd := kit.Group("capabilities", "Say what your agents can do", add, update, remove, list,
		kit.Local(kit.Doc("templates", "List the ready-made capabilities", "parley capabilities templates"),
			func(context.Context, []string) error { return templatesTable.Print(a, templates, templates) }))
	cmd.Aliases = []string{"cap"}
	return cmd
}
