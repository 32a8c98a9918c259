package rest

import (
	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/api/op"
	"github.com/parley-relay/parley/internal/server/door"
)

func (a *API) mountGrants() {
	g := a.Grants
	a.Serve(op.ListFriendships, g.Friendships)
	a.Serve(op.ProposeFriendship, g.Propose)
	a.Handle(op.GetFriendship, func(v *door.Visit, wait api.Wait) (api.Friendship, error) {
		return g.Friendship(v.Ctx, v.Actor, v.PathValue("id"), wait.Duration())
	})
	answer := func(o op.Op[api.FriendshipReply, api.Friendship], status api.FriendshipStatus) {
		a.Handle(o, func(v *door.Visit, reply api.FriendshipReply) (api.Friendship, error) {
			return g.Answer(v.Ctx, v.Actor, v.PathValue("id"), status, reply)
		})
	}
	answer(op.AcceptFriendship, api.FriendshipAccepted)
	answer(op.RejectFriendship, api.FriendshipRejected)
	answer(op.CounterFriendship, api.FriendshipCountered)
	answer(op.CancelFriendship, api.FriendshipCancelled)
	a.ServeID(op.EndFriendship, g.End)

	a.Serve(op.ListGrants, g.List)
	a.Serve(op.CreateGrant, g.Create)
	a.ServeID(op.GetGrant, g.Grant)
	a.ServeAt(op.RevokeGrant, g.Revoke)
	a.Handle(op.GetRestoreReview, func(v *door.Visit, _ op.None) (api.RestoreReview, error) {
		return g.RestoreReview(v.Ctx, v.Actor)
	})
	a.Serve(op.ConfirmRestore, a.Relay.ConfirmRestore)
	a.Serve(op.GetAccess, g.Access)
}
