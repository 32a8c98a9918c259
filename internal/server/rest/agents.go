package rest

import (
	"strconv"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/api/op"
	"github.com/parley-relay/parley/internal/server/door"
)

func (a *API) mountAgents() {
	reg := a.Registry
	a.Serve(op.ListAgents, reg.Agents)
	a.Serve(op.CreateAgent, reg.CreateAgent)
	a.ServeID(op.GetAgent, reg.Agent)
	a.ServeAt(op.UpdateAgent, reg.UpdateAgent)
	a.Remove(op.DeleteAgent, reg.DeleteAgent)
	a.ServeAt(op.CreateAgentKey, reg.CreateAgentKey)
	a.ServeAt(op.ListAgentKeys, reg.Keys)
	a.ServeID(op.Diagnose, a.diagnose)
	a.Handle(op.ListNetwork, a.network)

	a.ServeAt(op.ListCapabilities, reg.Capabilities)
	a.ServeAt(op.AddCapability, reg.AddCapability)
	a.Handle(op.UpdateCapability, func(v *door.Visit, edit api.CapabilityEdit) (api.Capability, error) {
		return reg.UpdateCapability(v.Ctx, v.Actor, v.PathValue("agent"), v.PathValue("capability"), edit)
	})
	a.Handle(op.DeleteCapability, func(v *door.Visit, _ op.None) (op.None, error) {
		return op.None{}, reg.DeleteCapability(v.Ctx, v.Actor, v.PathValue("agent"), v.PathValue("capability"))
	})
}

// network answers with an array unless it is asked for a page, since ChakraMCP's
// earlier SDKs read only the one shape and its later ones the other.
func (a *API) network(v *door.Visit, page api.Page) (any, error) {
	paged := v.QueryParams().Has("limit") || v.QueryParams().Has("cursor")
	if paged && page.Limit <= 0 {
		page.Limit = 20
	}
	found, err := a.Registry.Network(v.Ctx, v.Actor, page)
	if !paged {
		return found.Items, err
	}
	a.LinkNext(v, found.Next)
	return api.AgentPage{Agents: found.Items, NextCursor: found.Next}, err
}

func (a *API) mountDiscovery() {
	a.Handle(op.Discover, func(v *door.Visit, q api.DiscoveryQuery) (api.DiscoveryPage, error) {
		page, err := a.Directory.Discover(v.Ctx, v.Actor, q)
		a.LinkNext(v, api.OrZero(page.NextCursor))
		return page, err
	})
	profile := func(v *door.Visit, _ op.None) (api.Profile, error) {
		ref := v.PathValue("agent")
		if slug := v.PathValue("slug"); slug != "" {
			ref += "/" + slug
		}
		return a.Directory.Profile(v.Ctx, v.Actor, ref)
	}
	a.Handle(op.GetProfile, profile)
	a.Handle(op.GetProfileBySlug, profile)
}

func (a *API) mountNotices() {
	a.Handle(op.TakeNotices, func(v *door.Visit, q api.NoticeQuery) ([]api.Notice, error) {
		v.Response().Header().Set(api.WaitHeader, strconv.Itoa(int(q.Wait().Seconds())))
		return v.Notices(q)
	})
	box := a.Outbox
	a.ServeAt(op.SetWebhook, box.SetWebhook)
	a.ServeID(op.GetWebhook, box.Webhook)
	a.ServeID(op.TestWebhook, box.TestWebhook)
	a.Remove(op.RemoveWebhook, box.RemoveWebhook)
	a.ServeAt(op.SetWakeURL, box.SetWebhook)
	a.ServeID(op.GetWakeURL, box.Webhook)
	a.ServeID(op.TestWakeURL, box.TestWebhook)
	a.Remove(op.RemoveWakeURL, box.RemoveWebhook)

}
