package registry

import (
	"strings"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/store"
)

// A login is a credential that stands in for a password. A session is a login that lasts
// days: a login token, or a console's cookie. Sessions are kept outside the Authority
// scope, so that signing in pauses no calls.

// maxSessions bounds one user's sessions. Past it, the oldest ends.
const maxSessions = 1000

func isSession(c store.Credential) bool {
	return c.Kind == store.LoginToken || c.Kind == store.ConsoleSession
}

// isLogin reports whether a credential is a session, the key that the CLI saves, or a
// browser's or a device's sign-in that acts as an owner.
func isLogin(c store.Credential) bool {
	switch {
	case c.ID == "" || c.AgentID != "":
		return false
	case c.Kind == store.APIKey:
		return strings.HasPrefix(c.Name, api.LoginKeyPrefix)
	}
	return true
}

// credential finds a credential or a session by its id.
func credential(r store.Reader, id string) store.Credential {
	if c, found := store.Credentials.Get(r, id); found {
		return c
	}
	return store.Sessions.Ref(r, id)
}

// credentialByHash finds a credential or a session by the hash of its secret.
func credentialByHash(r store.Reader, hash string) store.Credential {
	if c, found := store.CredentialsByHash.One(r, hash); found {
		return c
	}
	session, _ := store.SessionsByHash.One(r, hash)
	return session
}

// dropOldSessions makes room for one more of a user's sessions, and forgets some that have expired.
func (e *Editor) dropOldSessions(userID string) {
	excess := len(store.SessionsByUser.Keys(e, userID)) + 1 - maxSessions
	for i, old := range store.SessionsByUser.Scan(e, userID, store.Range{Limit: 20}) {
		if i < excess || store.Passed(old.ExpiresAt, e.Now) {
			store.Sessions.Delete(e.Tx, old.ID)
		}
	}
}

// signOut ends a credential at its holder's wish. Unlike a revoke, that leaves what a login has set up.
func (e *Editor) signOut(c store.Credential) {
	if c.RevokedAt.IsZero() {
		c.SignedOut = isLogin(c)
		e.revokeCredential(c)
	}
}

// mustRemember reports whether an ended credential's record is all that keeps what it set up from working.
func mustRemember(c store.Credential) bool {
	return isLogin(c) && !c.RevokedAt.IsZero() && !c.SignedOut
}
