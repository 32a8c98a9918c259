package registry

import (
	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/store"
)

// CheckAccountOf refuses a request that confines an agent's credential to an account, by id or slug, that is not the agent's.
func CheckAccountOf(agent store.Agent, account string) error {
	if account != "" && account != agent.AccountID && account != agent.AccountSlug {
		return api.Errorf(api.InvalidRequest, "%s is not in the account %.80q", agent.Ref(), account).WithHint("leave the account out, or choose an agent in it")
	}
	return nil
}
