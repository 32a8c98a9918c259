package registry

import (
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/store"
)

// A login is a credential that stands in for a password. A session is a login that lasts
// days: a login token, or a console's cookie. Sessions are kept outside the Authority
// scope, so that signing in pauses no calls.

// maxSessions bounds one user's sessions. Past it, the oldest ends.
const maxSessions = 1000

// dropOldSessions makes room for one more of a user's sessions, and forgets some that have expired.
func dropOldSessions(e *txn.Editor, userID string) {
	excess := len(store.SessionsByUser.Keys(e, userID)) + 1 - maxSessions
	for i, old := range store.SessionsByUser.Scan(e, userID, store.Range{Limit: 20}) {
		if i < excess || store.Passed(old.ExpiresAt, e.Now) {
			store.Sessions.Delete(e.Tx, old.ID)
		}
	}
}

// signOut ends a credential at its holder's wish. Unlike a revoke, that leaves what a login has set up.
func signOut(e *txn.Editor, c store.Credential) {
	if c.RevokedAt.IsZero() {
		c.SignedOut = txn.IsLogin(c)
		revokeCredential(e, c)
	}
}

// mustRemember reports whether an ended credential's record is all that keeps what it set up from working.
func mustRemember(c store.Credential) bool {
	return txn.IsLogin(c) && !c.RevokedAt.IsZero() && !c.SignedOut
}
