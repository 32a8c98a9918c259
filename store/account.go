package store

import (
	"cmp"
	"time"

	"github.com/parley-relay/parley/api"
)

// User is a person.
type User struct {
	ID           string    `json:"id"`
	Email        string    `json:"email"` // lower case
	Name         string    `json:"name"`
	PasswordHash string    `json:"password_hash"`
	Admin        bool      `json:"admin,omitzero"`
	Guest        bool      `json:"guest,omitzero"` // came by a share link, and has no email or password
	AccountID    string    `json:"account_id"`     // the personal account
	CreatedAt    time.Time `json:"created_at"`
	SuspendedAt  time.Time `json:"suspended_at,omitzero"` // while it is set, every credential of theirs fails

	KeysRevokedAt time.Time `json:"keys_revoked_at,omitzero"` // what their logins set up before then has ended

	// What their logins set up before the password was last replaced has ended, but for KeptLogins.
	PasswordReplacedAt time.Time `json:"password_replaced_at,omitzero"`
	KeptLogins         []string  `json:"kept_logins,omitempty"` // credential ids
}

// Users and their indexes. Admins has the one value "admin", and SuspendedUsers takes a personal account.
var (
	Users          = authorityTable("users", func(u User) string { return u.ID })
	UsersByEmail   = Users.unique("email", func(u User) string { return u.Email })
	Admins         = Users.index("admin", func(u User) string { return when(u.Admin, "admin") })
	SuspendedUsers = Users.index("suspended_account", func(u User) string { return when(!u.SuspendedAt.IsZero(), u.AccountID) })
)

// Account owns agents. Its slug never changes and is never reused.
type Account struct {
	ID                string          `json:"id"`
	Slug              string          `json:"slug"`
	Name              string          `json:"name"`
	Type              api.AccountType `json:"type"`
	DefaultVisibility api.Visibility  `json:"default_visibility"`
	AutoFriendship    bool            `json:"auto_friendship,omitzero"`
	CreatedAt         time.Time       `json:"created_at"`
}

// Accounts and their index.
var (
	Accounts       = authorityTable("accounts", func(a Account) string { return a.ID })
	AccountsBySlug = Accounts.unique("slug", func(a Account) string { return a.Slug })
)

// Member is a user's place in an account.
type Member struct {
	AccountID string    `json:"account_id"`
	UserID    string    `json:"user_id"`
	Role      api.Role  `json:"role"`
	JoinedAt  time.Time `json:"joined_at"`
}

// Members, keyed by Pair(account, user), and their indexes.
var (
	Members          = authorityTable("members", func(m Member) string { return Pair(m.AccountID, m.UserID) })
	MembersByAccount = Members.index("account_id", func(m Member) string { return m.AccountID })
	MembersByUser    = Members.index("user_id", func(m Member) string { return m.UserID })
)

// Invite admits one person: to an organization or, with no AccountID, to the relay.
type Invite struct {
	ID        string    `json:"id"`
	Hash      string    `json:"hash"`
	AccountID string    `json:"account_id,omitempty"`
	Email     string    `json:"email,omitempty"`
	Role      api.Role  `json:"role,omitempty"`
	InvitedBy string    `json:"invited_by"`
	ExpiresAt time.Time `json:"expires_at"`
	UsedAt    time.Time `json:"used_at,omitzero"`
	Maker     Maker     `json:"maker,omitzero"`
}

// InvitedTo returns the value by which [UnusedInvites] finds an account's invites, or with "", the relay's.
func InvitedTo(accountID string) string { return cmp.Or(accountID, "relay") }

// Invites and their indexes.
var (
	Invites       = authorityTable("invites", func(i Invite) string { return i.ID })
	InvitesByHash = Invites.unique("hash", func(i Invite) string { return i.Hash })
	UnusedInvites = Invites.index("unused", func(i Invite) string { return when(i.UsedAt.IsZero(), InvitedTo(i.AccountID)) })
)

// CredentialKind says how a credential came to be.
type CredentialKind string

// The kinds of credential.
const (
	APIKey     CredentialKind = "key"
	LoginToken CredentialKind = "login"
)

// Credential is a bearer secret, stored as its hash. With an AgentID it acts as that
// agent alone; otherwise it acts for its user, in AccountID only if that is set.
type Credential struct {
	ID        string         `json:"id"`
	Kind      CredentialKind `json:"kind"`
	Hash      string         `json:"hash"`
	Prefix    string         `json:"prefix"`
	Name      string         `json:"name,omitempty"`
	UserID    string         `json:"user_id"` // who minted it
	AccountID string         `json:"account_id,omitempty"`
	AgentID   string         `json:"agent_id,omitempty"`
	CreatedAt time.Time      `json:"created_at"`
	ExpiresAt time.Time      `json:"expires_at,omitzero"`
	RevokedAt time.Time      `json:"revoked_at,omitzero"`
	SignedOut bool           `json:"signed_out,omitzero"` // it is a login, and was revoked by its own holder
}

// Credentials and their indexes.
var (
	Credentials        = authorityTable("credentials", func(c Credential) string { return c.ID })
	CredentialsByHash  = Credentials.unique("hash", func(c Credential) string { return c.Hash })
	CredentialsByUser  = Credentials.index("user_id", func(c Credential) string { return c.UserID })
	CredentialsByAgent = Credentials.index("agent_id", func(c Credential) string { return c.AgentID })
)

// UnrevokedKeysByUser finds the API keys that a user has minted and not revoked.
var UnrevokedKeysByUser = Credentials.index("unrevoked_key", func(c Credential) string { return when(c.Kind == APIKey && c.RevokedAt.IsZero(), c.UserID) })

// Maker says who set up something that receives data or gives access, such as a webhook
// or an invite. The thing works only while its maker is entitled to it.
// Records from before makers were kept have the zero Maker.
type Maker struct {
	UserID       string    `json:"user_id"`
	AccountID    string    `json:"account_id,omitempty"`    // of which the user must stay a member
	CredentialID string    `json:"credential_id,omitempty"` // empty if any credential of the user's would do
	Login        bool      `json:"login,omitzero"`          // the thing outlasts that credential's expiry or sign-out
	At           time.Time `json:"at"`
}
