package registry

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/binary"
	"maps"
	"slices"
	"strings"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/manifest"
	"github.com/parley-relay/parley/internal/search"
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
func (reg *Registry) Discover(ctx context.Context, actor Actor, q api.DiscoveryQuery) (api.DiscoveryPage, error) {
	q.Scope = strings.ToLower(strings.TrimSpace(q.Scope)) // as manifests hold them
	query, err := parseQuery(q)
	if err = cmp.Or(reg.checkSearcher(actor), err); err == nil {
		err = reg.updateCatalogue(ctx)
	}
	if err != nil {
		return api.DiscoveryPage{}, err
	}
	return Read(ctx, reg, actor, func(v *Viewer) (page api.DiscoveryPage, err error) {
		unmatchable := q.Verified || (len(query.Words) == 0 && strings.TrimSpace(q.Text) != "")
		if err := v.RefuseGuest("browse"); err != nil || unmatchable {
			return page, err
		}
		reader := v.searcher()
		query.Audiences, query.Known = slices.Collect(maps.Keys(reader.audiences)), reader.known
		var keep func(*listing) bool
		if q.Scope != "" || q.Callable {
			keep = func(l *listing) bool {
				inScope := q.Scope == "" || (inForce(l.mandate, v.Now) && manifest.Allows(l.mandate.Scopes, q.Scope))
				return inScope && (!q.Callable || reader.canCall(l))
			}
		}
		found, hits, total := reg.catalogue.search(query, keep)
		shown := make([]api.Profile, min(len(found), query.Limit))
		fitting := Fitting(api.Page{Limit: query.Limit}, len(shown), func(i int) api.Profile {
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
func (reg *Registry) Profile(ctx context.Context, actor Actor, ref string) (api.Profile, error) {
	if err := reg.checkSearcher(actor); err != nil {
		return api.Profile{}, err
	}
	if err := reg.updateCatalogue(ctx); err != nil {
		return api.Profile{}, err
	}
	return Read(ctx, reg, actor, func(v *Viewer) (api.Profile, error) {
		agent, err := v.Agent(ref)
		if err != nil {
			return api.Profile{}, err
		}
		l := readListing(v, agent)
		l.capabilities = slices.SortedFunc(slices.Values(v.Capabilities(agent)), byCapabilityName)
		profile := v.searcher().show(l, len(l.capabilities))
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
	if Fitting(api.Page{}, len(offers), offer) == len(offers) {
		return offers
	}
	for i := range offers {
		offers[i].InputSchema, offers[i].OutputSchema = nil, nil
	}
	return offers[:Fitting(api.Page{}, len(offers), offer)]
}

func byCapabilityName(a, b store.Capability) int { return cmp.Compare(a.Name, b.Name) }

// checkSearcher keeps the directory from strangers, unless any of them could sign up and read it anyway.
func (reg *Registry) checkSearcher(actor Actor) error {
	if actor == Nobody && !reg.OpenSignup {
		return api.Errorf(api.Unauthorized, "the directory of this relay is for its users").WithStep(api.SignIn)
	}
	return nil
}

func parseQuery(q api.DiscoveryQuery) (query search.Query, err error) {
	if err := cmp.Or(
		CheckText("q", q.Text, maxQuery), CheckText("tags", q.Tags, maxTags*(maxName+1)), CheckText("capability", q.Capability, maxQuery),
		CheckChoice("mode", q.Mode, api.Pull, api.Push),
	); err != nil {
		return query, err
	}
	query = search.Query{Words: search.Keywords(q.Text), Limit: usualHits}
	if q.Limit > 0 {
		query.Limit = min(q.Limit, maxHits)
	}
	label := func(kind, name string) {
		if name = strings.TrimSpace(name); name != "" {
			query.Labels = append(query.Labels, kind+name)
		}
	}
	for tag := range strings.SplitSeq(q.Tags, ",") {
		label(tagLabel, tag)
	}
	if len(query.Words) > maxKeywords || len(query.Labels) > maxTags {
		return query, api.Errorf(api.InvalidRequest, "a search takes up to %d words and %d tags", maxKeywords, maxTags).
			WithHint("give a few keywords, since an agent must match them all")
	}
	label(capabilityLabel, q.Capability)
	label(modeLabel, string(q.Mode))
	label(resourceLabel, manifest.ResourceOf(q.Scope))
	if q.Scope != "" && (!strings.Contains(q.Scope, ":") || len(q.Scope) > maxQuery) {
		return query, api.Errorf(api.InvalidRequest, "scope must be resource:level, as in calendar:rw")
	}
	if q.Cursor != "" {
		query.After = new(search.Hit)
		raw, err := base64.RawURLEncoding.DecodeString(q.Cursor)
		if n, _ := binary.Decode(raw, binary.BigEndian, query.After); err != nil || n == 0 || n != len(raw) {
			return query, api.Errorf(api.InvalidRequest, "the cursor is not one that this list gave out")
		}
	}
	return query, nil
}

// search returns one hit more than the query's limit, which shows whether another page follows.
func (c *catalogue) search(query search.Query, keep func(*listing) bool) (found []*listing, hits []search.Hit, total int) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	if keep != nil {
		query.Keep = func(id search.ID) bool { return keep(c.listings[id]) }
	}
	query.Limit++
	hits, total = c.index.Search(query)
	for _, hit := range hits {
		found = append(found, c.listings[hit.ID])
	}
	return found, hits, total
}
