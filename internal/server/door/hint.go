package door

import (
	"cmp"
	"fmt"

	"github.com/parley-relay/parley/api"
)

// commandHints words each step for the command line, which is what the REST API says too.
var commandHints = map[api.Step]string{
	api.GetSignupCode:     "ask an admin of this relay to run `parley users invite`; the first user takes the setup code that `parley serve` prints",
	api.FindID:            "`parley %s list` shows their ids",
	api.ListUsers:         "`parley users list` shows them",
	api.LogIn:             "run `parley login`",
	api.CreateOrg:         "make an organization with `parley org create`",
	api.UpdateCapability:  "change it with `parley capabilities update`",
	api.InspectCard:       "check that the gateway is running; `parley card inspect URL` tries it from your machine",
	api.SignInAgain:       "run `parley login`, or use another API key",
	api.ListAccounts:      "`parley org list` shows yours",
	api.SignIn:            "run `parley login`, or set PARLEY_API_KEY",
	api.ListNetwork:       "`parley network` lists the agents that you can find",
	api.ListCapabilities:  "`parley capabilities list --agent %s` shows them",
	api.SetManifest:       "its owner can run `parley manifest set`",
	api.ReadContract:      "read it with `parley contracts show %s`, and approve that hash",
	api.SignInOrBeGuest:   "run `parley login`, or name no agent to become a guest",
	api.ListGrants:        "`parley grants list` shows its grants",
	api.FindCardURL:       "`parley grants list --json` shows each card_url",
	api.GrantSomething:    "its owner can run `parley grants create`",
	api.CancelRequests:    "wait for answers, or run `parley requests cancel`",
	api.GrantCapability:   "its owner can run `parley grants create --from %s --to %s --capability %s`",
	api.ProposeFriendship: "run `parley friendships propose --from %s --to %s`, and have its owner accept",
	api.ReadSchema:        "`parley capabilities list --agent %s --json` shows the schema",
	api.ReadTerms:         "`parley grants list` shows the terms",
	api.ListApprovals:     "see `parley approvals list`",
	api.ClaimCall:         "take it from the inbox first, with `parley inbox pull`",
	api.AwaitQuota:        "wait for midnight UTC, or ask the relay's operator to raise --quota",
	api.ConfirmQuestion:   "its owner can run `parley inbox respond %s --status input_required`",
	api.ProposeContract:   "propose one with `parley contracts propose`, or commit tentatively, at T2",
	api.ReplaceIdentity:   "its owner can give it a new key and token id with `parley identity create --replace`",
	api.CreateIdentity:    "its owner can run `parley identity create --agent %s`",
	api.RegisterKey:       "register the key with `parley identity create --key FILE`",
	api.SignCall:          "run `parley identity create` once, and add --sign to `parley invoke`",
	api.ListSubagents:     "`parley identity delegations` lists them",
	api.AwaitCall:         "run `parley invoke wait %s` first",
	api.SetWebhook:        "run `parley webhook set URL`",
	api.SetWakeURL:        "run `parley wake set %s URL`",
}

// Worded returns a refusal with its step as its hint, in a door's own words if it has some for that step.
func Worded(refusal *api.Error, own map[api.Step]string) *api.Error {
	if refusal.Step == api.NoStep {
		return refusal
	}
	worded := *refusal
	worded.Hint = cmp.Or(own[refusal.Step], fmt.Sprintf(commandHints[refusal.Step], refusal.StepNames...))
	return &worded
}
