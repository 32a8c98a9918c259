package txn

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/store"
)

const (
	onlineFor     = 5 * time.Minute
	sightingGrain = time.Minute // finer times are not worth a write
)

// sightings holds this node's recent sightings, so that noting one costs no write.
type sightings struct {
	mu      sync.Mutex // guards both maps
	recent  map[string]time.Time
	unsaved map[string]time.Time
}

func (s *sightings) Note(id string, now time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if now.Sub(s.recent[id]) < sightingGrain {
		return
	}
	if s.recent == nil {
		s.recent, s.unsaved = map[string]time.Time{}, map[string]time.Time{}
	}
	s.recent[id], s.unsaved[id] = now, now
}

// Seen notes that an agent has pulled from its inbox, or answered a push.
func (k *Kernel) Seen(agentID string) { k.Sightings.Note(agentID, k.Clock.Now()) }

// Presence says whether an agent has been heard from lately.
func (v *Viewer) Presence(agent store.Agent) api.Peer {
	seen := v.LastSeen(agent.ID)
	return api.Peer{Delivery: agent.Mode(), Online: v.Now.Sub(seen) < onlineFor, LastSeenAt: api.OrNil(seen)}
}

// LastSeen returns roughly when an agent or a credential was last active.
func (v *Viewer) LastSeen(id string) time.Time {
	s := &v.Kernel.Sightings
	s.mu.Lock()
	seen := s.recent[id]
	s.mu.Unlock()
	if v.Now.Sub(seen) >= sightingGrain {
		if saved := store.Sightings.Ref(v, id).At; saved.After(seen) {
			return saved
		}
	}
	return seen
}

// SaveSightings stores what this node has lately seen.
func (k *Kernel) SaveSightings(ctx context.Context) error {
	s, now := &k.Sightings, k.Clock.Now()
	s.mu.Lock()
	unsaved := maps.Clone(s.unsaved)
	maps.DeleteFunc(s.recent, func(id string, at time.Time) bool { return now.Sub(at) > sightingGrain && unsaved[id].IsZero() })
	clear(s.unsaved)
	s.mu.Unlock()
	if len(unsaved) == 0 {
		return nil
	}
	return k.DB.Update(ctx, store.Upkeep, func(tx store.Tx) error {
		for id, at := range unsaved {
			store.Sightings.Put(tx, store.Sighting{ID: id, At: at})
		}
		return nil
	})
}
