package grants

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/manifest"
	"github.com/parley-relay/parley/registry"
	"github.com/parley-relay/parley/store"
)

// plainProfile is the format that every agent speaks, whatever else its manifest lists.
const plainProfile = "pan.json.v1"

var (
	contractProposed = store.NewAction("contract.propose")
	contractApproved = store.NewAction("contract.approve")
	contractEnded    = store.NewAction("contract.end")
)

// contractStatus also ends a contract with the friendship that it was made under.
func contractStatus(v *registry.Viewer, c store.Contract) api.ContractStatus {
	switch {
	case !c.EndedAt.IsZero():
	case !store.Friendships.Ref(v, c.FriendshipID).Accepted():
		return api.ContractRevoked
	case store.Passed(c.Document.ExpiresAt, v.Now):
		return api.ContractExpired
	}
	return c.Status
}

// ProposeContract pins both agents' manifests into a contract for their principals to
// approve. It allows nothing until they have, so an agent credential may do this.
func (g *Grants) ProposeContract(ctx context.Context, actor registry.Actor, req api.ContractRequest) (api.Contract, error) {
	if err := cmp.Or(manifest.CheckContract(&req), registry.CheckText("purpose", req.Purpose, maxPurpose)); err != nil {
		return api.Contract{}, err
	}
	draft := func(v *registry.Viewer) (store.Contract, error) { return draftContract(v, req) }
	return registry.Change(ctx, g.reg, actor, draft, func(e *registry.Editor, c store.Contract) (_ api.Contract, err error) {
		if _, c.Hash, err = g.seal(e.Viewer, api.ContractType, c.Document); err != nil {
			return api.Contract{}, err
		}
		if earlier, found := store.ProposedContracts.One(e, store.Between(c.Agent(0), c.Agent(1))); found {
			if contractStatus(e.Viewer, earlier) == api.ContractProposed {
				return api.Contract{}, api.Errorf(api.Conflict, "contract %s is already proposed between them", earlier.Document.ID).WithHint("approve it, or end it")
			}
			endContract(e, earlier)
		}
		if err := e.SpendAsk(c.Agent(0)); err != nil {
			return api.Contract{}, err
		}
		saveContract(e, c, contractProposed, "proposed")
		for side := range 2 {
			e.Tell(store.Agents.Ref(e, c.Agent(side)), api.ContractProposal, c.Document.ID)
		}
		return showContract(e.Viewer, c), nil
	})
}

func draftContract(v *registry.Viewer, req api.ContractRequest) (c store.Contract, err error) {
	proposer, err := v.OwnAgent(req.Proposer)
	if err != nil {
		return c, err
	}
	target, err := v.Peer(proposer, req.Target)
	if err != nil {
		return c, err
	}
	friendship, friends := friendshipOf(v, proposer, target)
	if !friends {
		return c, notFriends(api.Conflict, proposer, target)
	}
	if store.Passed(req.ExpiresAt, v.Now) {
		return c, api.Errorf(api.InvalidRequest, "expires_at is in the past")
	}
	c = store.Contract{Status: api.ContractProposed, FriendshipID: friendship.ID, CreatedAt: v.Now, Document: api.ContractDocument{
		Type: api.ContractType, ID: store.NewID(), Purpose: req.Purpose, Scopes: req.Scopes, Constraints: req.Constraints,
		ExpiresAt: req.ExpiresAt.UTC().Truncate(time.Second),
	}}
	profiles := slices.Clone(req.Profiles)
	if len(profiles) == 0 {
		profiles = []string{plainProfile}
	}
	for _, agent := range []store.Agent{proposer, target} {
		m, _ := store.LatestManifests.One(v, agent.ID)
		if !isLive(m, v) {
			return c, api.Errorf(api.NoManifest, "%s has no live manifest", agent.Ref()).WithStep(api.SetManifest)
		}
		c.Document.Parties = append(c.Document.Parties, api.Party{PrincipalID: agent.AccountSlug, AgentID: agent.ID, ManifestHash: m.Hash})
		profiles = slices.DeleteFunc(profiles, func(p string) bool { return p != plainProfile && !slices.Contains(m.Document.Profiles, p) })
	}
	if len(profiles) == 0 {
		return c, api.Errorf(api.NoCommonProfile, "the two agents share none of those profiles").WithHint("add %s, which every agent speaks", plainProfile)
	}
	c.Document.Profile = profiles[0]
	return c, v.AffordAsk(proposer.ID)
}

func saveContract(e *registry.Editor, c store.Contract, action store.Action, what string) {
	store.Contracts.Put(e.Tx, c)
	audit(e, action, c.Document.ID, c.Agent(0), c.Agent(1), func(from, to string) string {
		return fmt.Sprintf("the contract between %s and %s was %s", from, to, what)
	})
}

// ApproveContract signs for the actor's side. The second approval makes the contract
// active, in place of any earlier one between the two.
func (g *Grants) ApproveContract(ctx context.Context, actor registry.Actor, id string, approval api.ContractApproval) (api.Contract, error) {
	return registry.Manage(ctx, g.reg, actor, func(e *registry.Editor) (api.Contract, error) {
		c, err := findContract(e.Viewer, id)
		switch status := contractStatus(e.Viewer, c); {
		case err != nil:
			return api.Contract{}, err
		case status != api.ContractProposed:
			return api.Contract{}, api.Errorf(api.Conflict, "the contract is %s", status)
		case approval.Hash != c.Hash:
			return api.Contract{}, api.Errorf(api.Conflict, "that is not the contract's hash").WithStep(api.ReadContract, id)
		}
		for side := range 2 {
			if e.ActsAsID(c.Agent(side)) && c.ApprovedBy[side] == "" {
				c.ApprovedBy[side], c.ApprovedAt[side] = actor.UserID, e.Now
			}
		}
		if slices.Contains(c.ApprovedBy[:], "") {
			saveContract(e, c, contractApproved, "approved by one side")
			return showContract(e.Viewer, c), nil
		}
		if c.Document.Sig, _, err = g.seal(e.Viewer, api.ContractType, c.Document); err != nil {
			return api.Contract{}, err
		}
		if earlier, found := store.ActiveContracts.One(e, store.Between(c.Agent(0), c.Agent(1))); found {
			endContract(e, earlier)
		}
		c.Status = api.ContractActive
		saveContract(e, c, contractApproved, "approved by both sides")
		g.mandatesChanged(e, c)
		return showContract(e.Viewer, c), nil
	})
}

// EndContract rejects a proposed contract or revokes an active one, at the wish of either
// principal. Commitments that are still queued under it stop.
func (g *Grants) EndContract(ctx context.Context, actor registry.Actor, id string) (api.Contract, error) {
	return registry.Manage(ctx, g.reg, actor, func(e *registry.Editor) (api.Contract, error) {
		c, err := findContract(e.Viewer, id)
		if err != nil {
			return api.Contract{}, err
		}
		if status := contractStatus(e.Viewer, c); status != api.ContractProposed && status != api.ContractActive {
			return api.Contract{}, api.Errorf(api.Conflict, "the contract is already %s", status)
		}
		c = endContract(e, c)
		g.mandatesChanged(e, c)
		return showContract(e.Viewer, c), nil
	})
}

func endContract(e *registry.Editor, c store.Contract) store.Contract {
	switch c.Status = contractStatus(e.Viewer, c); c.Status {
	case api.ContractProposed:
		c.Status = api.ContractRejected
	case api.ContractActive:
		c.Status = api.ContractRevoked
	}
	c.EndedAt = e.Now
	saveContract(e, c, contractEnded, string(c.Status))
	return c
}

func (g *Grants) mandatesChanged(e *registry.Editor, c store.Contract) {
	for side := range 2 {
		g.MandateChanged.Run(e, store.Agents.Ref(e, c.Agent(side)))
	}
}

// Contract returns one that the actor is a party to.
func (g *Grants) Contract(ctx context.Context, actor registry.Actor, id string) (api.Contract, error) {
	return registry.Read(ctx, g.reg, actor, func(v *registry.Viewer) (api.Contract, error) {
		c, err := findContract(v, id)
		if err != nil {
			return api.Contract{}, err
		}
		return showContract(v, c), nil
	})
}

// Contracts lists the actor's, newest first.
func (g *Grants) Contracts(ctx context.Context, actor registry.Actor, filter api.Filter) (api.List[api.Contract], error) {
	return list[store.Contract, api.Contract, api.ContractStatus]{
		outbound: store.ContractsByProposer, inbound: store.ContractsByTarget,
		id:       func(c store.Contract) string { return c.Document.ID },
		statuses: []api.ContractStatus{api.ContractProposed, api.ContractActive, api.ContractRejected, api.ContractRevoked, api.ContractExpired},
		status:   contractStatus,
		show:     showContract,
	}.read(ctx, g.reg, actor, filter)
}

func findContract(v *registry.Viewer, id string) (store.Contract, error) {
	c, found := store.Contracts.Get(v, id)
	if !found || (!v.ActsAsID(c.Agent(0)) && !v.ActsAsID(c.Agent(1))) {
		return store.Contract{}, api.Errorf(api.NotFound, "you have no contract %.80q", id).WithStep(api.FindID, "contracts")
	}
	return c, nil
}

func showContract(v *registry.Viewer, c store.Contract) api.Contract {
	var sides [2]api.ContractSide
	for side, party := range c.Document.Parties {
		pinned, _ := store.ManifestsByHash.One(v, party.ManifestHash)
		sides[side] = api.ContractSide{
			AgentSummary: v.Summary(party.AgentID), IsMine: v.ActsAsID(party.AgentID), Manifest: pinned.Document,
			ApprovedAt: api.OrNil(c.ApprovedAt[side]), Kept: store.TrackRecords.Ref(v, store.Pair(party.AgentID, c.Agent(1-side))).Kept,
		}
	}
	return api.Contract{
		ID: c.Document.ID, Status: contractStatus(v, c), Hash: c.Hash, Purpose: c.Document.Purpose, Profile: c.Document.Profile,
		Proposer: sides[0], Target: sides[1], Document: c.Document, CreatedAt: c.CreatedAt, EndedAt: api.OrNil(c.EndedAt),
		Terms: manifest.DescribeContract(c.Document), Differences: manifest.Differences(sides[0].Manifest.Mandate, sides[1].Manifest.Mandate),
	}
}
