package grants

import (
	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/registry"
	"github.com/parley-relay/parley/store"
)

// Introduce proposes a friendship between two agents that have met elsewhere, unless they
// have one. The target's owner still decides. It needs the Authority scope.
func Introduce(e *registry.Editor, proposer, target store.Agent, message string) store.Friendship {
	if live := store.FriendshipsBetween(e, proposer.ID, target.ID); len(live) > 0 {
		return live[0]
	}
	f := propose(e, store.Friendship{Proposer: proposer.ID, Target: target.ID, Message: message})
	e.Tell(target, api.FriendshipProposal, f.ID)
	return f
}
