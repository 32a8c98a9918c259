package search

import (
	"slices"

	"github.com/google/uuid"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/delegation/manifest"
	"github.com/parley-relay/parley/internal/domain/outbox"
	"github.com/parley-relay/parley/internal/domain/search/index"
	"github.com/parley-relay/parley/store"
)

// listing is an agent with all that a search shows of it. It is replaced, never changed.
type listing struct {
	agent        store.Agent
	accountName  string
	capabilities []store.Capability // by name, without their schemas
	mandate      *api.Mandate       // of its latest manifest
	friends      int
	social       bool
}

func readListing(r store.Reader, agent store.Agent) *listing {
	l := &listing{agent: agent, accountName: store.Accounts.Ref(r, agent.AccountID).Name, mandate: outbox.LatestMandate(r, agent.ID)}
	for _, capability := range store.CapabilitiesByAgent.All(r, agent.ID) {
		l.addCapability(capability)
	}
	for _, f := range store.FriendshipsOf(r, agent.ID) {
		l.addFriendship(f)
	}
	return l
}

func (l *listing) addCapability(c store.Capability) {
	if l != nil && c.Live() {
		c.InputSchema, c.OutputSchema = nil, nil
		at, _ := slices.BinarySearchFunc(l.capabilities, c, byCapabilityName)
		l.capabilities = slices.Insert(l.capabilities, at, c)
	}
}

func (l *listing) addFriendship(f store.Friendship) {
	if l != nil && f.Live() {
		l.social = true
		if f.Accepted() {
			l.friends++
		}
	}
}

func searchID(id string) index.ID {
	parsed, _ := uuid.Parse(id) // the store made it
	return index.ID(parsed)
}

// How much a word counts for, by where it is.
const (
	inName                  = 12
	inTag                   = 9
	inCapabilityName        = 8
	inDescription           = 5
	inCapabilityDescription = 4
	inAccountName           = 3
)

func (l *listing) document() index.Document {
	agent := l.agent
	doc := index.Document{
		ID: searchID(agent.ID), Audience: audienceOf(agent.AccountID, agent.Visibility),
		Labels: []index.Label{{Name: modeLabel + string(agent.Mode())}},
		Fields: []index.Field{
			{Text: agent.Name, Weight: inName}, {Text: agent.Slug, Weight: inName}, {Text: agent.Description, Weight: inDescription},
			{Text: agent.AccountSlug, Weight: inAccountName}, {Text: l.accountName, Weight: inAccountName},
		},
	}
	for _, tag := range agent.Tags {
		doc.Fields, doc.Labels = append(doc.Fields, index.Field{Text: tag, Weight: inTag}), append(doc.Labels, index.Label{Name: tagLabel + tag})
	}
	for _, scope := range api.OrZero(l.mandate).Scopes {
		doc.Labels = append(doc.Labels, index.Label{Name: resourceLabel + manifest.ResourceOf(scope)})
	}
	for _, c := range l.capabilities {
		audiences := []index.Audience{audienceOf(agent.AccountID, c.Visibility)}
		if c.Visibility != api.Network {
			audiences = append(audiences, granteesOf(c.ID))
		}
		for _, audience := range audiences {
			doc.Labels = append(doc.Labels, index.Label{Name: capabilityLabel + c.Name, Audience: audience})
			doc.Fields = append(doc.Fields,
				index.Field{Text: c.Name, Weight: inCapabilityName, Audience: audience},
				index.Field{Text: c.Description, Weight: inCapabilityDescription, Audience: audience})
		}
	}
	return doc
}

// The kinds of label.
const (
	modeLabel       = "mode:"
	tagLabel        = "tag:"
	capabilityLabel = "capability:"
	resourceLabel   = "resource:" // of a scope, whose level and expiry are judged at the time of a search
)

func audienceOf(accountID string, visibility api.Visibility) index.Audience {
	if visibility == api.Network {
		return ""
	}
	return index.Audience(store.Pair(string(visibility), accountID))
}

func granteesOf(capabilityID string) index.Audience { return index.Audience(capabilityID) }
