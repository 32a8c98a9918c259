package registry

import (
	"context"
	"errors"
	"reflect"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/parley-relay/parley/a2a"
	"github.com/parley-relay/parley/internal/domain/egress"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/store"
)

// A card is fetched again when its Cache-Control says, within these bounds.
const (
	soonestRefresh = time.Minute
	usualRefresh   = 10 * time.Minute // with no Cache-Control, and after a failure
	latestRefresh  = time.Hour
)

var cardRefreshed = store.NewAction("agent.refresh")

func nextCheck(agentID string, card a2a.Fetched, now time.Time) store.CardCheck {
	wait := usualRefresh
	if card.MaxAge > 0 {
		wait = min(max(card.MaxAge, soonestRefresh), latestRefresh)
	}
	return store.CardCheck{AgentID: agentID, ETag: card.ETag, NextAt: now.Add(wait)}
}

func (reg *Registry) refreshDueCards(ctx context.Context) error {
	due, err := reg.Read(ctx, txn.Nobody, func(v *txn.Viewer) ([]store.CardCheck, error) {
		return store.CardChecksByTime.Below(v, store.SortableTime(v.Now), 256), nil
	})
	var fetches errgroup.Group
	fetches.SetLimit(16)
	for _, check := range due {
		fetches.Go(func() error { return reg.refreshCard(ctx, check) })
	}
	return errors.Join(err, fetches.Wait())
}

// refreshCard fetches one card. If that fails, the last good one stays.
func (reg *Registry) refreshCard(ctx context.Context, check store.CardCheck) error {
	inbox := store.Inbox(check.AgentID)
	agent, err := reg.Write(ctx, txn.Nobody, inbox, func(e *txn.Editor) (store.Agent, error) {
		if !store.CardChecks.Ref(e, check.AgentID).NextAt.Equal(check.NextAt) {
			return store.Agent{}, nil // another node has taken it
		}
		taken := check
		taken.NextAt = e.Now.Add(usualRefresh)
		store.CardChecks.Put(e.Tx, taken)
		return store.Agents.Ref(e, check.AgentID), nil
	})
	if err != nil || agent.Gateway == nil {
		return err
	}
	card, failure := a2a.Fetch(ctx, reg.Egress.CardClient(agent.AccountID), agent.Gateway.CardURL, check.ETag)
	if errors.Is(failure, a2a.ErrNotModified) {
		card.ETag, failure = check.ETag, nil
	} else if failure == nil {
		failure = reg.adoptCard(ctx, agent, card)
	}
	return reg.Do(ctx, txn.Nobody, inbox, func(e *txn.Editor) error {
		if current := store.Agents.Ref(e, agent.ID); !current.Live() || !current.UpdatedAt.Equal(agent.UpdatedAt) {
			return nil // its owner has edited it meanwhile
		}
		next := nextCheck(agent.ID, card, e.Now)
		if failure != nil {
			next.ETag, next.Error = check.ETag, failure.Error()
		}
		store.CardChecks.Put(e.Tx, next)
		return nil
	})
}

func (reg *Registry) adoptCard(ctx context.Context, agent store.Agent, card a2a.Fetched) error {
	s := &survey{givenURL: agent.Gateway.GivenURL, override: agent.Gateway.EndpointOverride, card: card}
	if err := s.checkEndpoint(ctx, reg); err != nil {
		return err
	}
	g := s.into(*agent.Gateway)
	if movesSecret(&g) {
		return errors.New("the card now names " + originOf(&g) + ", and upstream_auth is pinned to " + g.AuthOrigin +
			"; to follow the card, set agent_card_url and upstream_auth again")
	}
	if reflect.DeepEqual(&g, agent.Gateway) {
		return nil
	}
	return reg.Do(ctx, txn.Nobody, store.Authority, func(e *txn.Editor) error {
		current := store.Agents.Ref(e, agent.ID)
		if !reflect.DeepEqual(current, agent) {
			return nil
		}
		if err := egress.Reserve(e, s.origins, agent.AccountID); err != nil {
			return err
		}
		current.Gateway = &g
		store.Agents.Put(e.Tx, current)
		e.LogInAccount(cardRefreshed, agent.AccountID, agent.ID, "read a changed card for "+agent.Ref())
		return nil
	})
}

// FetchCard reads a push agent's card as a refresh would, and saves nothing.
func (reg *Registry) FetchCard(ctx context.Context, agent store.Agent) (a2a.Fetched, error) {
	return a2a.Fetch(ctx, reg.Egress.CardClient(agent.AccountID), agent.Gateway.CardURL, "")
}
