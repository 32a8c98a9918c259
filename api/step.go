package api

// Step is what the reader of a refusal can do next. The domain names it, and each door words it.
type Step int

// The steps.
const (
	NoStep Step = iota
	GetSignupCode
	FindID
	ListUsers
	LogIn
	CreateOrg
	UpdateCapability
	InspectCard
	SignInAgain
	ListAccounts
	SignIn
	ListNetwork
	ListCapabilities
	SetManifest
	ReadContract
	SignInOrBeGuest
	ListGrants
	FindCardURL
	GrantSomething
	CancelRequests
	GrantCapability
	ProposeFriendship
	ReadSchema
	ReadTerms
	ListApprovals
	ClaimCall
	AwaitQuota
	ConfirmQuestion
	ProposeContract
	ReplaceIdentity
	CreateIdentity
	RegisterKey
	SignCall
	ListSubagents
	AwaitCall
	SetWebhook
	SetWakeURL
)

// WithStep adds a next step that takes a command, a tool or a page, with the names that it concerns.
func (e *Error) WithStep(step Step, names ...any) *Error {
	e.Step, e.StepNames = step, names
	return e
}
