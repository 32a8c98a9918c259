// Package signin owns how an application or a machine gets a credential without seeing a
// password: OAuth 2.1's authorization code flow, and device pairing (RFC 8628).
//
// Both run the same way. The client asks; a signed-in owner answers with a [api.SignInChoice];
// the client exchanges its code for a credential, which the registry keeps as a connection.
//
// Anyone can ask, so asking never takes the Authority scope. A registration is not stored
// at all, and an exchange is judged on a plain read before it may write.
package signin

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/domain/dial"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/registry"
	"github.com/parley-relay/parley/store"
)

const (
	codeLife = 10 * time.Minute
	// An expired code is kept a while, so that its holder is told why it fails.
	keepExpired = 5 * time.Minute
)

// Service signs clients in to one relay.
type Service struct {
	// Documents fetches client ID metadata documents. Strangers choose their addresses,
	// so it reaches public ones only, whatever ranges the relay's agents may use.
	Documents http.RoundTripper

	reg     *registry.Registry
	fetched *lru.Cache[string, fetchedClient]
}

// New returns a Service. Call [Service.Run] for its background work.
func New(reg *registry.Registry) *Service {
	fetched, _ := lru.New[string, fetchedClient](256) // only a size below 1 is an error
	return &Service{Documents: dial.Guard{}.Transport(nil), reg: reg, fetched: fetched}
}

// Run forgets expired codes until ctx ends.
func (s *Service) Run(ctx context.Context, log *slog.Logger) {
	txn.Every(ctx, time.Minute, log, "forget expired sign-ins", s.Sweep)
}

// Sweep forgets the codes that expired a while ago.
func (s *Service) Sweep(ctx context.Context) error {
	for {
		stale, err := s.reg.Read(ctx, txn.Nobody, func(v *txn.Viewer) ([]store.SignIn, error) {
			return store.SignInsByExpiry.Below(v, store.SortableTime(v.Now.Add(-keepExpired)), 500), nil
		})
		if err != nil || len(stale) == 0 {
			return err
		}
		err = s.reg.DB.Update(ctx, store.SigningIn, func(tx store.Tx) error {
			for _, signIn := range stale {
				store.SignIns.Delete(tx, signIn.Hash)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
}

// Ask is what an owner is shown before they answer a sign-in.
type Ask struct {
	ClientName string // as the client gave it, so no proof of who it is
	Publisher  string // the host that vouches for the name, if the client has a metadata document
	Origin     string // where the code will be sent, or the address that a device asked from
	Endpoint   string // the one path at which the token will work, if there is one
	AsUser     bool
	Hints      api.AgentHints
}

func refuse(code, format string, args ...any) *api.OAuthError {
	return &api.OAuthError{Code: code, Description: fmt.Sprintf(format, args...)}
}

func asksAsUser(scope string) bool { return slices.Contains(strings.Fields(scope), api.OwnerScope) }

var agentEndpoint = regexp.MustCompile(`^/agents/[a-z0-9_-]{1,128}/[a-z0-9-]{1,32}/mcp$`)

// Endpoint reads a resource indicator (RFC 8707). One agent's MCP endpoint confines a token
// to its path. The relay and its /mcp both stand for the whole network, and give "".
func (s *Service) Endpoint(resource string) (string, error) {
	path, ours := strings.CutPrefix(strings.ToLower(strings.TrimSuffix(resource, "/")), strings.ToLower(s.reg.PublicURL))
	switch {
	case resource == "", ours && (path == "" || path == "/mcp"):
		return "", nil
	case ours && agentEndpoint.MatchString(path):
		return path, nil
	}
	return "", refuse("invalid_target", "the resource %.200q is not this relay's; give the client the URL %s/mcp", resource, s.reg.PublicURL)
}

// applyChoice records the actor's approval in a sign-in, making the agent first if it is new.
func (s *Service) applyChoice(ctx context.Context, actor txn.Actor, signIn *store.SignIn, choice api.SignInChoice) (api.AgentSummary, error) {
	signIn.DecidedBy, signIn.Manage = actor.CredentialID, choice.Manage
	switch {
	case actor.AgentID != "":
		return api.AgentSummary{}, actor.RequireOwner()
	case signIn.AsUser && actor.AccountID != "":
		return api.AgentSummary{}, api.Errorf(api.Forbidden, "this sign-in asks for all your accounts, and your credential is confined to one")
	case signIn.AsUser && !choice.Manage:
		return api.AgentSummary{}, api.Errorf(api.InvalidRequest, "this sign-in asks for all that you can do, and you have not agreed to that").
			WithHint("tick the box, or pass --manage, only if you started it yourself")
	case signIn.AsUser:
		return api.AgentSummary{}, nil
	}
	agent, err := s.chosenAgent(ctx, actor, choice)
	signIn.AgentID = agent.ID
	return agent, err
}

func (s *Service) chosenAgent(ctx context.Context, actor txn.Actor, choice api.SignInChoice) (api.AgentSummary, error) {
	if (choice.Agent == "") == (choice.Slug == "") {
		return api.AgentSummary{}, api.Errorf(api.InvalidRequest, "choose one of your agents, or else give the slug of a new one")
	}
	if choice.Agent != "" && choice.Visibility != "" {
		return api.AgentSummary{}, api.Errorf(api.InvalidRequest, "agent_visibility is only for a new agent").WithHint("leave it out, and change the agent itself")
	}
	if choice.Agent != "" {
		return s.reg.Read(ctx, actor, func(v *txn.Viewer) (api.AgentSummary, error) {
			agent, err := v.OwnAgent(choice.Agent)
			if err == nil {
				err = registry.CheckAccountOf(agent, choice.Account)
			}
			return v.Summary(agent.ID), err
		})
	}
	agent, err := s.reg.CreateAgent(ctx, actor, api.AgentRequest{Account: choice.Account, Slug: choice.Slug,
		DisplayName: new(cmp.Or(choice.DisplayName, choice.Slug)), Description: &choice.Description, Visibility: api.OrNil(choice.Visibility)})
	return agent.AgentSummary, err
}
