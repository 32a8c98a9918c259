package console

import (
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/delegation/manifest"
	"github.com/parley-relay/parley/internal/format/wire"
)

func (c *Console) mountDelegation() {
	c.Handle("GET /manifests/:agent", c.manifestPage)
	c.Handle("POST /manifests/:agent", OrBack(c.manifestPage, c.signManifest))
	c.Handle("POST /manifests/:agent/revoke", OrBack(c.manifestPage, func(p *Page) error {
		last, err := c.latestManifest(p)
		if err != nil {
			return err
		}
		if err := p.requireSeen("the manifest", strconv.Itoa(last.Version)); err != nil {
			return err
		}
		revoked, err := c.Delegation.RevokeManifest(p.Ctx, p.Actor, p.PathValue("agent"))
		return p.after(err, "/manifests/"+revoked.AgentID, "The manifest is revoked.")
	}))
	c.Handle("GET /contracts", c.contractsPage)
	c.Handle("GET /contracts/:id", c.contractPage)
	decide := func(verb, message string, action func(*Page, string) (api.Contract, error)) {
		c.Handle("POST /contracts/:id/"+verb, OrBack(c.contractPage, func(p *Page) error {
			contract, err := action(p, p.PathValue("id"))
			return p.after(err, "/contracts/"+contract.ID, message)
		}))
	}
	decide("approve", "You have agreed to the contract.", func(p *Page, id string) (api.Contract, error) {
		return c.Delegation.ApproveContract(p.Ctx, p.Actor, id, api.ContractApproval{Hash: p.Field("hash")})
	})
	decide("end", "The contract is over.", func(p *Page, id string) (api.Contract, error) { return c.Delegation.EndContract(p.Ctx, p.Actor, id) })
}

// latestManifest returns the zero manifest for an agent that has none.
func (c *Console) latestManifest(p *Page) (api.Manifest, error) {
	m, err := c.Delegation.Manifest(p.Ctx, p.Actor, p.PathValue("agent"), 0)
	if api.CodeOf(err) == api.NotFound {
		return m, nil
	}
	return m, err
}

func (c *Console) manifestPage(p *Page) error {
	agent, err := c.agentOf(p)
	if err != nil {
		return err
	}
	m, err := c.latestManifest(p)
	if err != nil {
		return err
	}
	form := p.Form
	if !form.Has("version") {
		form = manifestForm(m)
	}
	if p.problem != nil && p.problem.Code == api.Conflict { // the page now shows the later version, so the form may follow it
		form.Set("version", strconv.Itoa(m.Version+1))
		p.problem = api.Errorf(api.Conflict, "the manifest has changed since the page was opened, so nothing was done").
			WithHint("read the current version, and send the form again to replace it")
	}
	return p.show("manifest", "What "+agent.DisplayName+" may do alone", map[string]any{
		"Agent": agent, "Manifest": m, "Points": manifest.Describe(m.Mandate), "Form": form,
		"Expired": !m.ExpiresAt.IsZero() && m.ExpiresAt.Before(c.Registry.Clock.Now()),
	})
}

func manifestForm(m api.Manifest) url.Values {
	form := url.Values{
		"version": {strconv.Itoa(m.Version + 1)}, "scopes": {strings.Join(m.Scopes, ", ")}, "escalation": {strings.Join(m.Escalation, ", ")},
	}
	if limit := m.Limits.MaxMeetingMinutes; limit != nil {
		form.Set("max_meeting_minutes", strconv.Itoa(*limit))
	}
	if limit := m.Limits.MaxCommit; limit != nil {
		form.Set("max_commit_usd", limit.String())
	}
	if quiet := m.Limits.QuietHours; quiet != nil {
		form["tz"], form["start"], form["end"] = []string{quiet.Zone}, []string{quiet.Start}, []string{quiet.End}
	}
	return form
}

// signManifest writes the form out as the file that the API takes. What the form has no field for is kept.
func (c *Console) signManifest(p *Page) error {
	last, err := c.latestManifest(p)
	if err != nil {
		return err
	}
	limits := map[string]any{}
	for _, name := range []string{"max_meeting_minutes", "max_commit_usd"} {
		if text := p.Field(name); json.Valid([]byte(text)) {
			limits[name] = json.RawMessage(text)
		} else if text != "" {
			return api.Errorf(api.InvalidRequest, "%.20q is not a number", text)
		}
	}
	quiet := api.Hours{Zone: p.Field("tz"), Start: p.Field("start"), End: p.Field("end")}
	if quiet != (api.Hours{}) {
		if quiet.Zone == "" || quiet.Start == "" || quiet.End == "" {
			return api.Errorf(api.InvalidRequest, "quiet hours need a beginning, an end and a time zone").WithHint("fill in all three, or clear them all")
		}
		limits["quiet_hours"] = quiet
	}
	scopes := strings.Fields(strings.ReplaceAll(p.Field("scopes"), ",", " "))
	// Only commas divide these, or "first contact" would be signed as two words that mean nothing.
	escalation := slices.DeleteFunc(strings.Split(p.Field("escalation"), ","), func(word string) bool { return strings.TrimSpace(word) == "" })
	version, _ := strconv.Atoi(p.Field("version")) // so that a stale form cannot undo a later version
	file := map[string]any{
		"version": version, "scopes": scopes, "limits": limits, "escalation": escalation, "ramp": last.Ramp, "profiles": last.Profiles,
	}
	if last.ExpiresAt.After(c.Registry.Clock.Now()) {
		file["expires_at"] = last.ExpiresAt
	}
	signed, err := c.Delegation.SetManifest(p.Ctx, p.Actor, p.PathValue("agent"), wire.MustMarshal(file))
	return p.after(err, "/manifests/"+signed.AgentID, fmt.Sprintf("Version %d is signed, and applies now.", signed.Version))
}

func (c *Console) contractsPage(p *Page) error {
	contracts, err := c.Delegation.Contracts(p.Ctx, p.Actor, api.Filter{Page: p.page(perPage)})
	if err != nil {
		return err
	}
	return p.show("contracts", "Contracts", contracts)
}

func (c *Console) contractPage(p *Page) error {
	contract, err := c.Delegation.Contract(p.Ctx, p.Actor, p.PathValue("id"))
	if err != nil {
		return err
	}
	return p.show("contract", "A contract between two assistants", contract)
}
