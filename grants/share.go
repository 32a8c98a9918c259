package grants

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/domain/auth"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/registry"
	"github.com/parley-relay/parley/store"
)

const (
	sharePrefix     = "ps_"
	usualLinkLife   = 7 * 24 * time.Hour
	longestLinkLife = 366 * 24 * time.Hour
	maxUses         = 1000
	maxShared       = 50 // capabilities in one link
)

var (
	shareCreated = store.NewAction("share.create")
	shareRevoked = store.NewAction("share.revoke")
)

// CreateShare makes a link that gives whoever accepts it a friendship and grants.
func (g *Grants) CreateShare(ctx context.Context, actor txn.Actor, req api.ShareRequest) (api.Share, error) {
	if err := cmp.Or(actor.RequireOwner(), CheckTerms(&req.Terms)); err != nil {
		return api.Share{}, err
	}
	err := g.vetConstraints(ctx, actor, &req.Terms, func(v *txn.Viewer) ([]store.Capability, error) {
		share, err := draftShare(v, req)
		return stillShared(v, share), err
	})
	if err != nil {
		return api.Share{}, err
	}
	return g.reg.Manage(ctx, actor, func(e *txn.Editor) (api.Share, error) {
		share, err := draftShare(e.Viewer, req)
		if err != nil {
			return api.Share{}, err
		}
		if err := cmp.Or(e.Spend(txn.NewShares, 1), e.Spend(txn.NewSchemaBytes, len(share.Terms.Constraints))); err != nil {
			return api.Share{}, err
		}
		token := auth.NewSecret(sharePrefix)
		share.Hash = auth.Hash(token)
		saveShare(e, share, shareCreated, "made")
		shown := showShare(e.Viewer, share)
		shown.Token, shown.URL = token, g.reg.PublicURL+api.SharePath+token
		return shown, nil
	})
}

func draftShare(v *txn.Viewer, req api.ShareRequest) (share store.Share, err error) {
	agent, err := v.OwnAgent(req.Agent)
	if err != nil {
		return share, err
	}
	share = store.Share{
		ID: store.NewID(), AgentID: agent.ID, Terms: req.Terms, MaxUses: int(cmp.Or(req.MaxUses, 1)), CreatedBy: v.Actor.UserID, Maker: v.Maker(agent.AccountID),
		CreatedAt: v.Now, ExpiresAt: cmp.Or(req.LinkExpiresAt.UTC(), v.Now.Add(usualLinkLife)).Truncate(time.Microsecond),
	}
	switch {
	case len(req.Capabilities) == 0 || len(req.Capabilities) > maxShared:
		return share, api.Errorf(api.InvalidRequest, "a link shares from 1 to %d capabilities", maxShared)
	case share.MaxUses < 1 || share.MaxUses > maxUses:
		return share, api.Errorf(api.InvalidRequest, "max_uses must be from 1 to %d", maxUses)
	case store.Passed(share.Terms.ExpiresAt, v.Now):
		return share, api.Errorf(api.InvalidRequest, "expires_at is in the past")
	case store.Passed(share.ExpiresAt, v.Now) || share.ExpiresAt.Sub(v.Now) > longestLinkLife:
		return share, api.Errorf(api.InvalidRequest, "link_expires_at must be within the coming year")
	case store.Passed(share.Terms.ExpiresAt, share.ExpiresAt): // the link would give grants that had ended
		share.ExpiresAt = share.Terms.ExpiresAt
	}
	for _, ref := range req.Capabilities {
		c, err := registry.OwnCapability(v, agent, ref)
		if err != nil {
			return share, err
		}
		if !slices.Contains(share.CapabilityIDs, c.ID) {
			share.CapabilityIDs = append(share.CapabilityIDs, c.ID)
		}
	}
	return share, nil
}

func saveShare(e *txn.Editor, share store.Share, action store.Action, verb string) {
	store.Shares.Put(e.Tx, share)
	Audit(e, action, share.ID, share.AgentID, share.AgentID, func(agent, _ string) string {
		return verb + " a link to " + strings.Join(sharedNames(e, share), ", ") + " of " + agent
	})
}

// RevokeShare stops a link from being accepted. The grants that it has given stay.
func (g *Grants) RevokeShare(ctx context.Context, actor txn.Actor, id string) (api.Share, error) {
	return g.reg.Manage(ctx, actor, func(e *txn.Editor) (api.Share, error) {
		share, found := store.Shares.Get(e, id)
		if !found || !e.ActsAsID(share.AgentID) {
			return api.Share{}, api.Errorf(api.NotFound, "you have no share link %.80q", id).WithStep(api.FindID, "shares")
		}
		if share.RevokedAt.IsZero() {
			share.RevokedAt = e.Now
			saveShare(e, share, shareRevoked, "revoked")
		}
		return showShare(e.Viewer, share), nil
	})
}

// Shares lists the links to the actor's agents, newest first.
func (g *Grants) Shares(ctx context.Context, actor txn.Actor, filter api.Filter) (api.List[api.Share], error) {
	if err := actor.RequireOwner(); err != nil {
		return api.List[api.Share]{}, err
	}
	return List[store.Share, api.Share, api.ShareStatus]{
		Outbound: store.SharesByAgent,
		ID:       func(s store.Share) string { return s.ID },
		Statuses: []api.ShareStatus{api.ShareActive, api.ShareUsed, api.ShareExpired, api.ShareRevoked},
		Status:   shareStatus,
		Show:     showShare,
	}.Read(ctx, g.reg, actor, filter)
}

func shareStatus(v *txn.Viewer, share store.Share) api.ShareStatus {
	agent := store.Agents.Ref(v, share.AgentID)
	maker := cmp.Or(share.Maker, store.Maker{UserID: share.CreatedBy, AccountID: agent.AccountID, At: share.CreatedAt})
	switch {
	case len(share.AcceptedBy) >= share.MaxUses:
		return api.ShareUsed
	// A link is worth no more than its maker, or a removed member could let themselves back in.
	case !share.RevokedAt.IsZero(), !agent.Live(), !txn.Entitled(v, maker, v.Now), len(stillShared(v, share)) == 0:
		return api.ShareRevoked
	case store.Passed(share.ExpiresAt, v.Now):
		return api.ShareExpired
	}
	return api.ShareActive
}

// stillShared returns those of a link's capabilities that have not been deleted.
func stillShared(r store.Reader, share store.Share) (live []store.Capability) {
	for _, id := range share.CapabilityIDs {
		if c := store.Capabilities.Ref(r, id); c.Live() {
			live = append(live, c)
		}
	}
	return live
}

func sharedNames(r store.Reader, share store.Share) (names []string) {
	for _, id := range share.CapabilityIDs {
		names = append(names, store.Capabilities.Ref(r, id).Name)
	}
	return names
}

// shareHeldBecause says why the calls under a link's grants would be held.
func shareHeldBecause(v *txn.Viewer, s store.Share) []string {
	var reasons []string
	for _, c := range stillShared(v, s) {
		grant := store.Grant{Granter: s.AgentID, CapabilityID: c.ID, GrantedAt: v.Now, Limits: s.Terms.Limits}
		for _, reason := range heldBecause(v, grant, c) {
			if !slices.Contains(reasons, reason) {
				reasons = append(reasons, reason)
			}
		}
	}
	return reasons
}

func showShare(v *txn.Viewer, s store.Share) api.Share {
	shown := api.Share{
		ID: s.ID, Status: shareStatus(v, s), Agent: v.Summary(s.AgentID), Capabilities: sharedNames(v, s),
		Terms: s.Terms, MaxUses: s.MaxUses, CreatedAt: s.CreatedAt, LinkExpiresAt: s.ExpiresAt, HeldBecause: shareHeldBecause(v, s),
	}
	for _, agentID := range s.AcceptedBy {
		shown.AcceptedBy = append(shown.AcceptedBy, v.Summary(agentID))
	}
	return shown
}
