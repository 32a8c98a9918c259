package search

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/binary"
	"maps"
	"slices"
	"strings"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/delegation/manifest"
	"github.com/parley-relay/parley/internal/domain/outbox"
	"github.com/parley-relay/parley/internal/domain/search/index"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/registry"
	"github.com/parley-relay/parley/store"
)

// Limits of a search.
const (
	usualHits    = 20
	maxHits      = 100
	maxQuery     = 300 // characters
	maxKeywords  = 24
	offersPerHit = 20
)

// Discover searches the agents that the actor can see, by what it can see of them. With no
// words it lists them, newest first. The actor may be Nobody where sign-up is open.
func (d *Directory) Discover(ctx context.Context, actor txn.Actor, q api.DiscoveryQuery) (api.DiscoveryPage, error) {
	q.Scope = strings.ToLower(strings.TrimSpace(q.Scope)) // as manifests hold them
	query, err := parseQuery(q)
	err = cmp.Or(d.checkSearcher(actor), err)
	if err == nil {
		err = d.updateCatalogue(ctx)
	}
	if err != nil {
		return api.DiscoveryPage{}, err
	}
	return d.Read(ctx, actor, func(v *txn.Viewer) (page api.DiscoveryPage, err error) {
		unmatchable := q.Verified || (len(query.Words) == 0 && strings.TrimSpace(q.Text) != "")
		if err := v.RefuseGuest("browse"); err != nil || unmatchable {
			return page, err
		}
		reader := d.searcher(v)
		query.Audiences, query.Known = slices.Collect(maps.Keys(reader.audiences)), reader.known
		var keep func(*listing) bool
		if q.Scope != "" || q.Callable {
			keep = func(l *listing) bool {
				inScope := q.Scope == "" || (outbox.InForce(l.mandate, v.Now) && manifest.Allows(l.mandate.Scopes, q.Scope))
				return inScope && (!q.Callable || reader.canCall(l))
			}
		}
		found, hits, total := d.catalogue.search(query, keep)
		shown := make([]api.Profile, min(len(found), query.Limit))
		fitting := txn.Fitting(api.Page{Limit: query.Limit}, len(shown), func(i int) api.Profile {
			shown[i] = reader.show(found[i], offersPerHit)
			return shown[i]
		})
		page = api.DiscoveryPage{Agents: shown[:fitting], Total: total}
		if fitting < len(found) {
			raw, _ := binary.Append(nil, binary.BigEndian, hits[fitting-1]) // a hit has a fixed size
			page.NextCursor = new(base64.RawURLEncoding.EncodeToString(raw))
		}
		return page, nil
	})
}

// Profile returns an agent as a search would show it, with all its capabilities and their schemas.
func (d *Directory) Profile(ctx context.Context, actor txn.Actor, ref string) (api.Profile, error) {
	if err := d.checkSearcher(actor); err != nil {
		return api.Profile{}, err
	}
	if err := d.updateCatalogue(ctx); err != nil {
		return api.Profile{}, err
	}
	return d.Read(ctx, actor, func(v *txn.Viewer) (api.Profile, error) {
		agent, err := v.Agent(ref)
		if err != nil {
			return api.Profile{}, err
		}
		l := readListing(v, agent)
		l.capabilities = slices.SortedFunc(slices.Values(registry.Capabilities(v, agent)), byCapabilityName)
		profile := d.searcher(v).show(l, len(l.capabilities))
		profile.Capabilities = fittingOffers(profile.Capabilities)
		return profile, nil
	})
}

func (s searcher) canCall(l *listing) bool {
	return slices.ContainsFunc(l.capabilities, func(c store.Capability) bool {
		standing := s.standing(l.agent, c)
		return standing == api.StandingGranted || standing == api.StandingPublic
	})
}

// fittingOffers keeps the profile of an agent from before the limits on capabilities within
// one answer. Like a search, it leaves out the schemas, and then the offers at the end.
func fittingOffers(offers []api.Offer) []api.Offer {
	offer := func(i int) api.Offer { return offers[i] }
	if txn.Fitting(api.Page{}, len(offers), offer) == len(offers) {
		return offers
	}
	for i := range offers {
		offers[i].InputSchema, offers[i].OutputSchema = nil, nil
	}
	return offers[:txn.Fitting(api.Page{}, len(offers), offer)]
}

func byCapabilityName(a, b store.Capability) int { return cmp.Compare(a.Name, b.Name) }

// checkSearcher keeps the directory from strangers, unless any of them could sign up and read it anyway.
func (d *Directory) checkSearcher(actor txn.Actor) error {
	if actor == txn.Nobody && !d.OpenSignup {
		return api.Errorf(api.Unauthorized, "the directory of this relay is for its users").WithStep(api.SignIn)
	}
	return nil
}

func parseQuery(q api.DiscoveryQuery) (query index.Query, err error) {
	if err := cmp.Or(
		txn.CheckText("q", q.Text, maxQuery), txn.CheckText("tags", q.Tags, registry.MaxTags*(txn.MaxName+1)), txn.CheckText("capability", q.Capability, maxQuery),
		txn.CheckChoice("mode", q.Mode, api.Pull, api.Push),
	); err != nil {
		return query, err
	}
	query = index.Query{Words: index.Keywords(q.Text), Limit: usualHits}
	if q.Limit > 0 {
		query.Limit = min(q.Limit, maxHits)
	}
	label := func(kind, name string) {
		name = strings.TrimSpace(name)
		if name != "" {
			query.Labels = append(query.Labels, kind+name)
		}
	}
	for tag := range strings.SplitSeq(q.Tags, ",") {
		label(tagLabel, tag)
	}
	if len(query.Words) > maxKeywords || len(query.Labels) > registry.MaxTags {
		return query, api.Errorf(api.InvalidRequest, "a search takes up to %d words and %d tags", maxKeywords, registry.MaxTags).
			WithHint("give a few keywords, since an agent must match them all")
	}
	label(capabilityLabel, q.Capability)
	label(modeLabel, string(q.Mode))
	label(resourceLabel, manifest.ResourceOf(q.Scope))
	if q.Scope != "" && (!strings.Contains(q.Scope, ":") || len(q.Scope) > maxQuery) {
		return query, api.Errorf(api.InvalidRequest, "scope must be resource:level, as in calendar:rw")
	}
	if q.Cursor != "" {
		query.After = new(index.Hit)
		raw, err := base64.RawURLEncoding.DecodeString(q.Cursor)
		if n, _ := binary.Decode(raw, binary.BigEndian, query.After); err != nil || n == 0 || n != len(raw) {
			return query, api.Errorf(api.InvalidRequest, "the cursor is not one that this list gave out")
		}
	}
	return query, nil
}

// search returns one hit more than the query's limit, which shows whether another page follows.
func (c *catalogue) search(query index.Query, keep func(*listing) bool) (found []*listing, hits []index.Hit, total int) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	if keep != nil {
		query.Keep = func(id index.ID) bool { return keep(c.listings[id]) }
	}
	query.Limit++
	hits, total = c.index.Search(query)
	for _, hit := range hits {
		found = append(found, c.listings[hit.ID])
	}
	return found, hits, total
}
