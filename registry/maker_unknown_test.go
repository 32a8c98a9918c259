package registry_test

import (
	"testing"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/domain/txn"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
	"github.com/parley-relay/parley/store"
)

func TestWhatHasNoRecordedMakerEndsWithWhoeverSetIt(t *testing.T) {
	for _, ending := range []string{"removal", "suspension", "another's removal"} {
		t.Run(ending, func(t *testing.T) {
			Each(t, func(t *testing.T, w *World) {
				ctx, gateway, eve := t.Context(), NewGateway(t, Card03, (*RPC).Echo), w.NewAgent("eve")
				ada, bob := newTeam(w)
				Must(eve.Owner.AcceptInvite(ctx, inviteToTeam(w, ada.Client, eve.Owner.Email).Token))(t)
				call := newTeamAgent(w, bob, api.AgentEdit{CardURL: &gateway.URL})
				pushID := Must(ada.Agent(ctx, "acme/desk"))(t).ID
				pullID := Must(ada.CreateAgent(ctx, api.AgentRequest{Account: "acme", Slug: "pull"}))(t).ID
				Must(bob.SetWebhook(ctx, pullID, api.WebhookRequest{URL: NewReceiver(t).URL}))(t)
				OK(t, w.Server.Registry.Do(ctx, txn.Nobody, store.Authority, func(e *txn.Editor) error {
					hook, agent := store.Webhooks.Ref(e, pullID), store.Agents.Ref(e, pushID)
					agent.Gateway = new(*agent.Gateway)
					hook.Maker, agent.Gateway.Maker = store.Maker{}, store.Maker{}
					store.Webhooks.Put(e.Tx, hook)
					store.Agents.Put(e.Tx, agent)
					return nil
				}))

				switch ending {
				case "removal":
					OK(t, ada.RemoveMember(ctx, "acme", bob.Email))
				case "suspension":
					Must(w.Admin.SuspendUser(ctx, bob.Email))(t)
				default:
					OK(t, ada.RemoveMember(ctx, "acme", eve.Owner.Email))
				}

				stays := ending == "another's removal"
				Equal(t, []bool{Err(ada.Webhook(ctx, pullID)) == nil, eve.Try(call) == nil}, []bool{stays, stays})
			})
		})
	}
}
