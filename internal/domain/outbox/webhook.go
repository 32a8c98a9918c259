package outbox

import (
	"cmp"
	"context"
	"encoding/base64"
	"net/http"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/domain/auth"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/internal/format/wire"
	"github.com/parley-relay/parley/store"
)

// The methods here act on the webhook of the actor's user or, given an agentRef, on that agent's wake URL.

var (
	// WebhookSet is the audit action of setting a webhook or a wake URL.
	WebhookSet     = store.NewAction("webhook.set")
	webhookRemoved = store.NewAction("webhook.remove")
)

// eventTexts is all that a webhook ever says, since it may pass through a public service.
var eventTexts = map[api.NoticeKind]string{
	api.ApprovalWaiting:    "A call waits for your approval.",
	api.FriendshipProposal: "An agent proposes a friendship with one of yours.",
	api.AccessRequested:    "An agent asks for access to one of yours.",
	api.ContractProposal:   "An agent proposes a contract with one of yours.",
	api.ShareAccepted:      "One of your share links was accepted.",
	api.CallWaiting:        "A call waits in the agent's inbox.",
	api.WebhookTest:        "This is a test. Your webhook works.",
}

func postEvent(e *txn.Editor, hook store.Webhook, event api.WebhookEvent, notBefore time.Time) {
	address, err := OpenAddress(e.Kernel, hook.Sealed, hook.ID)
	if err != nil {
		return // the relay does not start under another master key, and a damaged webhook must not fail a call
	}
	event.Text, event.URL, event.CreatedAt = eventTexts[event.Kind], e.Kernel.PublicURL+"/", e.Now
	if address.Header == nil {
		address.Header = http.Header{}
	}
	// With these, an ntfy topic shows a sentence and a link in place of the JSON.
	for name, value := range map[string]string{"X-Template": "yes", "X-Title": "Parley", "X-Message": event.Text, "X-Click": event.URL} {
		address.Header.Set(name, value)
	}
	Queue(e, Post{
		Destination: hook.ID, AccountID: hook.AccountID, Maker: hook.Maker, Address: address, Body: wire.MustMarshal(event),
		notBefore: notBefore, repeatable: event.Kind == api.CallWaiting || event.Kind == api.WebhookTest, tracked: true,
	})
}

// holder is the user or the agent that a webhook belongs to.
type holder struct {
	id, accountID string
	agent         store.Agent // zero for a user
	noun          string
	unset         *api.Error
}

func findHolder(v *txn.Viewer, agentRef string) (holder, error) {
	if err := cmp.Or(v.RefuseGuest("register a URL"), v.Actor.RequireOwner()); err != nil {
		return holder{}, err
	}
	if agentRef == "" { // it hears of all the user's accounts
		user := store.Users.Ref(v, v.Actor.UserID)
		return holder{id: user.ID, accountID: user.AccountID, noun: "webhook", unset: api.Errorf(api.NotFound, "you have no webhook").WithStep(api.SetWebhook)}, v.Actor.RequireUnconfined()
	}
	agent, err := v.OwnAgent(agentRef)
	return holder{agent.ID, agent.AccountID, agent, "wake URL for " + agent.Ref(), api.Errorf(api.NotFound, "you have no wake URL for %s", agent.Ref()).WithStep(api.SetWakeURL, agent.Ref())}, err
}

func webhook(v *txn.Viewer, agentRef string) (holder, store.Webhook, error) {
	h, err := findHolder(v, agentRef)
	if err != nil {
		return h, store.Webhook{}, err
	}
	hook, set := store.Webhooks.Get(v, h.id)
	if !set {
		err = h.unset
	}
	if err == nil && !txn.Entitled(v, hook.Maker, v.Now) {
		err = api.Errorf(api.NotFound, "the %s has ended with the credential or the member that set it", h.noun).WithHint("set it again")
	}
	return h, hook, err
}

// SetWebhook replaces a webhook, and with it the secret that signs it.
func (o *Outbox) SetWebhook(ctx context.Context, actor txn.Actor, agentRef string, req api.WebhookRequest) (api.Webhook, error) {
	h, err := o.Read(ctx, actor, func(v *txn.Viewer) (holder, error) { return findHolder(v, agentRef) })
	if err != nil {
		return api.Webhook{}, err
	}
	if h.agent.Mode() == api.Push {
		return api.Webhook{}, api.Errorf(api.Conflict, "%s is a push agent, so each call wakes it already", h.agent.Ref())
	}
	address := Address{URL: strings.TrimSpace(req.URL), SigningKey: auth.Random(32)}
	if req.Bearer != "" {
		bearer := strings.TrimSpace(req.Bearer)
		if bearer == "" || !httpguts.ValidHeaderFieldValue(bearer) || len(bearer) > 8192 {
			return api.Webhook{}, api.Errorf(api.InvalidRequest, "bearer must be one line of up to 8,192 bytes, and cannot be blank")
		}
		address.Header = http.Header{"Authorization": {"Bearer " + bearer}}
	}
	if err := o.Egress.ReserveURL(ctx, actor, h.accountID, "url", address.URL); err != nil {
		return api.Webhook{}, err
	}
	return o.Manage(ctx, actor, func(e *txn.Editor) (api.Webhook, error) {
		h, err := findHolder(e.Viewer, h.agent.ID)
		if err != nil {
			return api.Webhook{}, err
		}
		if err := e.Spend(txn.NewEdits, 1); err != nil {
			return api.Webhook{}, err
		}
		DropWebhook(e, h.id)
		hook := store.Webhook{ID: store.NewID(), HolderID: h.id, AccountID: h.accountID, CreatedAt: e.Now, Maker: e.Maker(h.accountID)}
		hook.Sealed = sealAddress(o.Kernel, address, hook.ID)
		store.Webhooks.Put(e.Tx, hook)
		markWakeURL(e, h.agent, true)
		e.LogInAccount(WebhookSet, h.accountID, h.id, "set a "+h.noun)
		shown := showWebhook(hook, address)
		shown.Secret = "whsec_" + base64.StdEncoding.EncodeToString(address.SigningKey)
		return shown, nil
	})
}

// Webhook returns a webhook, and how its latest delivery went.
func (o *Outbox) Webhook(ctx context.Context, actor txn.Actor, agentRef string) (api.Webhook, error) {
	return o.Read(ctx, actor, func(v *txn.Viewer) (api.Webhook, error) {
		_, hook, err := webhook(v, agentRef)
		if err != nil {
			return api.Webhook{}, err
		}
		address, err := OpenAddress(o.Kernel, hook.Sealed, hook.ID)
		shown, outcome := showWebhook(hook, address), store.PostOutcomes.Ref(v, hook.ID)
		shown.LastTriedAt, shown.LastError = api.OrNil(outcome.At), api.OrNil(outcome.Error)
		return shown, err
	})
}

// TestWebhook queues a test event, and returns the webhook once a delivery has been tried, or has had time to be.
func (o *Outbox) TestWebhook(ctx context.Context, actor txn.Actor, agentRef string) (shown api.Webhook, err error) {
	hook, err := o.Write(ctx, actor, store.Outbox, func(e *txn.Editor) (store.Webhook, error) {
		h, hook, err := webhook(e.Viewer, agentRef)
		if err == nil {
			store.PostOutcomes.Delete(e.Tx, hook.ID)
			postEvent(e, hook, api.WebhookEvent{Kind: api.WebhookTest, AgentID: h.agent.ID}, e.Now)
		}
		return hook, err
	})
	if err != nil {
		return shown, err
	}
	err = o.Await(ctx, outcomeTopic(hook.ID), postTimeout+txn.RecheckEvery, func(bool) (done bool, err error) {
		shown, err = o.Webhook(ctx, actor, agentRef)
		return shown.LastTriedAt != nil, err
	})
	return shown, err
}

// RemoveWebhook deletes a webhook, with whatever was still to be sent to it.
func (o *Outbox) RemoveWebhook(ctx context.Context, actor txn.Actor, agentRef string) error {
	return o.Remove(ctx, actor, func(e *txn.Editor) error {
		h, hook, err := webhook(e.Viewer, agentRef)
		// One that has stopped can be removed too, since reinstating its maker would start it again.
		if hook.ID == "" {
			return err
		}
		DropWebhook(e, h.id)
		markWakeURL(e, h.agent, false)
		e.LogInAccount(webhookRemoved, h.accountID, h.id, "removed the "+h.noun)
		return nil
	})
}

// markWakeURL puts the fact on the agent's own record, so that a call need not look for one.
func markWakeURL(e *txn.Editor, agent store.Agent, has bool) {
	if agent.Live() {
		agent.HasWakeURL = has
		store.Agents.Put(e.Tx, agent)
	}
}

// DropWebhook removes a user's webhook or an agent's wake URL, with its queued posts.
func DropWebhook(e *txn.Editor, holderID string) {
	if hook, set := store.Webhooks.Get(e, holderID); set {
		CancelPosts(e, hook.ID)
		store.Webhooks.Delete(e.Tx, holderID)
	}
}

func showWebhook(hook store.Webhook, address Address) api.Webhook {
	return api.Webhook{URL: address.URL, HasBearer: address.Header.Get("Authorization") != "", CreatedAt: hook.CreatedAt}
}
