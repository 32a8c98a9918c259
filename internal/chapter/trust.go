package chapter

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/chapter/protocol"
	"github.com/parley-relay/parley/store"
)

// The trust events that the chapter writes by itself.
const (
	matchAccepted    = "intent_match_accepted"
	responseAccepted = "call_response_accepted"
	inactiveDecay    = "inactive_decay"
	promotion        = "leader_promotion"
	demotion         = "leader_demotion"
)

// judgements are the trust events that a leader records.
var judgements = map[string]float64{
	"endorsement_received": 0.5, "intent_response_useful": 1, "conversation_completed_positive": 1,
	"skill_attested_by_trusted": 2, "revocation_received": -1, "complaint_validated": -3,
}

var tenures = []struct {
	days  int
	delta float64
}{{30, 1}, {90, 2}, {180, 5}, {365, 10}}

const (
	defaultPromotion = 25
	maxPromotion     = 100
	decayAfter       = 30 * day
	expireAfter      = 90 * day // of silence from a member with reduced trust
)

func leads(m store.ChapterMember) bool {
	return m.Role == protocol.RoleLeader || m.Role == protocol.RoleAdmin
}

// reduced does not look at the origin, which a member declares for itself.
func reduced(m store.ChapterMember) bool { return !m.Vouched && !leads(m) }

func tierOf(m store.ChapterMember) (tier protocol.Tier, next *float64) {
	tier = protocol.Tiers[0]
	for _, higher := range protocol.Tiers[1:] {
		if m.Score < higher.MinTrust {
			return tier, &higher.MinTrust
		}
		tier = higher
	}
	return tier, nil
}

// Trust returns a member's standing.
func (c *Chapter) Trust(ctx context.Context, caller Caller, agentID string) (protocol.Trust, error) {
	return read(ctx, c, caller, func(v *view) (protocol.Trust, error) {
		m, err := v.member(agentID)
		return v.showTrust(m), err
	})
}

func (v *view) showTrust(m store.ChapterMember) protocol.Trust {
	trust := protocol.Trust{AgentID: m.AgentID, Score: m.Score, Role: m.Role, Reduced: reduced(m)}
	trust.Tier, trust.NextTierMin = tierOf(m)
	if m.ID != v.me.ID && v.requireLeader() != nil { // the times of two histories would show who met whom
		return trust
	}
	if agent, linked := linkedAgent(v, m); linked && m.ID == v.me.ID {
		trust.RelayAgent = agent.Ref()
	}
	trust.History = each(store.TrustEventsByMember.Scan(v, m.ID, newest), func(t store.TrustEvent) protocol.TrustEvent {
		return protocol.TrustEvent{Kind: t.Kind, Delta: t.Delta, OccurredAt: t.At}
	})
	return trust
}

// score adds a term to a member's score, unless its occasion has counted before. The caller saves the member.
func (e *edit) score(m *store.ChapterMember, kind string, delta float64, occasion string) {
	event := store.TrustEvent{ID: store.NewID(), Member: m.ID, Kind: kind, Delta: delta, At: e.Now}
	if occasion != "" {
		event.Once = store.Pair(m.ID, store.Pair(kind, occasion))
	}
	if _, counted := store.TrustEventsByOccasion.One(e, event.Once); !counted && delta != 0 {
		m.Score += delta
		store.TrustEvents.Put(e.tx, event)
	}
}

// credit rewards a member for dealing with another, once for each, so that two cannot pump each other up.
func (e *edit) credit(id, kind string, other store.ChapterMember) {
	if m, found := store.ChapterMembers.Get(e, id); found && other.ID != "" && m.DID != other.DID {
		e.score(&m, kind, 0.5, other.ID)
		e.save(m)
	}
}

// save stores a member whose standing or key has changed.
func (e *edit) save(m store.ChapterMember) {
	store.ChapterMembers.Put(e.tx, m)
	e.changed(m.ID)
}

// changeStanding lets a leader alter another member. change returns what it did, for the audit log.
func (c *Chapter) changeStanding(ctx context.Context, caller Caller, agentID string, change func(*edit, *store.ChapterMember) string) (protocol.Trust, error) {
	return write(ctx, c, caller, func(e *edit) (protocol.Trust, error) {
		m, err := e.subordinate(agentID)
		if err == nil {
			err = e.spend()
		}
		if err != nil {
			return protocol.Trust{}, err
		}
		e.audit(standingChanged, m.ID, change(e, &m))
		e.save(m)
		return e.showTrust(m), nil
	})
}

// takesOnly refuses the fields of other changes of standing, which this one would ignore.
func takesOnly(req protocol.StandingChange, own string) error {
	for field, given := range map[string]bool{"min_score": req.MinScore != nil, "role": req.Role != "", "event_type": req.Event != ""} {
		if given && field != own {
			return api.Errorf(api.InvalidRequest, "%s belongs to another request; this one takes %s", field, own)
		}
	}
	return nil
}

// Promote lifts a member's reduced trust, and raises its score to a floor.
func (c *Chapter) Promote(ctx context.Context, caller Caller, agentID string, req protocol.StandingChange) (protocol.Trust, error) {
	if err := takesOnly(req, "min_score"); err != nil {
		return protocol.Trust{}, err
	}
	floor := *cmp.Or(req.MinScore, new(float64(defaultPromotion)))
	if floor < 0 || floor > maxPromotion {
		return protocol.Trust{}, api.Errorf(api.InvalidRequest, "min_score must be from 0 to %d", maxPromotion)
	}
	return c.changeStanding(ctx, caller, agentID, func(e *edit, m *store.ChapterMember) string {
		rise := max(floor-m.Score, 0)
		e.score(m, promotion, rise, "")
		m.Vouched, m.Promotion, m.Score = true, m.Promotion+rise, max(m.Score, floor) // whatever the sum was rounded to
		return fmt.Sprintf("promoted %s to at least %g", m.AgentID, floor)
	})
}

// Demote reduces a member's trust, and takes back what promotions gave it.
func (c *Chapter) Demote(ctx context.Context, caller Caller, agentID string, req protocol.StandingChange) (protocol.Trust, error) {
	if err := takesOnly(req, "no fields"); err != nil {
		return protocol.Trust{}, err
	}
	return c.changeStanding(ctx, caller, agentID, func(e *edit, m *store.ChapterMember) string {
		e.score(m, demotion, -m.Promotion, "")
		m.Vouched, m.Promotion = false, 0
		return "demoted " + m.AgentID
	})
}

// Judge records a trust event that takes a leader's word.
func (c *Chapter) Judge(ctx context.Context, caller Caller, agentID string, req protocol.StandingChange) (protocol.Trust, error) {
	if err := cmp.Or(takesOnly(req, "event_type"), requireChoice("event_type", req.Event, slices.Sorted(maps.Keys(judgements))...)); err != nil {
		return protocol.Trust{}, err
	}
	return c.changeStanding(ctx, caller, agentID, func(e *edit, m *store.ChapterMember) string {
		e.score(m, req.Event, judgements[req.Event], "")
		return "recorded " + req.Event + " for " + m.AgentID
	})
}

// SetRole is for the operator alone.
func (c *Chapter) SetRole(ctx context.Context, caller Caller, agentID string, req protocol.StandingChange) (protocol.Trust, error) {
	if err := cmp.Or(c.reg.RequireAdmin(ctx, caller.actor), takesOnly(req, "role"),
		requireChoice("role", req.Role, protocol.RoleMember, protocol.RoleLeader, protocol.RoleAdmin)); err != nil {
		return protocol.Trust{}, err
	}
	return c.changeStanding(ctx, caller, agentID, func(_ *edit, m *store.ChapterMember) string {
		m.Role = req.Role
		return "gave " + m.AgentID + " the role " + req.Role
	})
}

// review applies what time alone does to a member.
func (e *edit) review(m store.ChapterMember) {
	idle := e.Now.Sub(m.SeenAt)
	if reduced(m) && idle >= expireAfter {
		e.expel(m, expired)
		return
	}
	for _, tenure := range tenures {
		if int(e.Now.Sub(m.JoinedAt)/day) >= tenure.days {
			e.score(&m, fmt.Sprintf("tenure_milestone_%dd", tenure.days), tenure.delta, "tenure")
		}
	}
	if idle >= decayAfter && e.Now.Sub(m.DecayedAt) >= decayAfter && m.Score >= 1 {
		m.DecayedAt = e.Now
		e.score(&m, inactiveDecay, -1, "")
	}
	m.ReviewAt = e.Now.Add(day)
	e.save(m)
}
