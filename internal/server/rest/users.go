package rest

import (
	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/api/op"
	"github.com/parley-relay/parley/internal/server/door"
)

func (a *API) mountUsers() {
	reg := a.Registry
	a.Handle(op.SignUp, func(v *door.Visit, req api.SignupRequest) (api.Session, error) {
		return door.Guess(v, "", func() (api.Session, error) { return reg.SignUp(v.Ctx, req) })
	})
	a.Handle(op.LogIn, func(v *door.Visit, req api.LoginRequest) (api.Session, error) {
		return door.Guess(v, req.Email, func() (api.Session, error) { return reg.LogIn(v.Ctx, req) })
	})
	a.Handle(op.LogOut, func(v *door.Visit, _ op.None) (op.None, error) {
		return op.None{}, reg.LogOut(v.Ctx, v.Actor)
	})
	a.Handle(op.GetMe, func(v *door.Visit, _ op.None) (api.Me, error) { return reg.Me(v.Ctx, v.Actor) })

	a.Handle(op.ChangePassword, func(v *door.Visit, req api.PasswordChange) (op.None, error) {
		return door.Guess(v, v.Actor.UserID, func() (op.None, error) { return op.None{}, reg.ChangePassword(v.Ctx, v.Actor, req) })
	})
	a.Handle(op.RecoverPassword, func(v *door.Visit, req api.PasswordRecovery) (api.Session, error) {
		return door.Guess(v, "", func() (api.Session, error) { return reg.RecoverPassword(v.Ctx, req) })
	})

	a.Serve(op.CreateKey, reg.CreateKey)
	a.Handle(op.ListKeys, func(v *door.Visit, page api.Page) (api.List[api.Key], error) {
		return reg.Keys(v.Ctx, v.Actor, "", page)
	})
	a.Remove(op.RevokeKey, reg.RevokeKey)

	a.Handle(op.ListAudit, func(v *door.Visit, filter api.AuditFilter) (api.AuditPage, error) {
		page, err := reg.AuditTrail(v.Ctx, v.Actor, filter)
		a.LinkNext(v, page.Next)
		return api.AuditPage{Events: page.Items, NextCursor: page.Next}, err
	})
	a.Serve(op.GetStats, a.Relay.Stats)
}
