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

func (a *API) mountAccessRequests() {
	g := a.Grants
	a.Serve(op.RequestAccess, g.RequestAccess)
	a.Serve(op.ListAccessRequests, g.AccessRequests)
	a.Handle(op.GetAccessRequest, func(v *door.Visit, wait api.Wait) (api.AccessRequest, error) {
		return g.AccessRequest(v.Ctx, v.Actor, v.PathValue("id"), wait.Duration())
	})
	a.ServeAt(op.AcceptRequest, g.AcceptRequest)
	a.Handle(op.DenyRequest, func(v *door.Visit, reply api.AccessReply) (api.AccessRequest, error) {
		return g.DenyRequest(v.Ctx, v.Actor, v.PathValue("id"), reply.Message)
	})
	a.ServeID(op.CancelRequest, g.CancelRequest)
}

func (a *API) mountShares() {
	g := a.Grants
	a.Serve(op.CreateShare, g.CreateShare)
	a.Serve(op.ListShares, g.Shares)
	a.ServeID(op.RevokeShare, g.RevokeShare)
	a.Handle(op.PreviewShare, func(v *door.Visit, _ op.None) (api.SharePreview, error) {
		return door.Guess(v, "", func() (api.SharePreview, error) { return g.PreviewShare(v.Ctx, v.PathValue("token")) })
	})
	a.Handle(op.AcceptShare, func(v *door.Visit, reply api.ShareReply) (api.ShareWelcome, error) {
		return door.Guess(v, "", func() (api.ShareWelcome, error) { return g.AcceptShare(v.Ctx, v.Actor, v.PathValue("token"), reply) })
	})
}
