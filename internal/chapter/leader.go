package chapter

import (
	"cmp"
	"context"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/chapter/protocol"
	"github.com/parley-relay/parley/internal/domain/auth"
	"github.com/parley-relay/parley/store"
)

const (
	invitePrefix  = "ci_"
	maxInviteUses = 1000
	maxInviteDays = 90
)

// Only what leaders do is audited. The log is kept for ever, so strangers must not add to it.
var (
	standingChanged = store.NewAction("chapter_member.update")
	memberRemoved   = store.NewAction("chapter_member.remove")
	inviteCreated   = store.NewAction("chapter_invite.create")
	petitionDecided = store.NewAction("chapter_approval.decide")
	broadcastSent   = store.NewAction("chapter_broadcast.send")
)

// audit puts an entry in the trail of the user or of the leader's linked agent, if there is either.
func (e *edit) audit(action store.Action, resourceID, deed string) {
	agent, _ := linkedAgent(e, e.me)
	e.editor.Log(store.AuditEntry{
		Action: action, ResourceID: resourceID, Summary: cmp.Or(e.me.AgentID, "the operator") + " " + deed,
		Account: cmp.Or(store.Users.Ref(e, e.Actor.UserID).AccountID, agent.AccountID),
	})
}

func (v *view) requireLeader() error {
	if !v.operator && !leads(v.me) {
		return api.Errorf(api.Forbidden, "only a leader of the chapter can do this").WithHint("an admin of the relay appoints leaders")
	}
	return nil
}

// subordinate finds a member whose standing the caller may change.
func (v *view) subordinate(agentID string) (store.ChapterMember, error) {
	m, err := v.member(agentID)
	err = cmp.Or(v.requireLeader(), err)
	switch {
	case err != nil || v.operator:
		return m, err
	case m.DID == v.me.DID:
		return m, api.Errorf(api.Forbidden, "a leader cannot change its own standing")
	case m.Role == protocol.RoleAdmin, leads(m) && v.me.Role != protocol.RoleAdmin:
		return m, api.Errorf(api.Forbidden, "%s is not below you: its role is %s", m.AgentID, m.Role)
	}
	return m, nil
}

// Invite makes a token that admits members with full trust, whatever the policy for joining.
func (c *Chapter) Invite(ctx context.Context, caller Caller, req protocol.InviteRequest) (protocol.Invite, error) {
	token, uses, days := auth.NewSecret(invitePrefix), cmp.Or(int(req.MaxUses), 1), cmp.Or(int(req.TTLDays), 7)
	return write(ctx, c, caller, func(e *edit) (protocol.Invite, error) {
		if err := e.requireLeader(); err != nil {
			return protocol.Invite{}, err
		}
		if uses < 1 || uses > maxInviteUses || days < 1 || days > maxInviteDays {
			return protocol.Invite{}, api.Errorf(api.InvalidRequest, "max_uses must be from 1 to %d, and ttl_days from 1 to %d", maxInviteUses, maxInviteDays)
		}
		if err := e.spend(); err != nil {
			return protocol.Invite{}, err
		}
		invite := store.ChapterInvite{Hash: auth.Hash(token), UsesLeft: uses, Inviter: e.me.ID, ExpiresAt: e.Now.Add(time.Duration(days) * day)}
		store.ChapterInvites.Put(e.tx, invite)
		e.audit(inviteCreated, "", "made an invite")
		return protocol.Invite{Token: token, MaxUses: uses, ExpiresAt: invite.ExpiresAt}, nil
	})
}

// redeem uses an invite once. It is good only while its maker still leads.
func (e *edit) redeem(token string) error {
	invite := store.ChapterInvites.Ref(e, auth.Hash(token))
	if invite.UsesLeft == 0 || store.Passed(invite.ExpiresAt, e.Now) || (invite.Inviter != "" && !leads(store.ChapterMembers.Ref(e, invite.Inviter))) {
		return inviteRequired("the invite_token is unknown, used up or expired; ask a leader for another")
	}
	invite.UsesLeft--
	store.ChapterInvites.Put(e.tx, invite)
	return nil
}

// Standing is a member, as leaders see it.
type Standing struct {
	protocol.Member
	Score    float64
	Tier     string
	Role     string
	Reduced  bool
	JoinedAt time.Time
}

// Standings returns the member with an agent id or, if that is empty, the newest members.
func (c *Chapter) Standings(ctx context.Context, caller Caller, agentID string) ([]Standing, error) {
	return read(ctx, c, caller, func(v *view) ([]Standing, error) {
		members := store.ChapterMembersByAgentID.All(v, agentID)
		if agentID == "" {
			members = store.ChapterMembers.Scan(v, newest)
		}
		return each(members, func(m store.ChapterMember) Standing {
			tier, _ := tierOf(m)
			return Standing{showMember(m), m.Score, tier.Name, m.Role, reduced(m), m.JoinedAt}
		}), v.requireLeader()
	})
}
