package registry

import (
	"slices"

	"github.com/parley-relay/parley/internal/domain/outbox"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/store"
)

// blameUnknownMakers is called as a member is removed or suspended. Wake URLs and gateways
// from before makers were kept become theirs, and so stop, unless the audit trail clears them.
func blameUnknownMakers(e *txn.Editor, member store.Member) {
	maker := store.Maker{UserID: member.UserID, AccountID: member.AccountID, At: member.JoinedAt}
	var wakeSetters, editors map[string][]string
	for _, agent := range store.AgentsByAccount.All(e, member.AccountID) {
		hook, hasHook := store.Webhooks.Get(e, agent.ID)
		unknownHook := hasHook && hook.Maker.UserID == ""
		unknownGateway := agent.Gateway != nil && agent.Gateway.Maker.UserID == ""
		if !agent.Live() || (!unknownHook && !unknownGateway) {
			continue
		}
		if editors == nil {
			wakeSetters = usersWhoDid(e.Viewer, member.AccountID, outbox.WebhookSet)
			editors = usersWhoDid(e.Viewer, member.AccountID, agentCreated, agentUpdated)
		}
		if users := wakeSetters[agent.ID]; unknownHook && (users == nil || users[0] == member.UserID) {
			hook.Maker = maker
			store.Webhooks.Put(e.Tx, hook)
			outbox.CancelPosts(e, hook.ID)
		}
		// The trail does not say which edit set the address, so any of them may have.
		if users := editors[agent.ID]; unknownGateway && (users == nil || slices.Contains(users, member.UserID)) {
			agent.Gateway = new(*agent.Gateway)
			agent.Gateway.Maker = maker
			store.Agents.Put(e.Tx, agent)
		}
	}
}

// usersWhoDid returns, by resource and latest first, the users whom an account's trail names for some actions.
func usersWhoDid(v *txn.Viewer, accountID string, actions ...store.Action) map[string][]string {
	users := map[string][]string{}
	query := store.AuditQuery{Accounts: []string{accountID}, Actions: actions, Limit: 500}
	for entries := v.Audit(query); len(entries) > 0; entries = v.Audit(query) {
		for _, entry := range entries {
			if entry.ActorUser != "" {
				users[entry.ResourceID] = append(users[entry.ResourceID], entry.ActorUser)
			}
			query.Before = entry.ID
		}
	}
	return users
}
