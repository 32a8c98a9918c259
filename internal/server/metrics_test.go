package server_test

import (
	"io"
	"net"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/server"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
	"github.com/parley-relay/parley/internal/testing/storetest"
)

// measured starts a relay with metrics, and returns a function that scrapes it.
func measured(t *testing.T, engine storetest.Engine) (*World, func() string) {
	listener := Must(new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0"))(t)
	return New(t, engine, func(c *server.Config) { c.Metrics = listener }), func() string {
		resp, err := http.Get("http://" + listener.Addr().String() + "/metrics")
		OK(t, err)
		defer resp.Body.Close()
		return string(Must(io.ReadAll(resp.Body))(t))
	}
}

func valueOf(t *testing.T, scrape, series string) float64 {
	t.Helper()
	match := regexp.MustCompile(`(?m)^` + regexp.QuoteMeta(series) + ` (.*)$`).FindStringSubmatch(scrape)
	if match == nil {
		t.Fatalf("there is no %s", series)
	}
	return Must(strconv.ParseFloat(match[1], 64))(t)
}

func TestMetricsFollowCallsThroughTheQueue(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, engine storetest.Engine) {
		w, scrape := measured(t, engine)
		ada, bob := w.Friends("ada", "bob")
		grant := bob.Allow(ada, "work")
		for range 4 {
			ada.Send(bob.Request("work", `{}`))
		}
		OK(t, bob.Answer(bob.Next(0), `{}`))
		claim := bob.Next(0)
		w.Clock.Advance(time.Minute)

		got := scrape()
		Equal(t, valueOf(t, got, `parley_calls_accepted_total{door="rest"}`), 4)
		Equal(t, valueOf(t, got, `parley_queue_depth{delivery="pull",state="queued"}`), 2)
		Equal(t, valueOf(t, got, `parley_queue_depth{delivery="pull",state="running"}`), 1)
		Equal(t, valueOf(t, got, `parley_queue_age_seconds{delivery="pull",state="queued"}`) >= 60, true)
		Equal(t, valueOf(t, got, `parley_commit_seconds_count{scope="inbox"}`) >= 7, true)

		Must(bob.Owner.RevokeGrant(t.Context(), grant.ID, ""))(t)
		Refused(t, bob.Answer(claim, `"late"`), api.AlreadySettled)
		Refused(t, ada.Try(bob.Request("work", `{}`)), api.GrantRevoked)
		w.HTTP("", "GET /made/up", "")

		Eventually(t, "the log is sealed", func() bool {
			got = scrape()
			return valueOf(t, got, "parley_audit_unsealed")+valueOf(t, got, "parley_sealer_lag_seconds") == 0
		})
		for series, want := range map[string]float64{
			`parley_calls_total{code="",door="rest",outcome="succeeded"}`:                  1,
			`parley_calls_total{code="revoked",door="rest",outcome="rejected"}`:            2,
			`parley_calls_total{code="revoked",door="rest",outcome="failed"}`:              1,
			`parley_calls_total{code="grant_revoked",door="rest",outcome="refused"}`:       1,
			`parley_queue_depth{delivery="pull",state="queued"}`:                           0,
			`parley_http_requests_total{door="rest",route="POST /v1/invoke",status="202"}`: 4,
		} {
			Equal(t, valueOf(t, got, series), want)
		}
		Lacks(t, got, "made/up", `door="unknown"`, ada.ID)
		Equal(t, w.HTTP("", "GET /metrics", "").Status, http.StatusNotFound)
	})
}

func TestMetricsTimePushes(t *testing.T) {
	t.Parallel()
	w, scrape := measured(t, storetest.Bolt)
	ada, bob := w.PushPair(NewGateway(t, Card03, func(c *RPC) {
		w.Clock.Advance(time.Second)
		c.Echo()
	}).URL, api.CapabilityEdit{})
	Ended(t, ada.Await(ada.Send(bob.Request("work", `{}`))), api.Succeeded, "")

	Eventually(t, "the push is counted", func() bool { return strings.Contains(scrape(), "parley_push_seconds_count 1\n") })
	Equal(t, valueOf(t, scrape(), "parley_push_seconds_sum") >= 1, true)
}
