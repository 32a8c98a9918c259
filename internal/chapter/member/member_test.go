package member_test

import (
	"bytes"
	"crypto/ed25519"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/parley-relay/parley/internal/chapter/member"
	"github.com/parley-relay/parley/internal/chapter/protocol"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
)

func serve(t *testing.T, answer func(*http.Request) string) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if body := answer(r); body != "" {
			fmt.Fprint(w, body)
		} else {
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func saying(t *testing.T, body string) string {
	return serve(t, func(*http.Request) string { return body })
}

func TestDiscoveryKeepsOnlyUnambiguousChapters(t *testing.T) {
	chapter := func(slug string) string { return saying(t, `{"slug":"`+slug+`","display_name":"Its own name"}`) }
	boston, rome := chapter("boston"), chapter("rome")
	pages := map[string]string{
		"1": fmt.Sprintf(`{"agents":[{"id":"skill-x-chapter","endpoint":%q},{"id":"y-agent","endpoint":%q},{"id":"paris-agent","endpoint":%q},
			{"id":"weather","endpoint":%q},{"id":"empty-agent"}],"pagination":{"hasNext":true}}`, boston, boston+"/", chapter("paris"), chapter("weather")),
		"2": fmt.Sprintf(`{"agents":[{"id":"twin-agent","endpoint":%q},{"id":"rome-org","endpoint":%q},{"id":"plain-agent","endpoint":%q},
			{"id":"broken-agent","endpoint":%q}]}`, chapter("paris"), rome, chapter(""), saying(t, "")),
	}
	registry := serve(t, func(r *http.Request) string { return pages[r.URL.Query().Get("page")] })
	Equal(t, Must(member.Discover(t.Context(), registry))(t),
		[]member.Chapter{{Slug: "boston", Endpoint: boston, Name: "Its own name"}, {Slug: "rome", Endpoint: rome, Name: "Its own name"}})
}

func TestNegotiation(t *testing.T) {
	Equal(t, Must(member.Negotiate(t.Context(), saying(t, `{"protocol_versions":["0.2","0.3","0.9"]}`)))(t), protocol.SchemeV03)
	Equal(t, Must(member.Negotiate(t.Context(), saying(t, "")))(t), protocol.SchemeV02)
	Contains(t, Err(member.Negotiate(t.Context(), saying(t, `{"protocol_versions":["0.9"]}`))).Error(), "only the versions")
}

func TestTheClientIsWary(t *testing.T) {
	Contains(t, Err(member.ParseEndpoint("http://boston.test")).Error(), "needs https")
	Contains(t, Err((&member.Client{Endpoint: saying(t, `{"error":"no such thing"}`)}).Intents(t.Context())).Error(), "no such thing")
	redirecting := httptest.NewServer(http.RedirectHandler(saying(t, "{}"), http.StatusTemporaryRedirect))
	defer redirecting.Close()
	Equal(t, member.StatusOf(Err((&member.Client{Endpoint: redirecting.URL}).Intents(t.Context()))), http.StatusTemporaryRedirect)
}

func TestARefusalWithStatus200IsNoStream(t *testing.T) {
	refusing := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json; charset=utf-8")
		fmt.Fprint(w, `{"error":"subscription not found"}`)
	}))
	defer refusing.Close()
	Contains(t, fmt.Sprint(Err((&member.Client{Endpoint: refusing.URL}).Stream(t.Context(), "s", nil))), "subscription not found")
}

func TestFollowResumesAfterABreak(t *testing.T) {
	frames := map[string]string{"": ": keepalive\n\nid: 4\nevent: a\ndata: {}\n\nid: 5\nevent: cut", "4": "id: 5\nevent: b\ndata: text\n\n"}
	c := &member.Client{Endpoint: serve(t, func(r *http.Request) string { return frames[r.Header.Get("Last-Event-ID")] })}
	var got []string
	OK(t, c.Follow(t.Context(), "s", nil, func(e protocol.Event) bool {
		got = append(got, fmt.Sprintf("%d %s %s", e.ID, e.Topic, e.Data))
		return len(got) < 2
	}, func() {}))
	Equal(t, got, []string{"4 a {}", `5 b "text"`})
}

func TestTheLedgerShowsAnyChange(t *testing.T) {
	public, key, _ := ed25519.GenerateKey(nil)
	path := filepath.Join(t.TempDir(), "audit.jsonl")
	ledger := member.Ledger(path)
	var writers sync.WaitGroup
	for range 10 {
		writers.Go(func() { OK(t, ledger.Append(key, time.Now(), "GET", "https://boston.test/api/intents", 200, nil)) })
	}
	writers.Wait()
	Equal(t, Must(ledger.Verify(public))(t), 10)

	whole := Must(os.ReadFile(path))(t)
	lines := bytes.SplitAfter(whole, []byte("\n"))
	for want, changed := range map[string][]byte{
		"line 1 ": bytes.Replace(whole, []byte(`"status":200`), []byte(`"status":201`), 1),
		"line 4 ": bytes.Join(slices.Delete(lines, 3, 4), nil),
	} {
		OK(t, os.WriteFile(path, changed, 0o600))
		Contains(t, Err(ledger.Verify(public)).Error(), want)
	}
}
