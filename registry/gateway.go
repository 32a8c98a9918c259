package registry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/parley-relay/parley/a2a"
	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/domain/dial"
	"github.com/parley-relay/parley/internal/domain/egress"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/store"
)

// survey is what the relay found out about a gateway, before the transaction that saves it.
type survey struct {
	givenURL, override string
	card               a2a.Fetched
	origins            []string // the private ones among its addresses
	notes              []string
}

// surveyEdit fetches the card if the edit changes where the agent is reached. Otherwise it returns nil.
func (reg *Registry) surveyEdit(ctx context.Context, agent store.Agent, edit api.AgentEdit) (*survey, error) {
	current := api.OrZero(agent.Gateway)
	s := &survey{givenURL: current.GivenURL, override: current.EndpointOverride}
	txn.SetIfGiven(&s.givenURL, edit.CardURL)
	txn.SetIfGiven(&s.override, edit.EndpointOverride)
	if s.givenURL == "" || (edit.CardURL == nil && edit.EndpointOverride == nil) {
		return nil, nil
	}
	if err := s.checkAddress(ctx, reg, s.givenURL); errors.Is(err, dial.ErrRefused) {
		return nil, api.Errorf(api.InvalidRequest, "agent_card_url cannot be used: %v", err)
	}
	var err error
	s.card, err = a2a.Discover(ctx, reg.Egress.CardClient(agent.AccountID), s.givenURL)
	if err != nil {
		return nil, api.Errorf(api.InvalidRequest, "no usable agent card was found at %s", strings.ReplaceAll(err.Error(), "\n", "; nor at ")).
			WithStep(api.InspectCard)
	}
	return s, s.checkEndpoint(ctx, reg)
}

func (s *survey) checkEndpoint(ctx context.Context, reg *Registry) error {
	err := s.checkAddress(ctx, reg, cmp.Or(s.override, s.card.Endpoint))
	if errors.Is(err, dial.ErrRefused) {
		return api.Errorf(api.InvalidRequest, "the gateway's endpoint cannot be used: %v", err).
			WithHint("if the card gives the wrong one, set endpoint_override")
	}
	if err != nil {
		s.notes = append(s.notes, "The endpoint's host name does not resolve, so calls will wait until it does.")
	}
	if s.card.Advertised != "" && s.override == "" {
		s.notes = append(s.notes, fmt.Sprintf("The card advertises %s, so calls go to the card's own origin: %s.", s.card.Advertised, s.card.Endpoint))
	}
	for _, extension := range s.card.RequiredExtensions {
		s.notes = append(s.notes, fmt.Sprintf("The card requires the extension %.200s, which the relay does not speak.", extension))
	}
	return nil
}

func (s *survey) checkAddress(ctx context.Context, reg *Registry, address string) error {
	origins, err := reg.Egress.Resolve(ctx, address)
	s.origins = append(s.origins, origins...)
	return err
}

// into returns g with what the survey found.
func (s *survey) into(g store.Gateway) store.Gateway {
	card := s.card
	g.GivenURL, g.EndpointOverride, g.CardURL = s.givenURL, s.override, card.URL
	g.Endpoint, g.Binding, g.Dialect, g.Tenant = card.Endpoint, string(card.Binding), string(card.Dialect), card.Tenant
	g.Streaming, g.TextOnly = card.Streaming, card.TextOnly
	g.SecuritySchemes, g.WantsSecret, g.Notes = card.SecuritySchemes, card.WantsSecret, slices.Clone(s.notes)
	return g
}

// editGateway returns the agent's gateway after the edit, or nil if it is then a pull agent.
func editGateway(e *txn.Editor, agent store.Agent, edit api.AgentEdit, s *survey) (*store.Gateway, error) {
	if s == nil && (agent.Gateway == nil || edit.CardURL != nil) {
		if api.OrZero(edit.UpstreamAuth) != (api.UpstreamAuth{}) || api.OrZero(edit.EndpointOverride) != "" {
			return nil, api.Errorf(api.InvalidRequest, "upstream_auth and endpoint_override are for push agents").WithHint("give agent_card_url too")
		}
		store.CardChecks.Delete(e.Tx, agent.ID)
		return nil, nil
	}
	g := api.OrZero(agent.Gateway)
	if s != nil {
		if err := egress.Reserve(e, s.origins, agent.AccountID); err != nil {
			return nil, err
		}
		g = s.into(g)
		// An address is in plain view of the account, so it outlasts the key that set it.
		g.Maker = store.Maker{UserID: e.Actor.UserID, AccountID: agent.AccountID, At: e.Now}
		store.CardChecks.Put(e.Tx, nextCheck(agent.ID, s.card, e.Now))
	}
	if edit.UpstreamAuth != nil {
		sealAuth(e, &g, agent.ID, *edit.UpstreamAuth)
	} else if movesSecret(&g) {
		sealAuth(e, &g, agent.ID, api.UpstreamAuth{})
		g.Notes = append(g.Notes, erasedByMove)
	}
	return &g, nil
}

func endpointOf(g *store.Gateway) string { return cmp.Or(g.EndpointOverride, g.Endpoint) }

// InterfaceOf returns where and how a gateway is called.
func InterfaceOf(g *store.Gateway) a2a.Interface {
	return a2a.Interface{
		Endpoint: endpointOf(g), Binding: a2a.Binding(g.Binding), Dialect: a2a.Dialect(g.Dialect),
		Tenant: g.Tenant, Streaming: g.Streaming, TextOnly: g.TextOnly,
	}
}
