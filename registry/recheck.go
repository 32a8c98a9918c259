package registry

import (
	"context"

	"github.com/parley-relay/parley/a2a"
	"github.com/parley-relay/parley/store"
)

// FetchCard reads a push agent's card as a refresh would, and saves nothing.
func (reg *Registry) FetchCard(ctx context.Context, agent store.Agent) (a2a.Fetched, error) {
	return a2a.Fetch(ctx, reg.cardClient(agent.AccountID), agent.Gateway.CardURL, "")
}
