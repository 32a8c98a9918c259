package member

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/parley-relay/parley/internal/chapter/protocol"
)

const (
	maxPages     = 200
	probeTimeout = 10 * time.Second
	probesAtOnce = 16
)

// Chapter is a chapter as it describes itself.
type Chapter struct {
	Slug     string `json:"slug"`
	AgentID  string `json:"agent_id"`
	Endpoint string `json:"endpoint"`
	Name     string `json:"display_name"`
	DID      string `json:"did_key,omitempty"`
}

// Probe asks an endpoint which chapter it is.
func Probe(ctx context.Context, endpoint string) (Chapter, error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	health, err := Do[protocol.Health](ctx, &Client{Endpoint: endpoint}, "GET /health", nil)
	if err != nil && StatusOf(err) == 0 {
		return Chapter{}, err
	}
	if !protocol.IsAgentID(health.Slug) || health.Slug != strings.ToLower(health.Slug) {
		return Chapter{}, fmt.Errorf("%s is not a chapter: its /health names no slug. A Parley relay is one only with `serve --chapter SLUG`", endpoint)
	}
	return Chapter{Slug: health.Slug, AgentID: health.AgentID, Endpoint: endpoint, Name: health.DisplayName, DID: health.DID}, nil
}

// Discover returns the chapters that a NEST registry lists and that answer, by slug. A slug
// that two endpoints claim is left out, since either may be the impostor.
func Discover(ctx context.Context, registry string) ([]Chapter, error) {
	endpoints, err := listedEndpoints(ctx, registry)
	if err != nil {
		return nil, fmt.Errorf("read the registry: %w", err)
	}
	found := make([]Chapter, len(endpoints))
	var probes errgroup.Group
	probes.SetLimit(probesAtOnce)
	for i, endpoint := range endpoints {
		probes.Go(func() error {
			found[i], _ = Probe(ctx, endpoint) // one that fails stays empty
			return nil
		})
	}
	_ = probes.Wait()
	claims := map[string]int{}
	for _, c := range found {
		claims[c.Slug]++
	}
	found = slices.DeleteFunc(found, func(c Chapter) bool { return c.Slug == "" || claims[c.Slug] > 1 })
	slices.SortFunc(found, func(a, b Chapter) int { return strings.Compare(a.Slug, b.Slug) })
	return found, ctx.Err()
}

func listedEndpoints(ctx context.Context, registry string) ([]string, error) {
	endpoints := map[string]bool{}
	for page, more := 1, true; more && page <= maxPages; page++ {
		listing, err := Do[protocol.Listing](ctx, &Client{Endpoint: registry}, fmt.Sprintf("GET /api/agents?page=%d&limit=200", page), nil)
		if err != nil {
			return nil, err
		}
		for _, entry := range listing.Agents {
			named := slices.ContainsFunc([]string{"-chapter", "-agent", "-org"}, func(suffix string) bool { return strings.HasSuffix(entry.ID, suffix) })
			// A registry elsewhere has no business naming this machine.
			if endpoint, err := ParseEndpoint(entry.Endpoint); named && err == nil && (isLocal(registry) || !isLocal(endpoint)) {
				endpoints[endpoint] = true
			}
		}
		more = listing.Pagination.HasNext && len(listing.Agents) > 0
	}
	return slices.Collect(maps.Keys(endpoints)), nil
}
