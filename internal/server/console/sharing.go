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
	given, noGiven := c.Grants.List(p.Ctx, p.Actor, having(api.GrantStatusActive, api.Outbound, p.pageOf("given")))
	held, noHeld := c.Grants.List(p.Ctx, p.Actor, having(api.GrantStatusActive, api.Inbound, p.pageOf("held")))
	links, noLinks := c.Grants.Shares(p.Ctx, p.Actor, having(api.ShareActive, api.Outbound, p.pageOf("links")))
	asked, noAsked := c.Grants.AccessRequests(p.Ctx, p.Actor, having(api.RequestPending, api.Outbound, p.pageOf("asked")))
	proposed, noProposed := c.Grants.Friendships(p.Ctx, p.Actor, having(api.FriendshipProposed, api.Outbound, p.pageOf("proposed")))
	friends, noFriends := c.Grants.Friendships(p.Ctx, p.Actor, having(api.FriendshipAccepted, api.AllDirections, p.pageOf("friends")))
	if err := cmp.Or(noGiven, noHeld, noLinks, noAsked, noProposed, noFriends); err != nil {
		return err
	}
	return p.show("sharing", "Sharing", struct {
		Given, Held       api.List[api.Grant]
		Links             api.List[api.Share]
		Asked             api.List[api.AccessRequest]
		Proposed, Friends api.List[api.Friendship]
	}{given, held, links, asked, proposed, friends})
}

func having[S ~string](status S, direction api.Direction, page api.Page) api.Filter {
	return api.Filter{Status: string(status), Direction: direction, Page: page}
}

func (c *Console) shareFormPage(p *Page) error {
	s, noSubject := c.subjectOf(p)
	friendships, err := c.Grants.Friendships(p.Ctx, p.Actor, api.Filter{Agent: p.PathValue("agent"), Status: string(api.FriendshipAccepted)})
	err = cmp.Or(noSubject, err)
	if err != nil {
		return err
	}
	friends := make([]api.AgentSummary, len(friendships.Items))
	for i, f := range friendships.Items {
		friends[i] = f.Proposer
		if f.Proposer.ID == s.Agent.ID {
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
		URL: link.URL, ExpiresAt: link.LinkExpiresAt, Terms: link.Describe(), Back: "/sharing",
		Advice: "Send it to your friend. They need no account and no server.",
	})
}
