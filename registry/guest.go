package registry

import (
	"cmp"
	"encoding/hex"
	"strings"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/domain/auth"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/store"
)

// A guest is someone who came in by a share link, and whom no admin has admitted. They
// have no email and no password, only one private agent and its key, so they can do
// nothing that takes an owner credential. Beyond that, they see only their friends.

const firstAgentSlug = "assistant"

// AdmitGuest makes a guest and their agent. The rest of the transaction acts as them.
func AdmitGuest(e *txn.Editor, name string) (store.Agent, error) {
	name = cmp.Or(strings.TrimSpace(name), "Guest")
	if err := txn.CheckName("name", name); err != nil {
		return store.Agent{}, err
	}
	user := store.User{ID: store.NewID(), Name: name, Guest: true, CreatedAt: e.Now}
	e.Actor, e.Guest = txn.Actor{UserID: user.ID}, true
	// The slug is not theirs to choose, or a guest could pass for a user.
	account := openAccount(e, freeSlug(e.Viewer, "guest-"+hex.EncodeToString(auth.Random(3))), name, api.Individual)
	user.AccountID = account.ID
	store.Users.Put(e.Tx, user)
	e.LogInAccount(userSignedUp, account.ID, user.ID, "joined as the guest "+account.Slug)
	return addFirstAgent(e, account), nil
}

// ChooseAgent returns the agent of the actor's that is named or, with no ref, their only
// one. If they have none, it makes one.
func ChooseAgent(e *txn.Editor, ref string) (store.Agent, error) {
	if ref != "" {
		return e.OwnAgent(ref)
	}
	switch own := e.LiveAgents(); len(own) {
	case 0:
		account, err := e.Account("")
		if err != nil {
			return store.Agent{}, err
		}
		if err := e.Spend(txn.NewAgents, 1); err != nil {
			return store.Agent{}, err
		}
		return addFirstAgent(e, account), nil
	case 1:
		return own[0], nil
	default:
		return store.Agent{}, api.Errorf(api.InvalidRequest, "you have several agents").WithHint("name the one that will call, such as %s", own[0].Ref())
	}
}

func addFirstAgent(e *txn.Editor, account store.Account) store.Agent {
	agent := store.Agent{
		ID: store.NewID(), AccountID: account.ID, AccountSlug: account.Slug, Slug: firstAgentSlug,
		Name: account.Name, Visibility: api.Private, CreatedAt: e.Now, UpdatedAt: e.Now,
	}
	store.Agents.Put(e.Tx, agent)
	e.LogInAccount(agentCreated, account.ID, agent.ID, "saved the pull agent "+agent.Ref())
	return agent
}
