package op

import (
	"encoding/json"
	"net/http"

	"github.com/parley-relay/parley/api"
)

// Running a relay.
var (
	ListUsers          = declare[api.UserFilter, api.List[api.RelayUser]]("GET /v1/admin/users", Admin, "List the relay's users")
	SuspendUser        = declare[None, api.RelayUser]("POST /v1/admin/users/:user/suspend", Admin, "Lock a user out")
	ReinstateUser      = declare[None, api.RelayUser]("POST /v1/admin/users/:user/reinstate", Admin, "Let a suspended user back in")
	ResetPassword      = declare[api.PasswordResetRequest, api.PasswordReset]("POST /v1/admin/users/:user/password-reset", Admin, "Withdraw a user's password, and issue a reset code")
	InviteUser         = declare[api.SignupCodeRequest, api.SignupCode]("POST /v1/admin/signup-codes", Admin, "Issue a code that lets one person sign up")
	ListSignupCodes    = declare[api.Page, api.List[api.Invitation]]("GET /v1/admin/signup-codes", Admin, "List the unused sign-up codes")
	WithdrawSignupCode = declare[None, None]("DELETE /v1/admin/signup-codes/:id", Admin, "Withdraw an unused sign-up code")
	ListOrigins        = declare[api.Page, api.List[api.Origin]]("GET /v1/admin/origins", Admin, "List the private addresses that accounts hold")
	AllowOrigin        = declare[api.OriginRequest, []api.Origin]("POST /v1/admin/origins", Admin, "Let another account use a private address")
	RotateSigningKey   = declare[api.RotateRequest, []api.SigningKey]("POST /v1/admin/signing-keys/rotate", Admin, "Replace the signing keys")
	GetBackup          = declare[None, None]("GET /v1/admin/backup", Admin, "Download a backup").answers(http.StatusOK)

	Health  = declare[None, api.Health]("GET /healthz", Anyone, "Say that the process is up")
	Ready   = declare[None, api.Health]("GET /readyz", Anyone, "Say whether the node can take calls")
	GetJWKS = declare[None, json.RawMessage]("GET /.well-known/jwks.json", Anyone, "List the keys that sign calls to gateways")

	OpenAPI = declare[None, json.RawMessage]("GET /openapi.json", Anyone, "Describe the REST API")
)
