package registry

import (
	"cmp"
	"fmt"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/domain/outbox"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/store"
)

// LiveAccess lists who can act for an account, and where the relay sends what concerns it.
func LiveAccess(v *txn.Viewer, accountID string) []api.LiveAccess {
	var live []api.LiveAccess
	for _, m := range store.MembersByAccount.All(v, accountID) {
		user := store.Users.Ref(v, m.UserID)
		if user.AccountID == accountID {
			live = append(live, liveWebhook(v, user.ID, "notices for "+user.Email)...)
		} else {
			live = append(live, api.LiveAccess{Kind: "member", ID: user.ID, Description: user.Email + " has the role " + string(m.Role)})
		}
		for _, c := range store.CredentialsByUser.All(v, user.ID) {
			if c.AgentID == "" && homeOf(v, c) == accountID {
				live = append(live, liveKey(v, c, user.Email)...)
			}
		}
	}
	for _, agent := range store.LiveAgentsByAccount.All(v, accountID) {
		for _, c := range store.CredentialsByAgent.All(v, agent.ID) {
			live = append(live, liveKey(v, c, agent.Ref())...)
		}
		if agent.Gateway != nil {
			live = append(live, api.LiveAccess{Kind: "gateway", ID: agent.ID, Description: "calls to " + agent.Ref() + " go to " + agent.Gateway.Endpoint})
		}
		live = append(live, liveWebhook(v, agent.ID, "wake-ups for "+agent.Ref())...)
		live = append(live, liveSigners(v, agent)...)
	}
	return live
}

func liveKey(v *txn.Viewer, c store.Credential, actsAs string) []api.LiveAccess {
	if txn.IsSession(c) || txn.CheckLive(c, v.Now) != nil {
		return nil
	}
	kind := "key"
	if c.Kind != store.APIKey {
		kind = "connection"
	}
	return []api.LiveAccess{{Kind: kind, ID: c.ID, Description: fmt.Sprintf("%q (%s…) acts as %s", c.Name, c.Prefix, actsAs)}}
}

func liveWebhook(v *txn.Viewer, holderID, what string) []api.LiveAccess {
	hook, set := store.Webhooks.Get(v, holderID)
	if !set {
		return nil
	}
	address, _ := outbox.OpenAddress(v.Kernel, hook.Sealed, hook.ID) // a damaged one must still be listed
	return []api.LiveAccess{{Kind: "webhook", ID: hook.ID, Description: what + " go to " + cmp.Or(address.URL, "an address that cannot be read")}}
}

// liveSigners returns the keys that can sign envelopes as an agent.
func liveSigners(v *txn.Viewer, agent store.Agent) []api.LiveAccess {
	identity, found := store.IdentitiesByAgent.One(v, agent.ID)
	if !found {
		return nil
	}
	live := []api.LiveAccess{{Kind: "identity", ID: identity.TokenID, Description: identity.DID + " signs as " + agent.Ref()}}
	for _, sub := range store.SubagentsByToken.All(v, identity.TokenID) {
		if sub.RevokedAt.IsZero() && !store.Passed(sub.ExpiresAt, v.Now) {
			live = append(live, api.LiveAccess{Kind: "subagent", ID: sub.ID, Description: sub.DelegateID + " signs for " + agent.Ref()})
		}
	}
	return live
}
