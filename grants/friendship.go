package grants

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/domain/outbox"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/store"
)

const maxMessage = 2000

var (
	friendshipActions = map[api.FriendshipStatus]store.Action{
		api.FriendshipProposed:  store.NewAction("friendship.propose"),
		api.FriendshipAccepted:  store.NewAction("friendship.accept"),
		api.FriendshipRejected:  store.NewAction("friendship.reject"),
		api.FriendshipCountered: store.NewAction("friendship.counter"),
		api.FriendshipCancelled: store.NewAction("friendship.cancel"),
	}
	friendshipEnded = store.NewAction("friendship.end")
)

// Propose asks another agent for friendship. An agent credential may do this.
func (g *Grants) Propose(ctx context.Context, actor txn.Actor, req api.FriendshipRequest) (api.Friendship, error) {
	draft := func(v *txn.Viewer) (store.Friendship, error) {
		proposer, err := v.OwnAgent(req.Proposer)
		if err != nil {
			return store.Friendship{}, err
		}
		target, err := v.Agent(req.Target)
		f := store.Friendship{Proposer: proposer.ID, Target: target.ID, Message: req.Message}
		return f, cmp.Or(err, checkProposal(v, f))
	}
	return g.reg.Change(ctx, actor, draft, func(e *txn.Editor, f store.Friendship) (api.Friendship, error) {
		if err := e.SpendAsk(f.Proposer); err != nil {
			return api.Friendship{}, err
		}
		f = initiate(e, f)
		if !f.Accepted() {
			outbox.Tell(e, store.Agents.Ref(e, f.Target), api.FriendshipProposal, f.ID)
		}
		return showFriendship(e.Viewer, f), nil
	})
}

// Befriend makes two agents friends, accepting a proposal between them if there is one.
// Its caller has established that both owners want it.
func Befriend(e *txn.Editor, a, b store.Agent) store.Friendship {
	if f, friends := FriendshipOf(e, a, b); friends {
		return f
	}
	live := store.FriendshipsBetween(e, a.ID, b.ID)
	if len(live) == 0 {
		live = append(live, store.Friendship{ID: store.NewID(), Proposer: a.ID, Target: b.ID, CreatedAt: e.Now})
	}
	return decide(e, live[0], api.FriendshipAccepted, "")
}

// Introduce proposes a friendship between two agents that have met elsewhere, unless they
// have one. The target's owner still decides. It needs the Authority scope.
func Introduce(e *txn.Editor, proposer, target store.Agent, message string) store.Friendship {
	if live := store.FriendshipsBetween(e, proposer.ID, target.ID); len(live) > 0 {
		return live[0]
	}
	f := propose(e, store.Friendship{Proposer: proposer.ID, Target: target.ID, Message: message})
	outbox.Tell(e, target, api.FriendshipProposal, f.ID)
	return f
}

// initiate proposes a friendship, which is accepted at once within an account that has asked for that.
func initiate(e *txn.Editor, f store.Friendship) store.Friendship {
	f = propose(e, f)
	if accountID := store.Agents.Ref(e, f.Target).AccountID; accountID == store.Agents.Ref(e, f.Proposer).AccountID && store.Accounts.Ref(e, accountID).AutoFriendship {
		return decide(e, f, api.FriendshipAccepted, "")
	}
	return f
}

func checkProposal(v *txn.Viewer, f store.Friendship) error {
	if f.Proposer == f.Target {
		return api.Errorf(api.InvalidRequest, "an agent cannot befriend itself")
	}
	if live, found := store.LiveFriendships.One(v, store.Pair(f.Proposer, f.Target)); found {
		return api.Errorf(api.Conflict, "there is already a friendship, %s, and it is %s", live.ID, live.Status)
	}
	return cmp.Or(txn.CheckText("proposer_message", f.Message, maxMessage), v.AffordAsk(f.Proposer))
}

func propose(e *txn.Editor, f store.Friendship) store.Friendship {
	f.ID, f.Status, f.CreatedAt = store.NewID(), api.FriendshipProposed, e.Now
	return saveFriendship(e, f)
}

func decide(e *txn.Editor, f store.Friendship, status api.FriendshipStatus, response string) store.Friendship {
	f.Status, f.Response, f.DecidedAt = status, response, e.Now
	return saveFriendship(e, f)
}

func saveFriendship(e *txn.Editor, f store.Friendship) store.Friendship {
	f.UpdatedAt = e.Now
	store.Friendships.Put(e.Tx, f)
	action, state := friendshipActions[f.Status], string(f.Status)
	if !f.EndedAt.IsZero() {
		action, state = friendshipEnded, "ended"
	}
	Audit(e, action, f.ID, f.Proposer, f.Target, func(from, to string) string {
		return fmt.Sprintf("the friendship from %s to %s was %s", from, to, state)
	})
	if !f.Live() && f.Status != api.FriendshipCountered && len(store.FriendshipsBetween(e, f.Proposer, f.Target)) == 0 {
		dropRequests(e, f)
	}
	e.Tx.Notify(friendshipTopic(f.ID))
	e.Tx.Notify(Changes(f.Proposer))
	e.Tx.Notify(Changes(f.Target))
	return f
}

// Answer moves a proposal to a status: its target accepts, rejects or counters, and its
// proposer cancels. A counter returns the new proposal, which has the sides swapped.
func (g *Grants) Answer(ctx context.Context, actor txn.Actor, id string, status api.FriendshipStatus, reply api.FriendshipReply) (api.Friendship, error) {
	return g.reg.Manage(ctx, actor, func(e *txn.Editor) (api.Friendship, error) {
		f, err := findFriendship(e.Viewer, id)
		err = cmp.Or(err, txn.CheckText("response_message", reply.Message, maxMessage))
		if err != nil {
			return api.Friendship{}, err
		}
		side, sideName := f.Target, "target"
		if status == api.FriendshipCancelled {
			side, sideName = f.Proposer, "proposer"
		}
		if !e.ActsAsID(side) {
			return api.Friendship{}, api.Errorf(api.Forbidden, "a proposal can be %s only by its %s", status, sideName)
		}
		if f.Status != api.FriendshipProposed {
			return api.Friendship{}, api.Errorf(api.Conflict, "the friendship is %s, so it cannot be %s", f.Status, status)
		}
		if status != api.FriendshipCountered {
			return showFriendship(e.Viewer, decide(e, f, status, reply.Message)), nil
		}
		counter := store.Friendship{Proposer: f.Target, Target: f.Proposer, Message: reply.CounterMessage, CounterOf: f.ID}
		if err := checkProposal(e.Viewer, counter); err != nil {
			return api.Friendship{}, err
		}
		if err := e.SpendAsk(counter.Proposer); err != nil {
			return api.Friendship{}, err
		}
		decide(e, f, status, reply.Message)
		counter = propose(e, counter)
		outbox.Tell(e, store.Agents.Ref(e, counter.Target), api.FriendshipProposal, counter.ID)
		return showFriendship(e.Viewer, counter), nil
	})
}

// End unfriends two agents, at the wish of either, and revokes every grant between them.
func (g *Grants) End(ctx context.Context, actor txn.Actor, id string) (api.Friendship, error) {
	return g.reg.Manage(ctx, actor, func(e *txn.Editor) (api.Friendship, error) {
		f, err := findFriendship(e.Viewer, id)
		if err != nil {
			return api.Friendship{}, err
		}
		if !f.Accepted() {
			return api.Friendship{}, api.Errorf(api.Conflict, "the friendship is %s, and only an accepted one can be ended", f.Status)
		}
		for _, live := range store.FriendshipsBetween(e, f.Proposer, f.Target) { // each may have proposed one
			g.dissolve(e, live, "the friendship ended")
		}
		return showFriendship(e.Viewer, store.Friendships.Ref(e, id)), nil
	})
}

// dissolve cancels a live friendship, and revokes the grants that were issued under it.
func (g *Grants) dissolve(e *txn.Editor, f store.Friendship, reason string) {
	if !f.Accepted() {
		decide(e, f, api.FriendshipCancelled, "")
		return
	}
	f.Status, f.EndedAt = api.FriendshipCancelled, e.Now
	saveFriendship(e, f)
	for _, grant := range store.GrantsByFriendship.All(e, f.ID) {
		g.revoke(e, grant, reason)
	}
}

// Friendship returns one that the actor is a party to, once it is decided or the wait is over.
func (g *Grants) Friendship(ctx context.Context, actor txn.Actor, id string, wait time.Duration) (shown api.Friendship, err error) {
	err = g.reg.Await(ctx, friendshipTopic(id), wait, func(bool) (done bool, err error) {
		shown, err = g.reg.Read(ctx, actor, func(v *txn.Viewer) (api.Friendship, error) {
			f, err := findFriendship(v, id)
			return showFriendship(v, f), err
		})
		return shown.Status != api.FriendshipProposed, err
	})
	return shown, err
}

func friendshipTopic(id string) store.Topic { return store.Topic("friendship/" + id) }

// Friendships lists the actor's. Pages are newest first, so that a change moves none from one
// page to another. The whole list has the latest to change first, as ChakraMCP's has.
func (g *Grants) Friendships(ctx context.Context, actor txn.Actor, filter api.Filter) (api.List[api.Friendship], error) {
	found, err := List[store.Friendship, api.Friendship, api.FriendshipStatus]{
		Outbound: store.FriendshipsByProposer.Having(filter.Status), Inbound: store.FriendshipsByTarget.Having(filter.Status),
		ID:       func(f store.Friendship) string { return f.ID },
		Statuses: slices.Sorted(maps.Keys(friendshipActions)),
		Status:   func(_ *txn.Viewer, f store.Friendship) api.FriendshipStatus { return f.Status },
		Show:     showFriendship,
	}.Read(ctx, g.reg, actor, filter)
	if filter.Page == (api.Page{}) {
		slices.SortStableFunc(found.Items, func(a, b api.Friendship) int { return b.UpdatedAt.Compare(a.UpdatedAt) })
	}
	return found, err
}

func findFriendship(v *txn.Viewer, id string) (store.Friendship, error) {
	f, found := store.Friendships.Get(v, id)
	if !found || (!v.ActsAsID(f.Proposer) && !v.ActsAsID(f.Target)) {
		return store.Friendship{}, api.Errorf(api.NotFound, "you have no friendship %.80q", id).WithStep(api.FindID, "friendships")
	}
	return f, nil
}

func showFriendship(v *txn.Viewer, f store.Friendship) api.Friendship {
	return api.Friendship{
		ID: f.ID, Status: f.Status, Proposer: v.Summary(f.Proposer), Target: v.Summary(f.Target),
		ProposerMessage: api.OrNil(f.Message), ResponseMessage: api.OrNil(f.Response), CounterOfID: api.OrNil(f.CounterOf),
		CreatedAt: f.CreatedAt, UpdatedAt: f.UpdatedAt, DecidedAt: api.OrNil(f.DecidedAt), EndedAt: api.OrNil(f.EndedAt),
		IProposed: v.ActsAsID(f.Proposer), IReceived: v.ActsAsID(f.Target),
	}
}
