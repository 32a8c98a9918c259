package delegation

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/grants"
	"github.com/parley-relay/parley/internal/delegation/manifest"
	"github.com/parley-relay/parley/internal/domain/outbox"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/store"
)

// plainProfile is the format that every agent speaks, whatever else its manifest lists.
const plainProfile = "pan.json.v1"

var (
	contractProposed = store.NewAction("contract.propose")
	contractApproved = store.NewAction("contract.approve")
	contractEnded    = store.NewAction("contract.end")
)

// ProposeContract pins both agents' manifests into a contract for their principals to
// approve. It allows nothing until they have, so an agent credential may do this.
func (d *Delegation) ProposeContract(ctx context.Context, actor txn.Actor, req api.ContractRequest) (api.Contract, error) {
	if err := cmp.Or(manifest.CheckContract(&req), txn.CheckText("purpose", req.Purpose, grants.MaxPurpose)); err != nil {
		return api.Contract{}, err
	}
	draft := func(v *txn.Viewer) (store.Contract, error) { return draftContract(v, req) }
	return d.reg.Change(ctx, actor, draft, func(e *txn.Editor, c store.Contract) (_ api.Contract, err error) {
		_, c.Hash, err = d.seal(e.Viewer, api.ContractType, c.Document)
		if err != nil {
			return api.Contract{}, err
		}
		if earlier, found := store.ProposedContracts.One(e, store.Between(c.Agent(0), c.Agent(1))); found {
			if earlier.StatusAt(e, e.Now) == api.ContractProposed {
				return api.Contract{}, api.Errorf(api.Conflict, "contract %s is already proposed between them", earlier.Document.ID).WithHint("approve it, or end it")
			}
			endContract(e, earlier)
		}
		if err := e.SpendAsk(c.Agent(0)); err != nil {
			return api.Contract{}, err
		}
		saveContract(e, c, contractProposed, "proposed")
		for side := range 2 {
			outbox.Tell(e, store.Agents.Ref(e, c.Agent(side)), api.ContractProposal, c.Document.ID)
		}
		return showContract(e.Viewer, c), nil
	})
}

func draftContract(v *txn.Viewer, req api.ContractRequest) (c store.Contract, err error) {
	proposer, err := v.OwnAgent(req.Proposer)
	if err != nil {
		return c, err
	}
	target, err := v.Peer(proposer, req.Target)
	if err != nil {
		return c, err
	}
	friendship, friends := grants.FriendshipOf(v, proposer, target)
	if !friends {
		return c, grants.NotFriends(api.Conflict, proposer, target)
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
		if !m.InForce(v.Now) {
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

func saveContract(e *txn.Editor, c store.Contract, action store.Action, what string) {
	store.Contracts.Put(e.Tx, c)
	grants.Audit(e, action, c.Document.ID, c.Agent(0), c.Agent(1), func(from, to string) string {
		return fmt.Sprintf("the contract between %s and %s was %s", from, to, what)
	})
}

// ApproveContract signs for the actor's side. The second approval makes the contract
// active, in place of any earlier one between the two.
func (d *Delegation) ApproveContract(ctx context.Context, actor txn.Actor, id string, approval api.ContractApproval) (api.Contract, error) {
	return d.reg.Manage(ctx, actor, func(e *txn.Editor) (api.Contract, error) {
		c, err := findContract(e.Viewer, id)
		switch status := c.StatusAt(e, e.Now); {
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
		c.Document.Sig, _, err = d.seal(e.Viewer, api.ContractType, c.Document)
		if err != nil {
			return api.Contract{}, err
		}
		if earlier, found := store.ActiveContracts.One(e, store.Between(c.Agent(0), c.Agent(1))); found {
			endContract(e, earlier)
		}
		c.Status = api.ContractActive
		saveContract(e, c, contractApproved, "approved by both sides")
		mandatesChanged(e, c)
		return showContract(e.Viewer, c), nil
	})
}

// EndContract rejects a proposed contract or revokes an active one, at the wish of either
// principal. Commitments that are still queued under it stop.
func (d *Delegation) EndContract(ctx context.Context, actor txn.Actor, id string) (api.Contract, error) {
	return d.reg.Manage(ctx, actor, func(e *txn.Editor) (api.Contract, error) {
		c, err := findContract(e.Viewer, id)
		if err != nil {
			return api.Contract{}, err
		}
		if status := c.StatusAt(e, e.Now); status != api.ContractProposed && status != api.ContractActive {
			return api.Contract{}, api.Errorf(api.Conflict, "the contract is already %s", status)
		}
		c = endContract(e, c)
		mandatesChanged(e, c)
		return showContract(e.Viewer, c), nil
	})
}

func endContract(e *txn.Editor, c store.Contract) store.Contract {
	c.Status = c.StatusAt(e, e.Now)
	switch c.Status {
	case api.ContractProposed:
		c.Status = api.ContractRejected
	case api.ContractActive:
		c.Status = api.ContractRevoked
	}
	c.EndedAt = e.Now
	saveContract(e, c, contractEnded, string(c.Status))
	return c
}

func mandatesChanged(e *txn.Editor, c store.Contract) {
	for side := range 2 {
		e.Kernel.MandateChanged.Run(e, store.Agents.Ref(e, c.Agent(side)))
	}
}

// Contract returns one that the actor is a party to.
func (d *Delegation) Contract(ctx context.Context, actor txn.Actor, id string) (api.Contract, error) {
	return d.reg.Read(ctx, actor, func(v *txn.Viewer) (api.Contract, error) {
		c, err := findContract(v, id)
		if err != nil {
			return api.Contract{}, err
		}
		return showContract(v, c), nil
	})
}

// Contracts lists the actor's, newest first.
func (d *Delegation) Contracts(ctx context.Context, actor txn.Actor, filter api.Filter) (api.List[api.Contract], error) {
	return grants.List[store.Contract, api.Contract, api.ContractStatus]{
		Outbound: store.ContractsByProposer, Inbound: store.ContractsByTarget,
		ID:       func(c store.Contract) string { return c.Document.ID },
		Statuses: []api.ContractStatus{api.ContractProposed, api.ContractActive, api.ContractRejected, api.ContractRevoked, api.ContractExpired},
		Status:   func(v *txn.Viewer, c store.Contract) api.ContractStatus { return c.StatusAt(v, v.Now) },
		Show:     showContract,
	}.Read(ctx, d.reg, actor, filter)
}

func findContract(v *txn.Viewer, id string) (store.Contract, error) {
	c, found := store.Contracts.Get(v, id)
	if !found || (!v.ActsAsID(c.Agent(0)) && !v.ActsAsID(c.Agent(1))) {
		return store.Contract{}, api.Errorf(api.NotFound, "you have no contract %.80q", id).WithStep(api.FindID, "contracts")
	}
	return c, nil
}

func showContract(v *txn.Viewer, c store.Contract) api.Contract {
	var sides [2]api.ContractSide
	for side, party := range c.Document.Parties {
		pinned, _ := store.ManifestsByHash.One(v, party.ManifestHash)
		sides[side] = api.ContractSide{
			AgentSummary: v.Summary(party.AgentID), IsMine: v.ActsAsID(party.AgentID), Manifest: pinned.Document,
			ApprovedAt: api.OrNil(c.ApprovedAt[side]), Kept: store.TrackRecords.Ref(v, store.Pair(party.AgentID, c.Agent(1-side))).Kept,
		}
	}
	return api.Contract{
		ID: c.Document.ID, Status: c.StatusAt(v, v.Now), Hash: c.Hash, Purpose: c.Document.Purpose, Profile: c.Document.Profile,
		Proposer: sides[0], Target: sides[1], Document: c.Document, CreatedAt: c.CreatedAt, EndedAt: api.OrNil(c.EndedAt),
		Terms: manifest.DescribeContract(c.Document), Differences: manifest.Differences(sides[0].Manifest.Mandate, sides[1].Manifest.Mandate),
	}
}
