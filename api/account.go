package api

import (
	"time"
)

// Role is a user's standing in an account.
type Role string

// Owners and admins manage an account; members register and run its agents.
const (
	RoleOwner  Role = "owner"
	RoleAdmin  Role = "admin"
	RoleMember Role = "member"
)

// AccountType tells a user's own account from a shared one.
type AccountType string

// The account types.
const (
	Individual   AccountType = "individual"
	Organization AccountType = "organization"
)

// User is a person who owns agents.
type User struct {
	ID          string  `json:"id"`
	Email       string  `json:"email"`
	DisplayName string  `json:"display_name"`
	AvatarURL   *string `json:"avatar_url"`
	IsAdmin     bool    `json:"is_admin"`
}

// Membership is an account as one of its members sees it.
type Membership struct {
	AccountID   string      `json:"account_id"`
	Slug        string      `json:"slug"`
	DisplayName string      `json:"display_name"`
	AccountType AccountType `json:"account_type"`
	Role        Role        `json:"role"`
}

// Me says whom a credential stands for. The personal account is the first membership.
type Me struct {
	User           User          `json:"user"`
	Memberships    []Membership  `json:"memberships"`
	SurveyRequired bool          `json:"survey_required"`
	Agent          *AgentSummary `json:"agent,omitempty"` // set for an agent credential
}

// Session is the answer to signing up or in.
type Session struct {
	Me
	Token string `json:"token"`
}

// SignupRequest creates a user and their personal account.
type SignupRequest struct {
	Email    string `json:"email"`
	Password string `json:"password"`
	Name     string `json:"name"`
	Code     string `json:"code,omitempty"`
}

// LoginRequest exchanges a password for a token.
type LoginRequest struct {
	Email    string `json:"email"`
	Password string `json:"password"`
}

// Key describes an API key without revealing it.
type Key struct {
	ID         string     `json:"id"`
	Name       string     `json:"name"`
	Prefix     string     `json:"prefix"`
	AccountID  *string    `json:"account_id"`
	AgentID    *string    `json:"agent_id"`
	LastUsedAt *time.Time `json:"last_used_at"`
	ExpiresAt  *time.Time `json:"expires_at"`
	RevokedAt  *time.Time `json:"revoked_at"`
	CreatedAt  time.Time  `json:"created_at"`
}

// NewKey is the only answer that holds a key's plaintext.
type NewKey struct {
	Key       Key    `json:"api_key"`
	Plaintext string `json:"plaintext"`
}

// KeyRequest mints an owner key or an agent key.
type KeyRequest struct {
	Name          string `json:"name,omitempty"`
	Account       string `json:"account_id,omitempty"` // confines an owner key to one account
	ExpiresInDays *int   `json:"expires_in_days,omitempty"`
	AgentScope    string `json:"agent_scope,omitempty"` // only "all": an agent key is the narrow kind
}

// Org is an account, personal or shared.
type Org struct {
	ID          string      `json:"id"`
	Slug        string      `json:"slug"`
	DisplayName string      `json:"display_name"`
	AccountType AccountType `json:"account_type"`
	Role        Role        `json:"role"`
	CreatedAt   time.Time   `json:"created_at"`
}

// OrgRequest creates an organization.
type OrgRequest struct {
	Slug        string `json:"slug"`
	DisplayName string `json:"display_name,omitempty"`
}

// OrgSettings are an account's defaults. In a request, nil leaves a setting as it is.
type OrgSettings struct {
	DefaultAgentVisibility *Visibility `json:"default_agent_visibility,omitempty"`
	AutoFriendship         *bool       `json:"auto_friendship_enabled,omitempty"`
}

// Member is a user as the other members of an account see them.
type Member struct {
	UserID      string    `json:"user_id"`
	Email       string    `json:"email"`
	DisplayName string    `json:"display_name"`
	AvatarURL   *string   `json:"avatar_url"`
	Role        Role      `json:"role"`
	JoinedAt    time.Time `json:"joined_at"`
}

// RoleRequest changes a member's role.
type RoleRequest struct {
	Role Role `json:"role"`
}

// InviteRequest invites someone to an organization.
type InviteRequest struct {
	Email string `json:"email"`
	Role  Role   `json:"role,omitempty"`
}

// Invite lets one user join an organization, once.
type Invite struct {
	ID        string    `json:"id"`
	Email     string    `json:"email"`
	Role      Role      `json:"role"`
	ExpiresAt time.Time `json:"expires_at"`
	Token     string    `json:"token"`
}

// InvitePreview shows the holder of an invite what it is for.
type InvitePreview struct {
	Email          string    `json:"email"`
	Role           Role      `json:"role"`
	OrgSlug        string    `json:"org_slug"`
	OrgDisplayName string    `json:"org_display_name"`
	ExpiresAt      time.Time `json:"expires_at"`
}

// LoginKeyPrefix begins the name of an owner key that is saved in place of a password, as
// the CLI's is. Such a key ends when the password changes.
const LoginKeyPrefix = "parley CLI on "

// PasswordChange replaces the password of the credential's user, and ends their logins.
type PasswordChange struct {
	Current    string `json:"current_password"`
	New        string `json:"new_password"`
	RevokeKeys bool   `json:"revoke_keys,omitzero"` // also revoke the user's other owner keys

	// EarlierLogins has the hashes of logins that the caller held and has signed out. What they set up stays.
	EarlierLogins []string `json:"earlier_logins,omitempty"`
}

// MaxEarlierLogins bounds [PasswordChange.EarlierLogins].
const MaxEarlierLogins = 100

// PasswordResetRequest withdraws a user's password, and ends their logins.
type PasswordResetRequest struct {
	RevokeKeys bool `json:"revoke_keys,omitzero"` // also revoke the user's owner keys
}

// PasswordReset lets a user choose a new password, once.
type PasswordReset struct {
	Email     string    `json:"email"`
	Code      string    `json:"code"`
	URL       string    `json:"url"` // the console's page for the code
	ExpiresAt time.Time `json:"expires_at"`
}

// PasswordRecovery spends the code of a [PasswordReset].
type PasswordRecovery struct {
	Code string `json:"code"`
	New  string `json:"new_password"`
}

// Invitation is an invite to an organization, or a sign-up code, that nobody has used yet.
// It does not hold the secret.
type Invitation struct {
	ID        string    `json:"id"`
	Email     *string   `json:"email"` // nil for a sign-up code that anyone can use
	Role      *Role     `json:"role"`  // nil for a sign-up code
	InvitedBy string    `json:"invited_by"`
	ExpiresAt time.Time `json:"expires_at"`
}
