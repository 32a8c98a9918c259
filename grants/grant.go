package grants

import (
	"cmp"
	"context"
	"fmt"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/registry"
	"github.com/parley-relay/parley/store"
)

var (
	grantCreated = store.NewAction("grant.create")
	grantRevoked = store.NewAction("grant.revoke")
)

// Create lets a friend call one capability.
func (g *Grants) Create(ctx context.Context, actor txn.Actor, req api.GrantRequest) (api.Grant, error) {
	if err := cmp.Or(actor.RequireOwner(), CheckTerms(&req.Terms)); err != nil {
		return api.Grant{}, err
	}
	err := g.vetConstraints(ctx, actor, &req.Terms, func(v *txn.Viewer) ([]store.Capability, error) {
		return grantable(v, req.Granter, req.Capability)
	})
	if err != nil {
		return api.Grant{}, err
	}
	return g.reg.Manage(ctx, actor, func(e *txn.Editor) (api.Grant, error) {
		granter, err := e.OwnAgent(req.Granter)
		if err != nil {
			return api.Grant{}, err
		}
		grantee, err := e.Peer(granter, req.Grantee)
		if err != nil {
			return api.Grant{}, err
		}
		grant, err := Issue(e, granter, grantee, req.Capability, req.Terms)
		if err != nil {
			return api.Grant{}, err
		}
		return grant, registry.SetGrantAuth(e, granter, grant.ID, req.UpstreamAuth)
	})
}

// Issue makes a grant between friends, on terms that have passed [CheckTerms].
// Its caller has established that the granter's owner wants it.
func Issue(e *txn.Editor, granter, grantee store.Agent, capabilityRef string, terms api.Terms) (api.Grant, error) {
	capability, found := txn.FindCapability(e, granter, capabilityRef)
	friendship, friends := FriendshipOf(e, granter, grantee)
	old, grantedBefore := store.LatestGrants.One(e, store.Pair(capability.ID, grantee.ID))
	switch {
	case granter.ID == grantee.ID:
		return api.Grant{}, api.Errorf(api.InvalidRequest, "an agent cannot grant to itself")
	case !found:
		return api.Grant{}, noCapabilityToGrant(granter, capabilityRef)
	case store.Passed(terms.ExpiresAt, e.Now):
		return api.Grant{}, api.Errorf(api.InvalidRequest, "expires_at is in the past")
	case !friends:
		return api.Grant{}, NotFriends(api.Conflict, granter, grantee)
	case grantedBefore && old.Status(e.Now) == api.GrantStatusActive:
		return api.Grant{}, api.Errorf(api.Conflict, "that is already granted, by %s", old.ID).WithHint("to change its terms, revoke it first")
	case grantedBefore:
		old.Superseded = true
		store.Grants.Put(e.Tx, old)
	}
	if err := cmp.Or(e.Spend(txn.NewGrants, 1), e.Spend(txn.NewSchemaBytes, len(terms.Constraints))); err != nil {
		return api.Grant{}, err
	}
	grant := store.Grant{
		ID: store.NewID(), Granter: granter.ID, Grantee: grantee.ID, CapabilityID: capability.ID, FriendshipID: friendship.ID,
		Purpose: terms.Purpose, GrantedAt: e.Now, ExpiresAt: terms.ExpiresAt, Limits: terms.Limits,
	}
	saveGrant(e, grant, grantCreated, "%s granted %s to %s")
	acceptAnsweredRequest(e, grant)
	return showGrant(e.Viewer, grant), nil
}

func noCapabilityToGrant(granter store.Agent, capabilityRef string) error {
	return api.Errorf(api.InvalidRequest, "%s has no capability %.80q", granter.Ref(), capabilityRef).
		WithStep(api.ListCapabilities, granter.Ref())
}

// saveGrant takes a summary with a place each for the granter, the capability and the grantee.
func saveGrant(e *txn.Editor, grant store.Grant, action store.Action, summary string) {
	store.Grants.Put(e.Tx, grant)
	Audit(e, action, grant.ID, grant.Granter, grant.Grantee, func(from, to string) string {
		return fmt.Sprintf(summary, from, store.Capabilities.Ref(e, grant.CapabilityID).Name, to)
	})
	e.Tx.Notify(Changes(grant.Grantee))
}

// Revoke ends a grant. Once it returns, no node accepts or delivers a call under it.
func (g *Grants) Revoke(ctx context.Context, actor txn.Actor, id string, req api.RevokeRequest) (api.Grant, error) {
	return g.reg.Manage(ctx, actor, func(e *txn.Editor) (api.Grant, error) {
		grant, err := Find(e.Viewer, id)
		err = cmp.Or(err, txn.CheckText("reason", req.Reason, MaxPurpose))
		if err != nil {
			return api.Grant{}, err
		}
		if !e.ActsAsID(grant.Granter) {
			return api.Grant{}, api.Errorf(api.Forbidden, "only the granter can revoke a grant").WithHint("either side can end the friendship")
		}
		if status := grant.Status(e.Now); status != api.GrantStatusActive {
			return api.Grant{}, api.Errorf(api.Conflict, "the grant is already %s", status)
		}
		return showGrant(e.Viewer, g.revoke(e, grant, req.Reason)), nil
	})
}

func (g *Grants) revoke(e *txn.Editor, grant store.Grant, reason string) store.Grant {
	if grant.Status(e.Now) == api.GrantStatusActive {
		grant.RevokedAt, grant.RevokeReason = e.Now, reason
		saveGrant(e, grant, grantRevoked, "%s revoked %s from %s")
		g.Revoked.Run(e, grant) // its secret stays, since cancelling its tasks upstream takes that
	}
	return grant
}

// Grant returns one that the actor gave or holds.
func (g *Grants) Grant(ctx context.Context, actor txn.Actor, id string) (api.Grant, error) {
	return g.reg.Read(ctx, actor, func(v *txn.Viewer) (api.Grant, error) {
		grant, err := Find(v, id)
		return showGrant(v, grant), err
	})
}

// List lists the grants that the actor gave or holds, newest first.
func (g *Grants) List(ctx context.Context, actor txn.Actor, filter api.Filter) (api.List[api.Grant], error) {
	written := filter.Status
	if written == string(api.GrantStatusExpired) { // expiry is never written down
		written = string(api.GrantStatusActive)
	}
	return List[store.Grant, api.Grant, api.GrantStatus]{
		Outbound: store.GrantsByGranter.Having(written), Inbound: store.GrantsByGrantee.Having(written),
		ID:       func(grant store.Grant) string { return grant.ID },
		Statuses: []api.GrantStatus{api.GrantStatusActive, api.GrantStatusRevoked, api.GrantStatusExpired},
		Status:   func(v *txn.Viewer, grant store.Grant) api.GrantStatus { return grant.Status(v.Now) },
		Show:     showGrant,
	}.Read(ctx, g.reg, actor, filter)
}

// HeldFrom returns the active grants that the actor's agents hold from one agent.
func (g *Grants) HeldFrom(ctx context.Context, actor txn.Actor, granterID string) ([]api.Grant, error) {
	return g.reg.Read(ctx, actor, func(v *txn.Viewer) (held []api.Grant, _ error) {
		for _, own := range v.LiveAgents() {
			for _, f := range store.FriendshipsBetween(v, own.ID, granterID) {
				for _, grant := range store.GrantsByFriendship.All(v, f.ID) {
					if grant.Grantee == own.ID && grant.Status(v.Now) == api.GrantStatusActive {
						held = append(held, showGrant(v, grant))
					}
				}
			}
		}
		return held, nil
	})
}

// Find returns a grant that the actor gave or holds.
func Find(v *txn.Viewer, id string) (store.Grant, error) {
	grant, found := store.Grants.Get(v, id)
	if !found || (!v.ActsAsID(grant.Grantee) && !v.ActsAsID(grant.Granter)) {
		return store.Grant{}, api.Errorf(api.NotFound, "you have no grant %.80q", id).WithStep(api.FindID, "grants")
	}
	return grant, nil
}

func showGrant(v *txn.Viewer, g store.Grant) api.Grant {
	capability := store.Capabilities.Ref(v, g.CapabilityID)
	return api.Grant{
		ID: g.ID, Status: g.Status(v.Now), Granter: v.Summary(g.Granter), Grantee: v.Summary(g.Grantee),
		CapabilityID: capability.ID, CapabilityName: capability.Name, CapabilityVisibility: capability.Visibility,
		Purpose: api.OrNil(g.Purpose), GrantedAt: g.GrantedAt, ExpiresAt: api.OrNil(g.ExpiresAt),
		RevokedAt: api.OrNil(g.RevokedAt), RevokeReason: api.OrNil(g.RevokeReason),
		IGranted: v.ActsAsID(g.Granter), IReceived: v.ActsAsID(g.Grantee), Limits: g.Limits, CardURL: registry.GrantCardURL(v, g),
		HeldBecause: heldBecause(v, g, capability),
	}
}
