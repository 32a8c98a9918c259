package console

import "github.com/parley-relay/parley/api"

// pageHints words the steps that a person takes in the console itself.
var pageHints = map[api.Step]string{
	api.FindID:            "it may have been removed, or belong to another account",
	api.ProposeFriendship: "propose a friendship first, and have its owner accept",
	api.GrantCapability:   "ask its owner for access",
	api.GrantSomething:    "ask its owner for access",
	api.ReadTerms:         "Sharing shows the terms",
	api.ListGrants:        "Sharing shows its grants",
	api.ListNetwork:       "the directory lists the agents that you can find",
	api.UpdateCapability:  "edit that one instead",
	api.LogIn:             "sign in",
	api.SignInAgain:       "sign in again",
}
