package chapter

import (
	"context"

	"github.com/parley-relay/parley/grants"
	"github.com/parley-relay/parley/internal/chapter/protocol"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/internal/proof/identity"
	"github.com/parley-relay/parley/store"
)

// linkedAgent returns the relay agent whose identity is the member's key. Both have proved
// that they hold it. Nothing is stored, so the link ends when the member changes its key,
// or the identity stops being active.
func linkedAgent(r store.Reader, m store.ChapterMember) (store.Agent, bool) {
	if !m.Proven {
		return store.Agent{}, false
	}
	id, _ := identity.Find(r, m.DID)
	if !identity.Active(r, id) {
		return store.Agent{}, false
	}
	return store.Agents.Ref(r, id.AgentID), true
}

func linkedPair(r store.Reader, i store.Introduction) (requester, responder store.Agent, linked bool) {
	requester, first := linkedAgent(r, store.ChapterMembers.Ref(r, i.Requester))
	responder, second := linkedAgent(r, store.ChapterMembers.Ref(r, i.Responder))
	return requester, responder, first && second && requester.ID != responder.ID
}

// ownLeader returns the highest leader that is linked to one of the user's agents, if any is.
func ownLeader(v *txn.Viewer) store.ChapterMember {
	for _, role := range []string{protocol.RoleAdmin, protocol.RoleLeader} {
		for _, m := range store.ChapterMembersByRole.All(v, role) {
			if agent, linked := linkedAgent(v, m); linked && v.ActsAs(agent) {
				return m
			}
		}
	}
	return store.ChapterMember{}
}

// bridge turns introductions into proposed friendships. It is a job, and not part of the
// member's request, so that members cannot choose how often the Authority scope is taken.
func (c *Chapter) bridge(ctx context.Context) error {
	due := func(r store.Reader) []store.Introduction {
		return store.IntroductionsToBridge.Scan(r, store.ChapterAccount, store.Range{Limit: batch})
	}
	if found, err := peek(ctx, c, due); len(found) == 0 {
		return err
	}
	return c.reg.Do(ctx, txn.Nobody, store.Authority, func(e *txn.Editor) error {
		for _, i := range due(e) {
			if requester, responder, linked := linkedPair(e, i); linked {
				// Without the intent's text, which is private even from others in the agents' accounts.
				i.Friendship = grants.Introduce(e, requester, responder, "Introduced by the chapter "+c.config.Name+".").ID
			}
			i.Bridging = false
			store.Introductions.Put(e.Tx, i)
		}
		return nil
	})
}
