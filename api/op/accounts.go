package op

import "github.com/parley-relay/parley/api"

// People, their keys and their organizations.
var (
	SignUp          = declare[api.SignupRequest, api.Session]("POST /v1/auth/signup", Anyone, "Create a user and their personal account")
	LogIn           = declare[api.LoginRequest, api.Session]("POST /v1/auth/login", Anyone, "Exchange a password for a token")
	LogOut          = declare[None, None]("POST /v1/auth/logout", AnyKey, "Revoke the credential in use")
	GetMe           = declare[None, api.Me]("GET /v1/me", AnyKey, "Say whom the credential stands for")
	ChangePassword  = declare[api.PasswordChange, None]("POST /v1/auth/password", Owner, "Change your password, and end your other sessions")
	RecoverPassword = declare[api.PasswordRecovery, api.Session]("POST /v1/auth/password/recover", Anyone, "Choose a new password with a reset code")
	CreateKey       = declare[api.KeyRequest, api.NewKey]("POST /v1/api-keys", Owner, "Mint an owner key")
	ListKeys        = declare[api.Page, api.List[api.Key]]("GET /v1/api-keys", Owner, "List the keys that you minted")
	RevokeKey       = declare[None, None]("DELETE /v1/api-keys/:id", Owner, "Revoke a key")
	ListAudit       = declare[api.AuditFilter, api.AuditPage]("GET /v1/audit", Owner, "List the audit trail of your accounts")
	GetStats        = declare[api.StatsQuery, api.Stats]("GET /v1/stats", AnyKey, "Count your agents' calls, failures and latency over time")

	ListOrgs       = declare[api.Page, api.List[api.Org]]("GET /v1/orgs", Owner, "List your accounts")
	CreateOrg      = declare[api.OrgRequest, api.Org]("POST /v1/orgs", Owner, "Create an organization")
	GetOrg         = declare[None, api.Org]("GET /v1/orgs/:org", Owner, "Get an account")
	GetOrgSettings = declare[None, api.OrgSettings]("GET /v1/orgs/:org/settings", Owner, "Get an account's defaults")
	SetOrgSettings = declare[api.OrgSettings, api.OrgSettings]("PUT /v1/orgs/:org/settings", Owner, "Change an account's defaults")
	ListMembers    = declare[api.Page, api.List[api.Member]]("GET /v1/orgs/:org/members", Owner, "List an account's members")
	SetRole        = declare[api.RoleRequest, api.Member]("PATCH /v1/orgs/:org/members/:user", Owner, "Change a member's role")
	RemoveMember   = declare[None, None]("DELETE /v1/orgs/:org/members/:user", Owner, "Remove a member, and revoke their keys to the account")
	InviteMember   = declare[api.InviteRequest, api.Invite]("POST /v1/orgs/:org/invites", Owner, "Invite a user to an organization")
	ListInvites    = declare[api.Page, api.List[api.Invitation]]("GET /v1/orgs/:org/invites", AnyKey, "List an organization's unused invites")
	WithdrawInvite = declare[None, None]("DELETE /v1/orgs/:org/invites/:id", AnyKey, "Withdraw an unused invite")
	GetInvite      = declare[None, api.InvitePreview]("GET /v1/invites/:token", Anyone, "Show what an invite is for")
	AcceptInvite   = declare[None, api.Org]("POST /v1/invites/:token/accept", Owner, "Join an organization")

	ListConnections  = declare[api.Page, api.List[api.Connection]]("GET /v1/connections", Owner, "List the applications and machines that are signed in")
	RevokeConnection = declare[None, None]("DELETE /v1/connections/:id", Owner, "Sign an application or a machine out")
	ApprovePairing   = declare[api.PairingDecision, api.Paired]("POST /oauth/device-approve", Owner, "Pair the device that shows a code")
	DenyPairing      = declare[api.PairingDecision, None]("POST /oauth/device-deny", Owner, "Turn away the device that shows a code")
)
