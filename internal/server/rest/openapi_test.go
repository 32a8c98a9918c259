package rest_test

import (
	"encoding/json"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/parley-relay/parley/api"
	. "github.com/parley-relay/parley/internal/relaytest"
	"github.com/parley-relay/parley/store/storetest"
)

func TestOpenAPIIsValidAndTrue(t *testing.T) {
	t.Parallel()
	w := New(t, storetest.Bolt)
	doc := Must(openapi3.NewLoader().LoadFromData([]byte(w.HTTP("", "GET /openapi.json", "").Body)))(t)
	OK(t, doc.Validate(t.Context()))
	Equal(t, doc.Servers[0].URL, w.URL)
	invoke := doc.Paths.Value("/v1/invoke").Post
	Equal(t, invoke.Parameters.GetByInAndName("query", "wait") != nil, true)
	Equal(t, invoke.RequestBody.Value.Content["application/json"].Schema.Value.Properties["input"] != nil, true)
	for _, schema := range doc.Components.Schemas { // so that an answer with an undescribed field fails
		schema.Value.AdditionalProperties.Has = new(false)
	}

	ada, bob := w.Admin.NewAgent("ada", api.AgentEdit{}), w.NewAgent("bob")
	ids := map[string]string{"agents": ada.ID, "orgs": ada.AccountID, "friendships": ada.Befriend(bob).ID, "grants": ada.Allow(bob, "work").ID}
	ids["invocations"] = bob.Send(ada.Request("work", `{"n":1}`))
	OK(t, ada.Answer(ada.Next(0), `[null]`))

	parameter, succeeded := regexp.MustCompile(`:(\w+)`), 0
	for _, route := range w.Server.REST.Routes {
		operation := doc.Paths.Value(parameter.ReplaceAllString(route.Path, "{$1}")).GetOperation(route.Method)
		Equal(t, operation.Security != nil, route.Open)
		if route.Method != http.MethodGet {
			continue
		}
		resource, _, _ := strings.Cut(strings.TrimPrefix(route.Path, "/v1/"), "/")
		answer := w.HTTP(w.Admin.Key, "GET "+parameter.ReplaceAllString(route.Path, ids[resource]), "")
		described := operation.Responses.Default()
		if answer.Status < 400 {
			described = operation.Responses.Status(answer.Status)
			succeeded++
		}
		content, body := described.Value.Content.Get(answer.Header.Get("Content-Type")), any(nil)
		if content == nil {
			t.Errorf("%s answers %s, which is not described", route.Path, answer.Header.Get("Content-Type"))
		} else if json.Unmarshal([]byte(answer.Body), &body) == nil {
			if err := content.Schema.Value.VisitJSON(body); err != nil {
				t.Errorf("%s: %.300v", route.Path, err)
			}
		}
	}
	Equal(t, succeeded > 25, true)
}
