package registry_test

import (
	"testing"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
)

func logIn(w *World, email, password string) (*client.Client, error) {
	session, err := client.New(w.URL, "").LogIn(w.T.Context(), api.LoginRequest{Email: email, Password: password})
	return client.New(w.URL, session.Token), err
}

func TestChangingAPasswordEndsTheOtherSessions(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		ctx, bot := t.Context(), w.NewAgent("ada")
		ada := bot.Owner
		here, there := Must(logIn(w, ada.Email, Password))(t), Must(logIn(w, ada.Email, Password))(t)
		Refused(t, here.ChangePassword(ctx, api.PasswordChange{Current: "a guess", New: "battery staple"}), api.Unauthorized, "current password")
		Refused(t, here.ChangePassword(ctx, api.PasswordChange{Current: Password, New: "short"}), api.InvalidRequest, "8 characters")
		Refused(t, bot.ChangePassword(ctx, api.PasswordChange{Current: Password, New: "battery staple"}), api.Forbidden)

		OK(t, here.ChangePassword(ctx, api.PasswordChange{Current: Password, New: "battery staple"}))
		Refused(t, Err(there.Me(ctx)), api.Unauthorized)
		Refused(t, Err(logIn(w, ada.Email, Password)), api.Unauthorized)
		Must(ada.Me(ctx))(t)

		OK(t, here.ChangePassword(ctx, api.PasswordChange{Current: "battery staple", New: "a third one", RevokeKeys: true}))
		Refused(t, Err(ada.Me(ctx)), api.Unauthorized)
		Must(bot.Me(ctx))(t)
		Must(logIn(w, ada.Email, "a third one"))(t)
	})
}

func TestAResetCodeWorksOnceAndForADay(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		ctx, ada := t.Context(), w.NewOwner("ada")
		session := Must(logIn(w, ada.Email, Password))(t)
		reset := func() string { return Must(w.Admin.ResetPassword(ctx, ada.Email, api.PasswordResetRequest{}))(t).Code }
		spend := func(code string) error {
			return Err(client.New(w.URL, "").RecoverPassword(ctx, api.PasswordRecovery{Code: code, New: "battery staple"}))
		}
		Refused(t, Err(ada.ResetPassword(ctx, w.Admin.Email, api.PasswordResetRequest{})), api.Forbidden)

		replaced, expired := reset(), reset()
		Refused(t, Err(session.Me(ctx)), api.Unauthorized)
		Refused(t, Err(logIn(w, ada.Email, Password)), api.Unauthorized)
		Refused(t, Err(logIn(w, ada.Email, "")), api.Unauthorized)
		Refused(t, spend(replaced), api.Unauthorized)
		w.Clock.Advance(24 * time.Hour)
		Refused(t, spend(expired), api.Unauthorized)

		code := reset()
		OK(t, spend(code))
		Refused(t, spend(code), api.Unauthorized)
		Must(logIn(w, ada.Email, "battery staple"))(t)
	})
}

func TestASuspendedUserIsLockedOutUntilReinstated(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		ctx, bot := t.Context(), w.NewAgent("ada")
		ada := bot.Owner
		Refused(t, Err(ada.Users(ctx, api.UserFilter{})), api.Forbidden)
		Refused(t, Err(ada.SuspendUser(ctx, "nobody")), api.Forbidden)
		Refused(t, Err(w.Admin.SuspendUser(ctx, "nobody")), api.NotFound)
		Refused(t, Err(w.Admin.SuspendUser(ctx, "admin")), api.Conflict, "yourself")

		Must(w.Admin.SuspendUser(ctx, "ada"))(t)
		Refused(t, Err(bot.Me(ctx)), api.Unauthorized, "suspended")
		Refused(t, Err(logIn(w, ada.Email, Password)), api.Forbidden, "suspended")
		first := Must(w.Admin.Users(ctx, api.UserFilter{Limit: 1}))(t)
		if got := first.Items[0]; got.Email != ada.Email || got.SuspendedAt == nil {
			t.Errorf("the newest user is %+v", got)
		}
		Equal(t, Must(w.Admin.Users(ctx, api.UserFilter{Cursor: first.Next}))(t).Items[0].Account, "admin")

		Must(w.Admin.ReinstateUser(ctx, ada.Email))(t)
		Must(bot.Me(ctx))(t)
	})
}
