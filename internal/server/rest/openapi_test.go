package rest_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/api/op"
	"github.com/parley-relay/parley/client"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
	"github.com/parley-relay/parley/internal/testing/storetest"
)

var pathParameter = regexp.MustCompile(`:(\w+)`)

func openAPI(w *World) *openapi3.T {
	return Must(openapi3.NewLoader().LoadFromData([]byte(w.HTTP("", "GET /openapi.json", "").Body)))(w.T)
}

func TestOpenAPIIsValidAndSaysWhatIsRequiredAndAllowed(t *testing.T) {
	t.Parallel()
	w := New(t, storetest.Bolt)
	doc := openAPI(w)
	OK(t, doc.Validate(t.Context()))
	Equal(t, doc.Servers[0].URL, w.URL)
	for _, route := range w.Server.REST.Routes {
		Equal(t, doc.Paths.Value(pathParameter.ReplaceAllString(route.Path, "{$1}")).GetOperation(route.Method).Security != nil, (route.Credential <= op.Optional))
	}
	Equal(t, doc.Paths.Value("/v1/invoke").Post.Parameters.GetByInAndName("query", "wait") != nil, true)

	grants, call := doc.Paths.Value("/v1/grants"), doc.Components.Schemas["Invocation"].Value
	Equal(t, grants.Get.Parameters.GetByInAndName("query", "status").Schema.Value.Enum, []any{"active", "revoked", "expired"})
	Equal(t, grants.Post.RequestBody.Value.Required, true)
	Equal(t, doc.Components.Schemas["GrantRequest"].Value.Required, []string{"granter_agent_id", "grantee_agent_id", "capability_id"})
	Equal(t, call.Properties["status"].Value.Enum, []any{"pending", "in_progress", "succeeded", "failed", "rejected", "timeout"})
	Equal(t, call.Properties["waiting_for"].Value.Enum, []any{"approval", "input", nil})
}

// holdToOpenAPI puts a proxy before the relay, which reports each answer, and each accepted
// request, that does not fit the document. It returns the set of routes that have succeeded.
func holdToOpenAPI(w *World) *sync.Map {
	doc, mux, succeeded := openAPI(w), http.NewServeMux(), new(sync.Map)
	for _, schema := range doc.Components.Schemas { // so that an undescribed field fails
		schema.Value.AdditionalProperties.Has = new(false)
	}
	fit := func(what string, content openapi3.Content, mediaType string, body []byte) {
		var value any
		if described := content.Get(mediaType); described == nil && len(body) > 0 {
			w.T.Errorf("%s is %s, which is not described", what, mediaType)
		} else if json.Unmarshal(body, &value) == nil {
			if err := described.Schema.Value.VisitJSON(value); err != nil {
				w.T.Errorf("%s: %.300v", what, err)
			}
		}
	}
	relay := httputil.NewSingleHostReverseProxy(Must(url.Parse(w.URL))(w.T))
	for path, item := range doc.Paths.Map() {
		for method, operation := range item.Operations() {
			route := method + " " + path
			mux.HandleFunc(route, func(out http.ResponseWriter, req *http.Request) {
				sent, _ := io.ReadAll(req.Body) // the relay refuses a part of one
				answer := httptest.NewRecorder()
				req.Body = io.NopCloser(bytes.NewReader(sent))
				relay.ServeHTTP(answer, req)
				described := operation.Responses.Default()
				if answer.Code < 400 {
					described = cmp.Or(operation.Responses.Status(answer.Code), described)
					succeeded.Store(route, true)
					if operation.RequestBody != nil {
						fit("the request to "+route, operation.RequestBody.Value.Content, "application/json", sent)
					}
				}
				fit("the answer of "+route, described.Value.Content, answer.Header().Get("Content-Type"), answer.Body.Bytes())
				maps.Copy(out.Header(), answer.Header())
				out.WriteHeader(answer.Code)
				_, _ = answer.Body.WriteTo(out) // the client reports a failure
			})
		}
	}
	proxy := httptest.NewServer(mux)
	w.T.Cleanup(proxy.Close)
	w.URL = proxy.URL
	return succeeded
}

func TestRealRequestsAndAnswersFitOpenAPI(t *testing.T) {
	t.Parallel()
	w, ctx := New(t, storetest.Bolt), t.Context()
	succeeded := holdToOpenAPI(w)
	ada, bob := w.Friends("ada", "bob")
	owner, gateway := ada.Owner, NewGateway(t, Card03, func(*RPC) {})
	owner.NewAgent("gateway", api.AgentEdit{CardURL: &gateway.URL})
	Must(owner.Diagnose(ctx, ada.ID))(t)
	Must(owner.CreateOrg(ctx, api.OrgRequest{Slug: "studio"}))(t)
	Must(bob.Owner.AcceptInvite(ctx, Must(owner.InviteMember(ctx, "studio", api.InviteRequest{Email: bob.Owner.Email}))(t).Token))(t)
	Must(owner.SetWebhook(ctx, "", api.WebhookRequest{URL: NewReceiver(t).URL}))(t)

	ada.Offer("work", api.CapabilityEdit{MinTier: new(api.Tier(""))})
	request := Must(bob.RequestAccess(ctx, api.AccessAsk{Agent: ada.Ref(), Capability: "work"}))(t)
	request = Must(owner.AcceptRequest(ctx, request.ID, api.AccessReply{MaxCalls: 9, RequireApproval: true}))(t)
	link := Must(owner.CreateShare(ctx, api.ShareRequest{Agent: ada.ID, Capabilities: []string{"work"}, MaxUses: 2}))(t)
	Must(client.New(w.URL, "").AcceptShare(ctx, link.Token, api.ShareReply{}))(t)
	for _, a := range []*Agent{ada, bob} {
		Must(a.Owner.SetManifest(ctx, a.ID, api.Mandate{Scopes: []string{"calendar:rw"}}))(t)
	}
	contract := Must(ada.ProposeContract(ctx, api.ContractRequest{Target: bob.ID, Purpose: "meet", Scopes: []string{"calendar:rw"}}))(t)
	Must(owner.ApproveContract(ctx, contract.ID, contract.Hash))(t)

	call := bob.Send(ada.Request("work", `{"n":1}`))
	approve := func() api.Approval {
		return Must(owner.Approve(ctx, Must(owner.Approvals(ctx, api.Filter{}))(t).Items[0].ID))(t)
	}
	approve()
	ada.Next(0)
	Must(ada.Report(ctx, call, api.Progress{Message: "reading"}))(t)
	OK(t, ada.Respond(ctx, call, api.Result{Status: api.NeedsInput, Output: JSON(`"which?"`)}))
	Must(bob.Reply(ctx, call, api.Reply{Input: JSON(`"this"`)}))(t)
	approval := approve()
	OK(t, ada.Answer(ada.Next(30), `[null]`))
	Must(bob.CancelInvocation(ctx, bob.Send(ada.Request("work", `{}`))))(t)
	Refused(t, ada.Try(bob.Request("missing", `{}`)), api.NotFound)

	ids := map[string]string{
		"agents": ada.ID, "discovery": ada.ID, "orgs": "studio", "friendships": Must(ada.Friendships(ctx, api.Filter{}))(t).Items[0].ID, "grants": *request.GrantID, "invocations": call,
		"access-requests": request.ID, "share-links": link.Token, "contracts": contract.ID, "approvals": approval.ID,
	}
	for _, route := range w.Server.REST.Routes {
		resource, _, _ := strings.Cut(strings.TrimPrefix(route.Path, "/v1/"), "/")
		for _, key := range []string{owner.Key, w.Admin.Key} {
			if route.Method == http.MethodGet {
				w.HTTP(key, "GET "+pathParameter.ReplaceAllString(route.Path, cmp.Or(ids[resource], "missing")), "")
			}
		}
	}
	routes := 0
	for range succeeded.Range {
		routes++
	}
	if routes < 60 {
		t.Errorf("only %d routes succeeded", routes)
	}
}
