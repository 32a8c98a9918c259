package txn

import (
	"maps"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/store"
)

// Limit bounds something that users make. Nothing that takes access away counts against one.
// The relay's admins are exempt, as are all but guests under [Config.UnlimitedUsers].
type Limit struct {
	name        string // stored in tallies, so it must not change
	what        string
	user, guest int // a limit with no figure for guests is on something that they cannot do
}

// What one user can make in a day. Much of it stays in the store as history even when it
// has ended, so only a rate can bound it.
var (
	NewAgents      = Limit{"agents", "new agents", 1000, 0}
	NewOrgs        = Limit{"orgs", "new organizations", 25, 0}
	NewKeys        = Limit{"keys", "new keys and connections", 1000, 1}
	NewInvites     = Limit{"invites", "invitations", 200, 0}
	NewShares      = Limit{"shares", "new share links", 200, 0}
	NewGuests      = Limit{"guests", "guests admitted by share links", 1000, 0}
	NewGrants      = Limit{"grants", "new grants", 2000, 50}
	NewAsks        = Limit{"asks", "access requests and proposals", 1000, 50}
	NewManifests   = Limit{"manifests", "manifest versions", 200, 0}
	NewIdentities  = Limit{"identities", "identities and delegations", 1000, 20}
	NewEdits       = Limit{"edits", "saves of capabilities, agents, webhooks and settings", 5000, 0}
	NewSchemaBytes = Limit{"schema_bytes", "bytes of schemas and constraints", 32 << 20, 32 << 20}
)

// What can exist at once.
var (
	agentsOfAccount = Limit{what: "agents in one account", user: 1000}
	orgsOfUser      = Limit{what: "organizations that one user owns", user: 25}
	keysOfUser      = Limit{what: "unrevoked keys of one user", user: 2000, guest: 1}
)

// These bind everyone, since they bound what one agent can put before others.
const (
	maxCapabilities = 256     // of one agent
	maxSchemaBytes  = 4 << 20 // of one agent's capabilities together
	maxDailyAsks    = 500     // from one agent
)

const day = 24 * time.Hour

// of returns the limit for a user, unless they have none.
func (l Limit) of(v *Viewer, userID string) (most int, limited bool) {
	user := store.Users.Ref(v, userID)
	if user.Guest {
		return l.guest, true
	}
	return l.user, !user.Admin && !v.Kernel.UnlimitedUsers
}

// checkRoom refuses one more of something that the actor's user has the limit of.
func (v *Viewer) checkRoom(l Limit, count func() int) error {
	if most, limited := l.of(v, v.Actor.UserID); limited && count() >= most {
		return api.Errorf(api.Conflict, "the limit of %d %s has been reached", most, l.what).WithHint("remove one that is no longer needed")
	}
	return nil
}

// spender keeps the tally of a user's agents apart from the user's, so that an agent
// which runs wild cannot stop its owner.
func (a Actor) spender() string {
	if a.AgentID != "" {
		return store.Pair(a.UserID, "agents")
	}
	return a.UserID
}

// Afford refuses what [Editor.Spend] would refuse.
func (v *Viewer) Afford(l Limit, amount int) error {
	if most, limited := l.of(v, v.Actor.UserID); limited {
		return v.checkTally(v.Actor.spender(), l, most, amount)
	}
	return nil
}

// Spend counts an amount against the actor's daily limit, or refuses it. It needs the Authority scope.
func (e *Editor) Spend(l Limit, amount int) error { return e.SpendAs(e.Actor, l, amount) }

// SpendAs is [Editor.Spend] for something that another user is answerable for.
func (e *Editor) SpendAs(actor Actor, l Limit, amount int) error {
	if most, limited := l.of(e.Viewer, actor.UserID); limited && amount > 0 {
		return e.addToTally(actor.spender(), l, most, amount)
	}
	return nil
}

// AffordAsk refuses what [Editor.SpendAsk] would refuse.
func (v *Viewer) AffordAsk(agentID string) error {
	if err := v.checkTally(agentID, NewAsks, maxDailyAsks, 1); err != nil {
		return err
	}
	return v.Afford(NewAsks, 1)
}

// SpendAsk counts a request or a proposal against both its agent and the actor.
func (e *Editor) SpendAsk(agentID string) error {
	if err := e.Spend(NewAsks, 1); err != nil {
		return err
	}
	return e.addToTally(agentID, NewAsks, maxDailyAsks, 1)
}

func (v *Viewer) todaysTally(spender string) store.DailyTally {
	today := v.Now.Truncate(day)
	if tally := store.DailyTallies.Ref(v, spender); !tally.Day.Before(today) {
		return tally
	}
	return store.DailyTally{Spender: spender, Day: today}
}

func (v *Viewer) checkTally(spender string, l Limit, most, amount int) error {
	tally := v.todaysTally(spender)
	if tally.Used[l.name]+amount <= most {
		return nil
	}
	return api.Errorf(api.QuotaExhausted, "that would pass the limit of %d %s in one day", most, l.what).
		WithHint("try again after midnight, UTC").RetryIn(tally.Day.Add(day).Sub(v.Now))
}

func (e *Editor) addToTally(spender string, l Limit, most, amount int) error {
	if err := e.checkTally(spender, l, most, amount); err != nil {
		return err
	}
	tally := e.todaysTally(spender)
	used := map[string]int{}
	maps.Copy(used, tally.Used) // the cache shares the old map
	used[l.name] += amount
	tally.Used = used
	store.DailyTallies.Put(e.Tx, tally)
	return nil
}

// SpendOnCapability counts the saving of a capability, and checks that its agent has room for it.
// An agent that is already past a limit can still change one in a way that adds nothing.
func (e *Editor) SpendOnCapability(c store.Capability, edit api.CapabilityEdit) error {
	size := func(c store.Capability) int { return len(c.InputSchema) + len(c.OutputSchema) }
	old, exists := store.Capabilities.Get(e, c.ID)
	if growth := size(c) - size(old); growth > 0 {
		others := store.CapabilitiesByAgent.All(e, c.AgentID)
		total := growth
		for _, other := range others {
			total += size(other)
		}
		switch {
		case !exists && len(others) >= maxCapabilities:
			return api.Errorf(api.Conflict, "the agent has reached the limit of %d capabilities", maxCapabilities).
				WithHint("delete one, or give the rest to another agent")
		case total > maxSchemaBytes:
			return api.Errorf(api.Conflict, "the agent's schemas would pass the limit of %d MiB together", maxSchemaBytes>>20).
				WithHint("shorten them, or give some capabilities to another agent")
		}
	}
	if err := e.Spend(NewSchemaBytes, len(edit.InputSchema)+len(edit.OutputSchema)); err != nil {
		return err
	}
	return e.Spend(NewEdits, 1)
}

// SpendOnAgent counts the saving of an agent, and checks that its account has room for a new one.
func (e *Editor) SpendOnAgent(agent store.Agent) error {
	if _, exists := store.Agents.Get(e, agent.ID); exists {
		return e.Spend(NewEdits, 1)
	}
	if err := e.checkRoom(agentsOfAccount, func() int { return len(store.LiveAgentsByAccount.Keys(e, agent.AccountID)) }); err != nil {
		return err
	}
	return e.Spend(NewAgents, 1)
}

// SpendOnKey counts a new key against its limits.
func (e *Editor) SpendOnKey() error {
	if err := e.checkRoom(keysOfUser, func() int { return len(store.UnrevokedKeysByUser.Keys(e, e.Actor.UserID)) }); err != nil {
		return err
	}
	return e.Spend(NewKeys, 1)
}

// SpendOnOrg counts a new organization against its limits.
func (e *Editor) SpendOnOrg() error {
	err := e.checkRoom(orgsOfUser, func() (owned int) {
		for _, m := range e.Memberships() {
			if m.Role == api.RoleOwner && store.Accounts.Ref(e, m.AccountID).Type == api.Organization {
				owned++
			}
		}
		return owned
	})
	if err != nil {
		return err
	}
	return e.Spend(NewOrgs, 1)
}
