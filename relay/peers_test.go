package relay_test

import (
	"context"
	"fmt"
	"iter"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	sdk "github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2asrv"

	"github.com/parley-relay/parley/a2a"
	"github.com/parley-relay/parley/api"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
	"github.com/parley-relay/parley/internal/testing/storetest"
	"github.com/parley-relay/parley/internal/testing/testenv"
)

func checkEchoPeer(t *testing.T, ada, bob *Agent) {
	t.Helper()
	Equal(t, string(Must(ada.Call(t.Context(), bob.Request("work", `{"a":[1]}`)))(t)), `{"echo":{"a":[1]}}`)
	Ended(t, ada.Await(ada.Send(bob.Request("work", `{"fail":"out of rice"}`))), api.Failed, api.UpstreamFailed, "out of rice")
}

func TestOfficialGoSDKAsGateway(t *testing.T) {
	for _, binding := range []sdk.TransportProtocol{sdk.TransportProtocolJSONRPC, sdk.TransportProtocolHTTPJSON} {
		for _, streaming := range []bool{false, true} {
			t.Run(fmt.Sprint(binding, " streaming ", streaming), func(t *testing.T) {
				t.Parallel()
				started, cancelled := make(chan struct{}), make(chan struct{})
				handler := a2asrv.NewHandler(goAgent{started, cancelled})
				rpc := a2asrv.NewJSONRPCHandler(handler)
				if binding == sdk.TransportProtocolHTTPJSON {
					rpc = a2asrv.NewRESTHandler(handler)
				}
				var guarded atomic.Pointer[http.Handler]
				mux := http.NewServeMux()
				mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) { (*guarded.Load()).ServeHTTP(w, r) })
				gateway := httptest.NewServer(mux)
				t.Cleanup(gateway.Close)
				mux.Handle(a2asrv.WellKnownAgentCardPath, a2asrv.NewStaticAgentCardHandler(&sdk.AgentCard{
					Name:                "Echo",
					SupportedInterfaces: []*sdk.AgentInterface{sdk.NewAgentInterface(gateway.URL, binding)},
					Capabilities:        sdk.AgentCapabilities{Streaming: streaming},
				}))

				w := New(t, storetest.Bolt)
				ada, bob := w.PushPair(gateway.URL, api.CapabilityEdit{})
				guarded.Store(new(a2a.NewVerifier(w.URL, bob.ID).Wrap(rpc)))
				checkEchoPeer(t, ada, bob)
				if streaming {
					id := ada.Send(bob.Request("work", `{"hang":true}`))
					Receive(t, started)
					Must(ada.CancelInvocation(t.Context(), id))(t)
					Receive(t, cancelled)
				}
			})
		}
	}
}

type goAgent struct{ started, cancelled chan struct{} }

func (a goAgent) Execute(ctx context.Context, call *a2asrv.ExecutorContext) iter.Seq2[sdk.Event, error] {
	return func(yield func(sdk.Event, error) bool) {
		input, _ := call.Message.Parts[0].Data().(map[string]any)
		if !yield(sdk.NewSubmittedTask(call, call.Message), nil) {
			return
		}
		if input["hang"] == true {
			close(a.started)
			<-ctx.Done()
		} else if reason, ok := input["fail"].(string); ok {
			yield(sdk.NewStatusUpdateEvent(call, sdk.TaskStateFailed, sdk.NewMessage(sdk.MessageRoleAgent, sdk.NewTextPart(reason))), nil)
		} else if yield(sdk.NewArtifactEvent(call, sdk.NewDataPart(map[string]any{"echo": input})), nil) {
			yield(sdk.NewStatusUpdateEvent(call, sdk.TaskStateCompleted, nil), nil)
		}
	}
}

func (a goAgent) Cancel(_ context.Context, call *a2asrv.ExecutorContext) iter.Seq2[sdk.Event, error] {
	return func(yield func(sdk.Event, error) bool) {
		close(a.cancelled)
		yield(sdk.NewStatusUpdateEvent(call, sdk.TaskStateCanceled, nil), nil)
	}
}

func TestOfficialJavaScriptSDKAsGateway(t *testing.T) {
	for _, mode := range []string{"send", "stream"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			url := testenv.NodeServer(t, "gateway-0.3.js", mode)
			ada, bob := New(t, storetest.Bolt).PushPair(url, api.CapabilityEdit{})
			checkEchoPeer(t, ada, bob)
		})
	}
}

// ChakraMCP's mock claims 0.3, knows only SendMessage, and answers with a bare task.
func TestHybridGateway(t *testing.T) {
	t.Parallel()
	g := NewGateway(t, `{"supported_interfaces":[{"url":"$URL/a2a/jsonrpc","protocol_binding":"JSONRPC","protocol_version":"0.3"}],
		"security_schemes":{"s":{"http":{"scheme":"Bearer","bearer_format":"JWT"}}},"default_input_modes":["application/json"]}`,
		func(c *RPC) {
			switch input := string(c.Params.Message.Parts[0].Data); {
			case c.Method != "SendMessage":
				c.Fail(200, -32601, "Method not found")
			case strings.Contains(input, "fail"):
				c.Reply(`{"id":"t","status":{"state":"failed","message":"out of rice"}}`)
			default:
				c.Reply(`{"id":"t","status":{"state":"completed"},"artifacts":[{"parts":[{"data":{"echo":` + input + `}}]}]}`)
			}
		})
	ada, bob := New(t, storetest.Bolt).PushPair(g.URL, api.CapabilityEdit{})
	checkEchoPeer(t, ada, bob)
	found := Must(bob.Owner.Agent(t.Context(), bob.ID))(t).Gateway
	Equal(t, []any{found.Dialect, found.NeedsUpstreamAuth, len(g.Requests)}, []any{"hybrid", false, 2})
}

// The real OpenClaw gateway advertises localhost, knows only fixed tokens, refuses others
// with HTTP 500, shows its model only text, and streams whole tasks with no final event.
func TestOpenClawGateway(t *testing.T) {
	t.Parallel()
	g := NewGateway(t, `{"protocolVersion":"0.3.0","url":"http://localhost:1/a2a/jsonrpc","capabilities":{"streaming":true},
		"defaultInputModes":["text"],"securitySchemes":{"bearer":{"type":"http","scheme":"bearer"}}}`,
		func(c *RPC) {
			if c.Request.Header.Get("Authorization") != "Bearer s3cret" {
				c.Fail(500, -32603, "General processing error.")
				return
			}
			parts := "[{\"kind\":\"text\",\"text\":\"```json\\n{\\\"recipes\\\": [9007199254740993]}\\n```\"}]"
			c.Stream(Task("working"))
			c.Stream(`{"kind":"task","id":"t1","status":{"state":"completed","message":{"role":"agent","parts":` + parts + `}},"artifacts":[{"parts":` + parts + `}]}`)
		})
	w := New(t, storetest.Bolt)
	ada, bob := w.PushPair(g.URL, api.CapabilityEdit{Description: new("Three ideas."), OutputSchema: JSON(`{"required":["recipes"]}`)})
	Equal(t, Must(bob.Owner.Agent(t.Context(), bob.ID))(t).Gateway.NeedsUpstreamAuth, true)
	Ended(t, ada.Await(ada.Send(bob.Request("work", `{}`))), api.Failed, api.UpstreamFailed, "upstream_auth")
	Receive(t, g.Requests)

	Must(bob.Owner.UpdateAgent(t.Context(), bob.ID, api.AgentEdit{UpstreamAuth: &api.UpstreamAuth{Bearer: "s3cret\n"}}))(t)
	input := `{"notes":"` + strings.Repeat("x", 3000) + `"}`
	Equal(t, string(Must(ada.Call(t.Context(), bob.Request("work", input)))(t)), `{"recipes":[9007199254740993]}`)
	got := Receive(t, g.Requests)
	Equal(t, []any{got.Request.URL.Path, len(got.Params.Message.Parts), got.Claims(a2a.TokenHeader)["aud"]}, []any{"/a2a/jsonrpc", 1, bob.ID})
	Contains(t, got.Params.Message.Parts[0].Text, "work", "Three ideas.", input, `{"required":["recipes"]}`, "JSON only")
}
