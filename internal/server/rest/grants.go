package rest

import (
	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/server/door"
)

func (a *API) mountGrants() {
	g := a.Grants
	list(a, "GET /v1/friendships", "List your friendships", func(v *door.Visit, filter api.Filter) (api.List[api.Friendship], error) {
		return g.Friendships(v.Ctx, v.Actor, filter)
	})
	handle(a, "POST /v1/friendships", "Propose a friendship", func(v *door.Visit, req api.FriendshipRequest) (api.Friendship, error) {
		return g.Propose(v.Ctx, v.Actor, req)
	})
	handle(a, "GET /v1/friendships/:id", "Get a friendship; with ?wait, once it is decided", func(v *door.Visit, wait api.Wait) (api.Friendship, error) {
		return g.Friendship(v.Ctx, v.Actor, v.PathValue("id"), wait.Duration())
	})
	answer := func(verb, summary string, status api.FriendshipStatus) {
		handle(a, "POST /v1/friendships/:id/"+verb, summary, func(v *door.Visit, reply api.FriendshipReply) (api.Friendship, error) {
			return g.Answer(v.Ctx, v.Actor, v.PathValue("id"), status, reply)
		})
	}
	answer("accept", "Accept a proposal", api.FriendshipAccepted)
	answer("reject", "Reject a proposal", api.FriendshipRejected)
	answer("counter", "Answer a proposal with one of your own", api.FriendshipCountered)
	answer("cancel", "Withdraw your proposal", api.FriendshipCancelled)
	// The Go client sends the same reply with every move. An ending has no use for its messages.
	handle(a, "POST /v1/friendships/:id/end", "End a friendship, which revokes its grants", func(v *door.Visit, _ api.FriendshipReply) (api.Friendship, error) {
		return g.End(v.Ctx, v.Actor, v.PathValue("id"))
	})

	list(a, "GET /v1/grants", "List the grants that you gave or hold", func(v *door.Visit, filter api.Filter) (api.List[api.Grant], error) {
		return g.List(v.Ctx, v.Actor, filter)
	})
	handle(a, "POST /v1/grants", "Let a friend call a capability", func(v *door.Visit, req api.GrantRequest) (api.Grant, error) {
		return g.Create(v.Ctx, v.Actor, req)
	})
	handle(a, "GET /v1/grants/:id", "Get a grant", func(v *door.Visit, _ nothing) (api.Grant, error) {
		return g.Grant(v.Ctx, v.Actor, v.PathValue("id"))
	})
	handle(a, "POST /v1/grants/:id/revoke", "Revoke a grant, which ends its open calls", func(v *door.Visit, req api.RevokeRequest) (api.Grant, error) {
		return g.Revoke(v.Ctx, v.Actor, v.PathValue("id"), req)
	})
	handle(a, "GET /v1/restore", "After a restore from a backup, list what is live in your accounts", func(v *door.Visit, _ nothing) (api.RestoreReview, error) {
		return g.RestoreReview(v.Ctx, v.Actor)
	})
	handle(a, "POST /v1/restore/confirm", "Confirm that list, which releases the calls that the restore held", func(v *door.Visit, req api.RestoreConfirmation) (api.RestoreConfirmed, error) {
		return a.Relay.ConfirmRestore(v.Ctx, v.Actor, req)
	})
	handle(a, "GET /v1/access", "Say what an agent still needs before it can call a capability", func(v *door.Visit, q api.AccessQuery) (api.Access, error) {
		return g.Access(v.Ctx, v.Actor, q)
	})
}
