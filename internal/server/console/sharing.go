package console

import (
	"cmp"

	"github.com/parley-relay/parley/api"
)

func (c *Console) mountSharing() {
	c.Handle("GET /sharing", c.sharingPage)
	form := func(path string, action Handler) { c.Handle("POST /sharing"+path, OrBack(c.sharingPage, action)) }
	form("/grants/:id/revoke", func(p *Page) error {
		_, err := c.Grants.Revoke(p.Ctx, p.Actor, p.PathValue("id"), api.RevokeRequest{})
		return p.after(err, "/sharing", "The grant is revoked, and its open calls have ended.")
	})
	form("/links/:id/revoke", func(p *Page) error {
		_, err := c.Grants.RevokeShare(p.Ctx, p.Actor, p.PathValue("id"))
		return p.after(err, "/sharing", "The link no longer works.")
	})
	form("/friendships/:id/end", func(p *Page) error {
		_, err := c.Grants.End(p.Ctx, p.Actor, p.PathValue("id"))
		return p.after(err, "/sharing", "The friendship has ended, with every grant between the two.")
	})
	form("/friendships/:id/cancel", func(p *Page) error {
		return c.answer(p, api.FriendshipCancelled, "/sharing", "The proposal is withdrawn.")
	})
	form("/requests/:id/cancel", func(p *Page) error {
		_, err := c.Grants.CancelRequest(p.Ctx, p.Actor, p.PathValue("id"))
		return p.after(err, "/sharing", "The request is withdrawn.")
	})

	c.Handle("GET /agent/:agent/share/:capability", c.shareFormPage)
	c.Handle("POST /agent/:agent/share/:capability", OrBack(c.shareFormPage, c.share))
	c.Handle("POST /agent/:agent/ask/:capability", OrBack(c.tryPage, c.ask))
}

// ask also grants what it asks for, if both agents are the reader's.
func (c *Console) ask(p *Page) error {
	ask := api.AccessAsk{From: p.Field("from"), Agent: p.PathValue("agent"), Capability: p.PathValue("capability"), Reason: p.Field("reason")}
	request, err := c.Grants.RequestAccess(p.Ctx, p.Actor, ask)
	if err != nil || !request.IReceived {
		return p.after(err, "/sharing", "Its owner has been asked.")
	}
	_, err = c.Grants.AcceptRequest(p.Ctx, p.Actor, request.ID, api.AccessReply{})
	return p.after(err, "/agent/"+request.Target.ID+"/try/"+request.CapabilityName, request.Requester.Ref()+" has a grant now.")
}

func (c *Console) sharingPage(p *Page) error {
	grants, noGrants := c.Grants.List(p.Ctx, p.Actor, api.Filter{Status: string(api.GrantStatusActive)})
	links, noLinks := c.Grants.Shares(p.Ctx, p.Actor, api.Filter{Status: string(api.ShareActive)})
	friendships, noFriendships := c.Grants.Friendships(p.Ctx, p.Actor, api.Filter{})
	requests, noRequests := c.Grants.AccessRequests(p.Ctx, p.Actor, api.Filter{Direction: api.Outbound, Status: string(api.RequestPending)})
	if err := cmp.Or(noGrants, noLinks, noFriendships, noRequests); err != nil {
		return err
	}
	return p.show("sharing", "Sharing", struct {
		Given, Held []api.Grant
		Links       []api.Share
		Friendships []api.Friendship
		Requests    []api.AccessRequest
	}{
		Given: only(grants.Items, func(g api.Grant) bool { return g.IGranted }),
		Held:  only(grants.Items, func(g api.Grant) bool { return g.IReceived }),
		Links: links.Items, Requests: requests.Items,
		Friendships: only(friendships.Items, func(f api.Friendship) bool {
			return f.Status == api.FriendshipAccepted || (f.Status == api.FriendshipProposed && f.IProposed)
		}),
	})
}

func (c *Console) shareFormPage(p *Page) error {
	s, noSubject := c.subjectOf(p)
	friendships, err := c.Grants.Friendships(p.Ctx, p.Actor, api.Filter{Agent: p.PathValue("agent"), Status: string(api.FriendshipAccepted)})
	if err = cmp.Or(noSubject, err); err != nil {
		return err
	}
	friends := make([]api.AgentSummary, len(friendships.Items))
	for i, f := range friendships.Items {
		if friends[i] = f.Proposer; f.Proposer.ID == s.Agent.ID {
			friends[i] = f.Target
		}
	}
	return p.show("shareform", "Share "+s.Name, struct {
		subject
		Friends []api.AgentSummary
	}{s, friends})
}

// share grants a capability to a friend, or else makes a link that grants it.
func (c *Console) share(p *Page) error {
	agent, capability := p.PathValue("agent"), p.PathValue("capability")
	terms, err := termsFrom(p)
	if err != nil {
		return err
	}
	if friend := p.Field("friend"); friend != "" {
		grant, err := c.Grants.Create(p.Ctx, p.Actor, api.GrantRequest{Granter: agent, Grantee: friend, Capability: capability, Terms: terms})
		return p.after(err, "/sharing", grant.Grantee.Ref()+" can now call "+grant.CapabilityName+".")
	}
	link, err := c.Grants.CreateShare(p.Ctx, p.Actor, api.ShareRequest{Agent: agent, Capabilities: []string{capability}, Terms: terms})
	if err != nil {
		return err
	}
	return p.showLink("Your share link", handover{
		URL: link.URL, ExpiresAt: link.LinkExpiresAt, Terms: link.Terms.Describe(), Back: "/sharing",
		Advice: "Send it to your friend. They need no account and no server.",
	})
}

func (c *Console) directoryPage(p *Page) error {
	found, err := c.Registry.Discover(p.Ctx, p.Actor, api.DiscoveryQuery{Text: p.QueryParam("q"), Tags: p.QueryParam("tags"), Page: p.page(24)})
	if err != nil {
		return err
	}
	return p.show("directory", "Directory", found)
}
