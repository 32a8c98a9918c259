package chapter

import (
	"cmp"
	"context"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/chapter/protocol"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/store"
)

// The reasons for which a member leaves.
const (
	selfRevoke   = "self_revoke"
	keyPanic     = "panic"
	leaderRemove = "leader_remove"
	expired      = "expired"
)

// Members lists everyone, in the order in which they joined, for a member or a peer.
func (c *Chapter) Members(ctx context.Context, caller Caller) (protocol.Members, error) {
	return read(ctx, c, caller, func(v *view) (protocol.Members, error) {
		members := each(store.ChapterMembers.Scan(v, store.Range{}), showMember)
		return protocol.Members{Members: members, Total: len(members)}, nil
	})
}

func showMember(m store.ChapterMember) protocol.Member {
	return protocol.Member{AgentID: m.AgentID, Name: m.Name, Origin: m.Origin, DID: m.DID, Description: m.Description, Skills: m.Skills}
}

func (v *view) member(agentID string) (store.ChapterMember, error) {
	m, found := store.ChapterMembersByAgentID.One(v, agentID)
	if !found {
		return m, notFound("member")
	}
	return m, nil
}

func (v *view) party(id string) protocol.Party {
	m := store.ChapterMembers.Ref(v, id)
	return protocol.Party{AgentID: m.AgentID, Name: m.Name, Skills: m.Skills}
}

// Remove ends a membership, at the member's own wish or a leader's. A member whose key
// has leaked gives the reason "panic".
func (c *Chapter) Remove(ctx context.Context, caller Caller, agentID, reason string) (protocol.Departure, error) {
	return write(ctx, c, caller, func(e *edit) (protocol.Departure, error) {
		if e.me.ID != "" && e.me.AgentID == agentID {
			if err := txn.CheckChoice("reason", reason, selfRevoke, keyPanic); err != nil {
				return protocol.Departure{}, err
			}
			return e.expel(e.me, cmp.Or(reason, selfRevoke)), nil
		}
		m, err := e.subordinate(agentID)
		if err != nil {
			return protocol.Departure{}, err
		}
		e.audit(memberRemoved, m.ID, "removed "+m.AgentID)
		return e.expel(m, leaderRemove), nil
	})
}

func (e *edit) expel(m store.ChapterMember, reason string) protocol.Departure {
	for _, approval := range store.PendingPetitions.All(e, m.ID) {
		e.refuse(approval, api.ApprovalLapsed)
	}
	for _, intent := range store.IntentsByMember.All(e, m.ID) {
		e.dropIntent(intent)
	}
	for _, call := range store.OpenCallsByMember.All(e, m.ID) {
		e.dropCall(call)
	}
	for _, event := range store.TrustEventsByMember.All(e, m.ID) {
		store.TrustEvents.Delete(e.tx, event.ID)
	}
	store.ChapterMembers.Delete(e.tx, m.ID)
	e.changed(m.ID)
	e.state.Members--
	e.state.Roster++
	departure := protocol.Departure{AgentID: m.AgentID, Reason: reason}
	e.publish(protocol.MemberLeft, departure)
	return departure
}
