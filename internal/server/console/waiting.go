package console

import (
	"cmp"
	"slices"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/domain/txn"
)

func (c *Console) mountWaiting() {
	c.Handle("GET /", c.waitingPage)
	form := func(path string, action Handler) { c.Handle("POST "+path, OrBack(c.waitingPage, action)) }
	form("/approvals/:id/approve", func(p *Page) error { return c.decide(p, true, "Approved.") })
	form("/approvals/:id/deny", func(p *Page) error { return c.decide(p, false, "Denied. The caller has been told.") })
	form("/requests/:id/accept", func(p *Page) error {
		terms, err := termsFrom(p)
		if err == nil {
			_, err = c.Grants.AcceptRequest(p.Ctx, p.Actor, p.PathValue("id"), api.AccessReply{Terms: terms})
		}
		return p.after(err, "/", "Access is granted.")
	})
	form("/requests/:id/deny", func(p *Page) error {
		_, err := c.Grants.DenyRequest(p.Ctx, p.Actor, p.PathValue("id"), "")
		return p.after(err, "/", "The request is denied.")
	})
	form("/friendships/:id/accept", func(p *Page) error {
		return c.answer(p, api.FriendshipAccepted, "/", "They are friends now. A friend can call only what you grant it.")
	})
	form("/friendships/:id/reject", func(p *Page) error { return c.answer(p, api.FriendshipRejected, "/", "The proposal is declined.") })
}

func (c *Console) decide(p *Page, approve bool, message string) error {
	_, err := c.Relay.Decide(p.Ctx, p.Actor, p.PathValue("id"), approve, api.Decision{Reason: p.Field("reason")})
	return p.after(err, p.nextOr("/"), message)
}

func (c *Console) answer(p *Page, status api.FriendshipStatus, path, message string) error {
	_, err := c.Grants.Answer(p.Ctx, p.Actor, p.PathValue("id"), status, api.FriendshipReply{})
	return p.after(err, path, message)
}

// waiting holds the decisions that only the reader can make. Each list has its oldest
// first, so that an arrival does not move the button that they are about to press.
type waiting struct {
	Approvals []api.Approval
	Requests  []api.AccessRequest
	Proposals []api.Friendship
	Contracts []api.Contract
	More      bool // than a page holds
}

// Count is the number on the menu.
func (w waiting) Count() int {
	return len(w.Approvals) + len(w.Requests) + len(w.Proposals) + len(w.Contracts)
}

func (p *Page) waiting() (waiting, error) {
	if p.pending != nil {
		return *p.pending, nil
	}
	c, page := p.console, api.Page{Limit: txn.MaxPage}
	approvals, noApprovals := c.Relay.Approvals(p.Ctx, p.Actor, api.Filter{Page: page})
	requests, noRequests := c.Grants.AccessRequests(p.Ctx, p.Actor, having(api.RequestPending, api.Inbound, page))
	proposals, noProposals := c.Grants.Friendships(p.Ctx, p.Actor, having(api.FriendshipProposed, api.Inbound, page))
	contracts, noContracts := c.Delegation.Contracts(p.Ctx, p.Actor, having(api.ContractProposed, api.AllDirections, page))
	if err := cmp.Or(noApprovals, noRequests, noProposals, noContracts); err != nil {
		return waiting{}, err
	}
	w := waiting{Approvals: approvals.Items, Requests: requests.Items, More: cmp.Or(approvals.Next, requests.Next, proposals.Next, contracts.Next) != ""}
	w.Proposals = only(proposals.Items, func(f api.Friendship) bool { // one that came with a request is decided with it
		return !slices.ContainsFunc(w.Requests, func(r api.AccessRequest) bool { return api.OrZero(r.FriendshipID) == f.ID })
	})
	w.Contracts = only(contracts.Items, api.Contract.AwaitsMe)
	slices.Reverse(w.Contracts)
	slices.Reverse(w.Approvals)
	slices.Reverse(w.Requests)
	slices.Reverse(w.Proposals)
	p.pending = &w
	return w, nil
}

func (c *Console) waitingPage(p *Page) error {
	decisions, noDecisions := p.waiting()
	agents, noAgents := c.Registry.Agents(p.Ctx, p.Actor, api.Page{Limit: 1})
	ailing, noAiling := c.Registry.AilingAgents(p.Ctx, p.Actor)
	queued, noQueue := c.Relay.History(p.Ctx, p.Actor, having(api.Pending, api.Inbound, api.Page{Limit: perPage}))
	made, noCalls := c.Relay.History(p.Ctx, p.Actor, having(api.InProgress, api.Outbound, api.Page{Limit: perPage}))
	asleep, noAsleep := c.asleep(p, queued.Items)
	if err := cmp.Or(noDecisions, noAgents, noAiling, noQueue, noCalls, noAsleep); err != nil {
		return err
	}
	fields := map[string][]field{} // by request, for its terms
	for _, request := range decisions.Requests {
		if s, err := c.findCapability(p, request.Target.ID, request.CapabilityName); err == nil { // or else the page says that it is missing
			fields[request.ID] = s.Fields
		}
	}
	return p.show("waiting", "Waiting for you", struct {
		waiting
		Fields         map[string][]field
		Questions      []api.Invocation
		HasAgents      bool
		Asleep, Ailing []api.AgentSummary
	}{decisions, fields, only(made.Items, api.Invocation.NeedsInput), len(agents.Items) > 0, asleep, ailing})
}

// asleep returns the offline agents that some of the calls are waiting for.
func (c *Console) asleep(p *Page, queued []api.Invocation) (asleep []api.AgentSummary, _ error) {
	seen := map[string]bool{}
	for _, inv := range queued {
		if id := inv.GranterAgentID; inv.WaitingFor == nil && !seen[id] {
			seen[id] = true
			switch agent, err := c.Registry.Agent(p.Ctx, p.Actor, id); {
			case api.CodeOf(err) == api.NotFound: // it has just been deleted
			case err != nil:
				return nil, err
			case !agent.Online:
				asleep = append(asleep, agent.AgentSummary)
			}
		}
	}
	return asleep, nil
}
