package grants

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/domain/auth"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/internal/format/wire"
	"github.com/parley-relay/parley/registry"
	"github.com/parley-relay/parley/store"
)

var restoredHold = Hold{
	Reason:      api.AfterRestore,
	Explanation: "The relay was restored from a backup, so this access may be one that you had ended. Such calls are held until you have seen what is live, and confirmed it.",
}

// restored reports whether what allows the call came back from a backup, and has not been confirmed.
func (c Call) restored() bool { return c.Grant.Restored || (c.Public && c.Capability.Restored) }

// DistrustRestored ends the share links of a store that was just loaded from a backup, and
// marks its grants and public capabilities, so that their calls are held.
func DistrustRestored(ctx context.Context, reg *registry.Registry) error {
	return errors.Join(
		registry.EditAll(ctx, reg, store.Shares, func(e *txn.Editor, share store.Share) {
			if share.RevokedAt.IsZero() {
				share.RevokedAt = e.Now
				store.Shares.Put(e.Tx, share)
			}
		}),
		registry.EditAll(ctx, reg, store.Agents, func(e *txn.Editor, agent store.Agent) { markRestored(e, agent, true) }),
	)
}

func markRestored(e *txn.Editor, agent store.Agent, restored bool) {
	for _, grant := range unrevokedGrants(e, agent) {
		if grant.Restored != restored {
			grant.Restored = restored
			store.Grants.Put(e.Tx, grant)
		}
	}
	for _, capability := range store.CapabilitiesByAgent.All(e, agent.ID) {
		held := restored && capability.PublicQuota > 0
		if capability.Restored != held {
			capability.Restored = held
			store.Capabilities.Put(e.Tx, capability)
		}
	}
}

func unrevokedGrants(r store.Reader, granter store.Agent) []store.Grant {
	return store.GrantsByGranter.Having(string(api.GrantStatusActive)).All(r, granter.ID)
}

// RestoreReview lists what is live in each restored account that the actor can confirm.
func (g *Grants) RestoreReview(ctx context.Context, actor txn.Actor) (api.RestoreReview, error) {
	if err := actor.RequireOwner(); err != nil {
		return api.RestoreReview{}, err
	}
	return g.reg.Read(ctx, actor, func(v *txn.Viewer) (api.RestoreReview, error) { return review(v), nil })
}

func review(v *txn.Viewer) api.RestoreReview {
	var accounts []api.RestoredAccount
	for _, restoration := range registry.Unconfirmed(v) {
		live := registry.LiveAccess(v, restoration.AccountID)
		for _, agent := range store.LiveAgentsByAccount.All(v, restoration.AccountID) {
			live = slices.Concat(live, liveCallers(v, agent), liveRelationships(v, agent))
		}
		slices.SortStableFunc(live, func(a, b api.LiveAccess) int { return strings.Compare(a.Kind, b.Kind) })
		accounts = append(accounts, api.RestoredAccount{
			Account: store.Accounts.Ref(v, restoration.AccountID).Slug, BackupAt: restoration.BackupAt, RestoredAt: restoration.RestoredAt, Live: live,
		})
	}
	return api.RestoreReview{Accounts: accounts, Hash: auth.Hash(string(wire.MustMarshal(accounts)))}
}

// liveCallers lists who may call an agent.
func liveCallers(v *txn.Viewer, agent store.Agent) []api.LiveAccess {
	var live []api.LiveAccess
	for _, grant := range unrevokedGrants(v, agent) {
		if grant.Status(v.Now) != api.GrantStatusActive {
			continue
		}
		description := fmt.Sprintf("%s may call %s of %s", store.Agents.Ref(v, grant.Grantee).Ref(), store.Capabilities.Ref(v, grant.CapabilityID).Name, agent.Ref())
		if terms := (api.Terms{ExpiresAt: grant.ExpiresAt, Limits: grant.Limits}).Describe(); terms != nil {
			description += ": " + shorten(strings.Join(terms, "; "))
		}
		live = append(live, api.LiveAccess{Kind: "grant", ID: grant.ID, Description: description})
	}
	for _, c := range store.CapabilitiesByAgent.All(v, agent.ID) {
		if c.PublicQuota > 0 {
			description := fmt.Sprintf("any agent may call %s of %s, with a monthly quota of %d", c.Name, agent.Ref(), c.PublicQuota)
			live = append(live, api.LiveAccess{Kind: "public capability", ID: c.ID, Description: description})
		}
	}
	return live
}

// shorten keeps large constraints from filling the list. The grant itself shows them whole.
func shorten(terms string) string {
	if start := fmt.Sprintf("%.200s", terms); len(start) < len(terms) {
		return start + "…"
	}
	return terms
}

// liveRelationships lists an agent's friends, and what lets it commit its owner.
func liveRelationships(v *txn.Viewer, agent store.Agent) []api.LiveAccess {
	var live []api.LiveAccess
	both := func(a, b string) string { return store.Agents.Ref(v, a).Ref() + " and " + store.Agents.Ref(v, b).Ref() }
	for _, f := range store.FriendshipsOf(v, agent.ID) {
		// One between two of the account's own agents is listed once.
		listedByProposer := f.Target == agent.ID && store.Agents.Ref(v, f.Proposer).AccountID == agent.AccountID
		if f.Accepted() && !listedByProposer {
			live = append(live, api.LiveAccess{Kind: "friendship", ID: f.ID, Description: both(f.Proposer, f.Target) + " are friends"})
		}
	}
	if m, _ := store.LatestManifests.One(v, agent.ID); m.InForce(v.Now) {
		description := fmt.Sprintf("%s may commit you under version %d of its manifest", agent.Ref(), m.Document.Version)
		live = append(live, api.LiveAccess{Kind: "manifest", ID: agent.ID, Description: description})
	}
	for _, c := range slices.Concat(store.ContractsByProposer.All(v, agent.ID), store.ContractsByTarget.All(v, agent.ID)) {
		if status := c.StatusAt(v, v.Now); status == api.ContractActive || status == api.ContractProposed {
			description := fmt.Sprintf("the contract between %s is %s", both(c.Agent(0), c.Agent(1)), status)
			live = append(live, api.LiveAccess{Kind: "contract", ID: c.Document.ID, Description: description})
		}
	}
	return live
}

// ConfirmRestore lifts the hold from the actor's restored accounts, and returns their ids.
// It refuses unless hash is that of the review as it is now.
func ConfirmRestore(e *txn.Editor, hash string) (accountIDs []string, err error) {
	unconfirmed := registry.Unconfirmed(e.Viewer)
	if len(unconfirmed) > 0 && hash != review(e.Viewer).Hash {
		return nil, api.Errorf(api.Conflict, "what is live differs from the list that you confirmed").WithHint("read the list again, and confirm that")
	}
	for _, restoration := range unconfirmed {
		for _, agent := range store.LiveAgentsByAccount.All(e, restoration.AccountID) {
			markRestored(e, agent, false)
		}
		registry.ConfirmRestored(e, restoration.AccountID)
		accountIDs = append(accountIDs, restoration.AccountID)
	}
	return accountIDs, nil
}
