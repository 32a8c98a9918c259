package txn

import (
	"slices"
	"time"

	"github.com/parley-relay/parley/store"
)

// Maker returns the actor as the maker of something for an account.
func (v *Viewer) Maker(accountID string) store.Maker {
	return store.Maker{
		UserID: v.Actor.UserID, AccountID: accountID, At: v.Now,
		CredentialID: v.Actor.CredentialID, Login: IsLogin(Credential(v, v.Actor.CredentialID)),
	}
}

// Entitled reports whether what a maker set up still works. It stops while the user is
// suspended, and for good once they leave the account or the credential is revoked.
// Every webhook, post, invite, share link, reset code, identity and gateway is judged
// here as it is used, so nothing has to find them when a credential or a member goes.
func Entitled(r store.Reader, maker store.Maker, now time.Time) bool {
	if maker.UserID == "" {
		return true
	}
	user := store.Users.Ref(r, maker.UserID)
	if !user.SuspendedAt.IsZero() {
		return false
	}
	if maker.AccountID != "" {
		member, found := store.Members.Get(r, store.Pair(maker.AccountID, user.ID))
		if !found || member.JoinedAt.After(maker.At) { // joining again brings nothing back
			return false
		}
	}
	if maker.CredentialID == "" {
		return true
	}
	c := Credential(r, maker.CredentialID)
	if maker.Login {
		// People sign in and out all the time, and do not mean to undo their work by it.
		revoked := !c.RevokedAt.IsZero() && !c.SignedOut
		return !revoked && !user.KeysRevokedAt.After(maker.At) && !EndedWithPassword(user, maker.CredentialID, maker.At)
	}
	end := EndOf(store.Connections.Ref(r, c.ID), c)
	return c.ID != "" && c.RevokedAt.IsZero() && !store.Passed(end, now)
}

// EndedWithPassword reports whether a new password has since ended what a login set up at some time.
func EndedWithPassword(user store.User, loginID string, at time.Time) bool {
	return user.PasswordReplacedAt.After(at) && !slices.Contains(user.KeptLogins, loginID)
}

// IsSuspended reports whether an account is the personal one of a suspended user.
func IsSuspended(r store.Reader, accountID string) bool {
	_, suspended := store.SuspendedUsers.One(r, accountID)
	return suspended
}

// MayCall reports whether an agent can make calls. A suspended user's personal agents cannot.
func MayCall(r store.Reader, agent store.Agent) bool { return !IsSuspended(r, agent.AccountID) }

// MayServe reports whether an agent can be sent calls. A suspended user's personal agents
// cannot, nor can one whose gateway was chosen by a user who is suspended or has left.
func (v *Viewer) MayServe(agent store.Agent) bool {
	if IsSuspended(v, agent.AccountID) {
		return false
	}
	return agent.Gateway == nil || Entitled(v, agent.Gateway.Maker, v.Now)
}

// StopAgents announces those of an account's agents that can no longer serve.
func (e *Editor) StopAgents(accountID string) {
	for _, agent := range store.AgentsByAccount.All(e, accountID) {
		if agent.Live() && !e.MayServe(agent) {
			e.Kernel.AgentStopped.Run(e, agent)
		}
	}
}
