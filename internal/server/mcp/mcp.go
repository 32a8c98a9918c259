// Package mcp owns the MCP door: /mcp, where the whole network is a short list of tools,
// and /agents/{account}/{slug}/mcp, where one agent's capabilities are.
//
// It keeps no sessions, so any node can answer any request. One server of the official SDK
// speaks the protocol for both endpoints, and asks the request's [toolbox] for the tools.
package mcp

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/format/wire"
	"github.com/parley-relay/parley/internal/server/door"
	"github.com/parley-relay/parley/internal/server/oauth"
	"github.com/parley-relay/parley/internal/server/rest"
)

// unusualBody bounds a request that goes to the SDK, which decodes all of it several times over.
const unusualBody = 256 << 10

// toolbox is what one endpoint offers to one credential, for the length of a request.
type toolbox interface {
	instructions() (string, error)
	list() ([]*sdk.Tool, error)
	// call returns the tool's result, its refusal, or errNoSuchTool.
	call(name string, arguments []byte) (any, error)
}

// visit is one request, with all that a tool needs.
type visit struct {
	*door.House
	*door.Visit
	tools    toolbox
	declared []tool
	guard    func() error // of a large body, at an agent's endpoint
}

type visitKey struct{}

type server struct {
	*door.House
	public   *url.URL
	identity *sdk.Implementation
	// A list of tools changes only at an agent's endpoint, and a server says once whether its list can.
	network, agent http.Handler
	declared       []tool // by operations
	streams        streams
}

// Mount adds the MCP endpoints to a server.
func Mount(e *echo.Echo, house *door.House, routes []*rest.Route) error {
	s, err := newServer(house)
	if err != nil {
		return err
	}
	for _, route := range routes {
		if route.Tool.Name != "" {
			s.declared = append(s.declared, declaredTool(route))
		}
	}
	methods := []string{http.MethodPost, http.MethodGet, http.MethodDelete, http.MethodOptions}
	e.Match(methods, "/mcp", s.admit(s.serveNetwork))
	e.Match(methods, "/agents/:account/:slug/mcp", s.admit(s.serveAgent))
	return nil
}

func newServer(house *door.House) (s *server, err error) {
	s = &server{House: house, identity: &sdk.Implementation{Name: "parley", Title: "Parley", Version: "(devel)"}}
	if build, ok := debug.ReadBuildInfo(); ok && build.Main.Version != "" {
		s.identity.Version = build.Main.Version
	}
	s.streams.open = map[string]int{}
	s.network, s.agent = s.newHandler(false), s.newHandler(true)
	s.public, err = url.Parse(house.Registry.PublicURL)
	return s, err
}

func (s *server) newHandler(listChanges bool) http.Handler {
	// Logging is declared so that a host may set a level, though nothing is logged.
	capabilities := &sdk.ServerCapabilities{Tools: &sdk.ToolCapabilities{ListChanged: listChanges}, Logging: new(sdk.LoggingCapabilities)} //nolint:staticcheck // the earlier versions have it
	protocol := sdk.NewServer(s.identity, &sdk.ServerOptions{
		Capabilities: capabilities,
		SetCacheable: func(_ context.Context, _ sdk.Request, c *sdk.Cacheable) { c.CacheScope = "private" },
	})
	protocol.AddReceivingMiddleware(withTools)
	return sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return protocol }, &sdk.StreamableHTTPOptions{
		Stateless: true, JSONResponse: true, MaxRequestBodyBytes: unusualBody,
		DisableLocalhostProtection: true, // it would refuse a proxy on the same host; admit checks Origin instead
	})
}

// withTools answers from the request's toolbox what the SDK would answer from a fixed list.
func withTools(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, req sdk.Request) (sdk.Result, error) {
		v := ctx.Value(visitKey{}).(*visit)
		if call, ok := req.(*sdk.CallToolRequest); ok {
			return v.callTool(call)
		}
		result, err := next(ctx, method, req)
		if err != nil {
			return nil, err
		}
		switch result := result.(type) {
		case *sdk.InitializeResult:
			result.Instructions, err = v.tools.instructions()
		case *sdk.DiscoverResult:
			result.Instructions, err = v.tools.instructions()
		case *sdk.ListToolsResult:
			result.Tools, err = v.tools.list()
		}
		if err != nil {
			return nil, v.Refusal(v.Context, err)
		}
		return result, nil
	}
}

// admit checks where a request comes from and whose it is. A 401 says where to sign in.
func (s *server) admit(serve func(*visit) error) echo.HandlerFunc {
	return func(c echo.Context) error {
		req, header := c.Request(), c.Response().Header()
		if origin := req.Header.Get("Origin"); origin != "" {
			if !s.trusts(origin) {
				return api.Errorf(api.Forbidden, "a page at %.100q cannot use this relay's MCP endpoints", origin)
			}
			header.Set("Access-Control-Allow-Origin", origin)
			header.Set("Access-Control-Allow-Headers", "*, Authorization")
			header.Set("Access-Control-Expose-Headers", "WWW-Authenticate")
			header.Set("Vary", "Origin")
		}
		if req.Method == http.MethodOptions {
			return c.NoContent(http.StatusNoContent)
		}
		v := &visit{House: s.House, Visit: s.Visit(c), declared: s.declared}
		err := v.Authenticate()
		if api.CodeOf(err) == api.Unauthorized {
			challenge := fmt.Sprintf(`Bearer resource_metadata="%s%s%s", scope=%q`, s.Registry.PublicURL, oauth.ResourceMetadataPath, req.URL.EscapedPath(), api.RelayScope)
			if req.Header.Get("Authorization") != "" {
				challenge += `, error="invalid_token"`
			}
			header.Set("WWW-Authenticate", challenge)
		}
		if err != nil {
			return err
		}
		return serve(v)
	}
}

// trusts admits the relay's own pages, tools on the user's machine, and desktop
// applications, but no other web site: MCP asks this against DNS rebinding.
func (s *server) trusts(origin string) bool {
	u, err := url.Parse(origin)
	if err != nil || u.Scheme == "" {
		return false
	}
	return (u.Scheme != "http" && u.Scheme != "https") || strings.EqualFold(u.Host, s.public.Host) ||
		slices.Contains([]string{"localhost", "127.0.0.1", "::1"}, u.Hostname())
}

func (s *server) serveNetwork(v *visit) error {
	v.tools = networkBox{v}
	return s.serve(v, s.network)
}

func (s *server) serveAgent(v *visit) error {
	box, err := openAgentBox(v)
	if err != nil {
		return err
	}
	v.tools = box
	if v.Request().Method == http.MethodGet {
		return s.announce(box, nil)
	}
	v.guard = func() error { return s.Grants.MayCall(v.Ctx, v.Actor, box.offer.Target.ID, "") }
	return s.serve(v, s.agent)
}

func (s *server) serve(v *visit, protocol http.Handler) error {
	req := v.Request()
	if req.Method != http.MethodPost {
		v.Response().Header().Set("Allow", "POST")
		return api.Errorf(api.MethodNotAllowed, "this endpoint keeps no sessions, and takes only POST")
	}
	body, err := v.GuardedBody(door.PayloadBody, v.guard)
	if err != nil {
		return err
	}
	var m message
	if err := wire.UnmarshalLoosely(body, &m); err != nil { // a batch too, which would pass the rate limit as one request
		return writeMessage(v, http.StatusBadRequest, malformed(body, err))
	}
	if box, changes := v.tools.(*agentBox); changes && m.asksForToolChanges(req.Header) {
		return s.announce(box, m.ID)
	}
	if m.isUnknown(req.Header) {
		return writeMessage(v, http.StatusOK, answer{ID: m.ID, Error: &jsonrpc.Error{Code: jsonrpc.CodeMethodNotFound, Message: fmt.Sprintf("unknown method %.80q", m.Method)}})
	}
	if m.isPlainCall(req.Header) {
		return s.answerCall(v, m.ID, m.Params.Meta.Version != "", m.Params.Name, m.Params.Arguments)
	}
	if len(body) > unusualBody {
		return api.Errorf(api.PayloadTooLarge, "only a well-formed tools/call can be larger than %d KiB", unusualBody>>10).
			WithHint("check the request's id, and that its headers agree with it")
	}
	v.passTo(protocol, body)
	return nil
}

func (v *visit) passTo(protocol http.Handler, body []byte) {
	req := v.Request().WithContext(context.WithValue(v.Ctx, visitKey{}, v))
	req.Body = io.NopCloser(bytes.NewReader(body))
	req.Header.Set("Accept", "application/json, text/event-stream") // answers are JSON, which is all that ChakraMCP's clients and curl accept
	req.Header.Set("Content-Type", "application/json")
	protocol.ServeHTTP(v.Response(), req)
}
