package registry_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/server"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
	"github.com/parley-relay/parley/internal/testing/storetest"
	"github.com/parley-relay/parley/store"
)

func TestOwnerHearsOfWhatWaitsButNotWhatItSays(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		ctx, phone := t.Context(), NewReceiver(t)
		ada, bob := w.NewAgent("ada"), w.NewAgent("bob")
		hook := Must(bob.Owner.SetWebhook(ctx, "", api.WebhookRequest{URL: phone.URL, Bearer: "tk_1\n"}))(t)
		key := Must(base64.StdEncoding.DecodeString(strings.TrimPrefix(hook.Secret, "whsec_")))(t)

		ada.Befriend(bob)
		bob.AllowOn(ada, "book", api.Terms{RequireApproval: true})
		held := ada.Send(bob.Request("book", `{"why":"confidential"}`))
		Must(ada.RequestAccess(ctx, api.AccessAsk{Agent: bob.Ref(), Capability: "diary", Reason: "confidential"}))(t)
		for _, kind := range []string{"friendship_proposed", "approval_waiting", "access_requested"} {
			got := Receive(t, phone.Posts)
			Contains(t, got.Body, kind, got.Header.Get("X-Message"), w.URL)
			Lacks(t, got.Body, "confidential", "ada-bot", "book", "diary")
			mac := hmac.New(sha256.New, key)
			mac.Write([]byte(got.Header.Get("Webhook-Id") + "." + got.Header.Get("Webhook-Timestamp") + "." + got.Body))
			Equal(t, got.Header.Get("Webhook-Signature"), "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)))
			Equal(t, got.Header.Get("Authorization"), "Bearer tk_1")
		}
		Lacks(t, w.HTTP(bob.Owner.Key, "GET /v1/webhook", "").Body, "whsec_", "tk_1")

		// The proposal has been answered, so it is no longer news.
		notices := Must(bob.Notices(ctx, api.NoticeQuery{Limit: 1}))(t)
		Equal(t, []any{len(notices), notices[0].Kind, notices[0].InvocationID}, []any{1, api.ApprovalWaiting, held})
	})
}

func TestEachNoticeIsCollectedOnce(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		ctx := t.Context()
		ada, bob := w.Friends("ada", "bob")
		bob.Allow(ada, "work")
		expired := ada.Send(bob.Request("work", `{}`))
		w.Clock.Advance(25 * time.Hour)
		notices := Must(ada.Notices(ctx, api.NoticeQuery{WaitSecs: 20}))(t)
		Equal(t, []any{len(notices), notices[0].Kind, notices[0].InvocationID}, []any{1, api.InvocationExpired, expired})
		Refused(t, Err(bob.Notices(ctx, api.NoticeQuery{Agent: ada.ID})), api.Forbidden)

		for name := range strings.FieldsSeq("a b c d e") {
			Must(ada.RequestAccess(ctx, api.AccessAsk{Agent: bob.Ref(), Capability: name}))(t)
		}
		var collected atomic.Int32
		var wg sync.WaitGroup
		for _, collector := range []*Agent{bob, bob, bob.Via(w.SecondNode())} {
			wg.Go(func() {
				notices, _ := collector.Notices(ctx, api.NoticeQuery{})
				collected.Add(int32(len(notices)))
			})
		}
		wg.Wait()
		Equal(t, collected.Load(), 5)

		Must(ada.RequestAccess(ctx, api.AccessAsk{Agent: bob.Ref(), Capability: "f"}))(t)
		w.Clock.Advance(8 * 24 * time.Hour)
		w.Restart()
		Eventually(t, "the old notice is dropped", func() bool {
			return Must(store.Read(ctx, w.DB, func(r store.Reader) (bool, error) { return len(store.Notices.Scan(r, store.Range{})) == 0, nil }))(t)
		})
	})
}

func TestSleepingAgentIsWoken(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		ctx, starter := t.Context(), NewReceiver(t)
		ada, bob := w.Friends("ada", "bob")
		bob.Allow(ada, "work")
		Must(bob.Owner.SetWebhook(ctx, bob.ID, api.WebhookRequest{URL: starter.URL}))(t)
		id := ada.Send(bob.Request("work", `{"task":"confidential"}`))
		got := Receive(t, starter.Posts)
		Contains(t, got.Body, "call_waiting", bob.ID)
		Lacks(t, got.Body, "confidential")
		Equal(t, *ada.Get(id).Peer, api.Peer{Delivery: api.Pull})
		bob.Next(0)
		Equal(t, ada.Get(id).Peer.Online, true)

		starter.Status.Store(http.StatusServiceUnavailable)
		for range 10 {
			ada.Send(bob.Request("work", `{}`))
		}
		if n := len(queued(w)); n < 1 || n > 2 {
			t.Errorf("%d wakes are queued, want the one being tried and at most one more", n)
		}
		OK(t, bob.Owner.RemoveWebhook(ctx, bob.ID))
		ada.Send(bob.Request("work", `{}`))
		Equal(t, len(queued(w)), 0)
	})
}

func TestWebhookIsCheckedAsAGatewayIs(t *testing.T) {
	t.Parallel()
	w, to, ctx := New(t, storetest.Bolt), NewReceiver(t), t.Context()
	ada, bob := w.NewAgent("ada"), w.NewAgent("bob")
	set := func(o *Owner, agent, url string) error {
		return Err(o.SetWebhook(ctx, agent, api.WebhookRequest{URL: url}))
	}
	Refused(t, Err(ada.Owner.Webhook(ctx, "")), api.NotFound, "parley webhook set")
	Refused(t, set(ada.Owner, "", "topic"), api.InvalidRequest, "absolute")
	Refused(t, set(ada.Owner, "", w.URL+"/v1/invoke"), api.InvalidRequest, "own address")
	Refused(t, set(ada.Owner, bob.ID, to.URL), api.Forbidden)
	Refused(t, Err(ada.SetWebhook(ctx, ada.ID, api.WebhookRequest{URL: to.URL})), api.Forbidden)
	OK(t, set(ada.Owner, "", to.URL))
	Refused(t, set(bob.Owner, "", to.URL), api.InvalidRequest, "another account")

	to.Status.Store(http.StatusForbidden)
	Contains(t, *Must(ada.Owner.TestWebhook(ctx, ""))(t).LastError, "HTTP 403")
	Receive(t, to.Posts)

	w.Restart(func(c *server.Config) { c.AllowNets = nil })
	Refused(t, set(ada.Owner, ada.ID, to.URL), api.InvalidRequest, "--allow-net")
	Contains(t, *Must(ada.Owner.TestWebhook(ctx, ""))(t).LastError, "--allow-net")
	Equal(t, len(to.Posts), 0)
}

func TestOwnerIsNotDisturbedInQuietHours(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		ctx, phone := t.Context(), NewReceiver(t)
		ada, quiet := w.NewAgent("ada"), w.NewAgent("bob")
		other := quiet.Owner.NewAgent("other", api.AgentEdit{})
		Must(quiet.Owner.SetWebhook(ctx, "", api.WebhookRequest{URL: phone.URL}))(t)
		now := w.Clock.Now().UTC()
		Must(quiet.Owner.SetManifest(ctx, quiet.ID, api.Mandate{Scopes: []string{"calendar:rw"}, Limits: api.MandateLimits{
			QuietHours: &api.Hours{Zone: "UTC", Start: now.Add(-time.Hour).Format("15:04"), End: now.Add(time.Hour).Format("15:04")},
		}}))(t)
		ada.Befriend(quiet)
		ada.Befriend(other)
		Contains(t, Receive(t, phone.Posts).Body, other.ID)
		Eventually(t, "only the held event is left", func() bool { return len(queued(w)) == 1 })
		Equal(t, len(phone.Posts), 0)

		w.Clock.Advance(time.Hour)
		Contains(t, Receive(t, phone.Posts).Body, quiet.ID)
	})
}
