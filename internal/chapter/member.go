package chapter

import (
	"cmp"
	"context"
	"slices"

	"github.com/parley-relay/parley/a2a"
	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/auth"
	"github.com/parley-relay/parley/internal/chapter/protocol"
	"github.com/parley-relay/parley/internal/signed"
	"github.com/parley-relay/parley/registry"
	"github.com/parley-relay/parley/store"
)

const (
	maxMembers    = 10_000 // past it, only the invited can join
	keptRotations = 64
)

// The reasons for which a member leaves.
const (
	selfRevoke   = "self_revoke"
	keyPanic     = "panic"
	leaderRemove = "leader_remove"
	expired      = "expired"
)

// OriginMismatch refuses a member that joins again under another origin.
type OriginMismatch struct{ Existing string }

func (o OriginMismatch) Error() string { return o.Unwrap().Error() }

func (o OriginMismatch) Unwrap() error {
	return api.Errorf(api.Conflict, "origin mismatch: this agent_id joined as %s, and an origin never changes", o.Existing)
}

// Join registers a member, trusting its key on first use. The request need not be signed,
// but only a signed one changes the profile of an existing member.
func (c *Chapter) Join(ctx context.Context, req Request, body protocol.JoinRequest) (protocol.Joined, error) {
	m, err := applicant(body)
	if err != nil {
		return protocol.Joined{}, err
	}
	if s := protocol.MemberSignature(req.Header); s.Value != "" {
		if err := c.verifyApplicant(ctx, req, s, m); err != nil {
			return protocol.Joined{}, err
		}
		m.Proven, m.Bound = true, audienceOf(req, s) != ""
	}
	return write(ctx, c, Caller{}, func(e *edit) (joined protocol.Joined, err error) {
		joined = protocol.Joined{AgentID: m.AgentID, Registered: true, Chapter: c.ID, Origin: m.Origin}
		if existing, found := store.ChapterMembersByAgentID.One(e, m.AgentID); found {
			joined.Origin = existing.Origin
			return joined, e.rejoin(existing, m, body)
		}
		switch {
		case body.InviteToken != "":
			m := m
			if m.Vouched, err = true, e.redeem(body.InviteToken); err == nil {
				e.admit(m)
			}
		case c.config.Join == JoinInvite:
			err = inviteRequired("ask a leader of this chapter for an invite_token")
		case e.state.Members >= maxMembers:
			err = inviteRequired("the chapter is full, so only the invited can join")
		case c.config.Join == JoinApproval:
			joined.Registered, joined.Status = false, protocol.PendingApproval
			joined.ApprovalID, err = e.apply(m)
		default:
			if err = e.spend(); err == nil {
				e.admit(m)
			}
		}
		return joined, err
	})
}

func inviteRequired(hint string) error {
	return api.Errorf(api.Forbidden, "invite_required").WithHint("%s", hint)
}

func applicant(body protocol.JoinRequest) (m store.ChapterMember, err error) {
	key, isKey := protocol.ParseKey(body.PublicKey)
	switch origin := cmp.Or(body.Origin, protocol.Sovereign); {
	case body.AgentID == "" || body.Name == "":
		return m, api.Errorf(api.InvalidRequest, "agent_id and name required")
	case origin != protocol.Sovereign && origin != protocol.OpenClaw:
		return m, api.Errorf(api.InvalidRequest, "invalid origin %.40q: use sovereign or openclaw", origin)
	case !protocol.IsAgentID(body.AgentID):
		return m, api.Errorf(api.InvalidRequest, "agent_id must be 1 to 64 of the characters A-Z a-z 0-9 - _ @ .")
	case !isKey:
		return m, api.Errorf(api.InvalidRequest, "public_key must be the 32 bytes of an Ed25519 key, in base64")
	default:
		m = store.ChapterMember{
			AgentID: body.AgentID, DID: signed.DID(key), Name: body.Name, Origin: origin, Role: protocol.RoleMember,
			Description: body.Description, Skills: body.Skills, Endpoint: body.Endpoint,
		}
	}
	if _, err := a2a.ParseURL(m.Endpoint); m.Endpoint != "" && err != nil {
		return m, api.Errorf(api.InvalidRequest, "endpoint: %v", err)
	}
	return m, cmp.Or(checkLine("name", m.Name, maxName), registry.CheckText("description", m.Description, maxText),
		registry.CheckText("endpoint", m.Endpoint, maxText), checkTags("skills", m.Skills, maxSkills))
}

func (c *Chapter) verifyApplicant(ctx context.Context, req Request, s protocol.Signature, m store.ChapterMember) error {
	key, err := s.Check(c.reg.Clock.Now(), c.v02Failure(req))
	if err != nil {
		return err
	}
	if s.DID != m.DID || s.Signer != m.AgentID {
		return protocol.KeyMismatch.Err()
	}
	return c.verify(ctx, req, s, key, false)
}

func (e *edit) rejoin(m, given store.ChapterMember, body protocol.JoinRequest) error {
	switch {
	case body.Origin != "" && body.Origin != m.Origin:
		return OriginMismatch{m.Origin}
	case given.DID != m.DID:
		return api.Errorf(api.Forbidden, "key_change_requires_rotation").WithHint("this agent_id has another key; rotate it, or choose another id")
	case !given.Proven:
		return nil
	case m.Bound && !given.Bound:
		return protocol.InvalidSignature.Err()
	}
	if body.InviteToken != "" && reduced(m) {
		if err := e.redeem(body.InviteToken); err != nil {
			return err
		}
		m.Vouched = true
	}
	m.Name, m.Proven, m.Bound, m.SeenAt = given.Name, true, given.Bound, e.Now
	m.Description, m.Endpoint = cmp.Or(given.Description, m.Description), cmp.Or(given.Endpoint, m.Endpoint)
	if given.Skills != nil {
		m.Skills = given.Skills
		e.state.Roster++
	}
	e.me = m
	return e.spend()
}

func (e *edit) admit(m store.ChapterMember) {
	m.ID, m.JoinedAt, m.SeenAt, m.ReviewAt = store.NewID(), e.Now, e.Now, e.Now.Add(day)
	store.ChapterMembers.Put(e.tx, m)
	e.state.Members++
	e.state.Roster++
	e.state.Week.Joined++
	e.state.Week.NewMembers = firstFew(e.state.Week.NewMembers, m.ID)
	e.publish(protocol.MemberJoined, protocol.Arrival{AgentID: m.AgentID, DID: m.DID, Name: m.Name, Skills: m.Skills, Origin: m.Origin})
}

// Members lists everyone, in the order in which they joined, for a member or a peer.
func (c *Chapter) Members(ctx context.Context, caller Caller) (protocol.Members, error) {
	return read(ctx, c, caller, func(v *view) (protocol.Members, error) {
		members := each(store.ChapterMembers.Scan(v, store.Range{}), showMember)
		return protocol.Members{Members: members, Total: len(members)}, nil
	})
}

func showMember(m store.ChapterMember) protocol.Member {
	return protocol.Member{AgentID: m.AgentID, Name: m.Name, Origin: m.Origin, DID: m.DID, Description: m.Description, Skills: m.Skills}
}

func (v *view) member(agentID string) (store.ChapterMember, error) {
	m, found := store.ChapterMembersByAgentID.One(v, agentID)
	if !found {
		return m, notFound("member")
	}
	return m, nil
}

func (v *view) party(id string) protocol.Party {
	m := store.ChapterMembers.Ref(v, id)
	return protocol.Party{AgentID: m.AgentID, Name: m.Name, Skills: m.Skills}
}

// Rotate replaces a member's key. The new key is unproven until it signs a request, or
// anyone could claim another's key, and with it their relay agent.
func (c *Chapter) Rotate(ctx context.Context, r protocol.Rotation) (protocol.Rotated, error) {
	if r.Kind != "rotation" || r.Scheme != protocol.SchemeV02 {
		return protocol.Rotated{}, api.Errorf(api.InvalidRequest, `kind must be "rotation", and scheme "ed25519"`)
	}
	// The signature is checked outside the update, which a forgery must not hold up.
	signer, err := read(ctx, c, Caller{}, func(v *view) (Caller, error) {
		m, found := store.ChapterMembersByAgentID.One(v, r.AgentID)
		if !found || m.Origin == protocol.OpenClaw {
			return Caller{}, api.Errorf(api.InvalidRequest, "only a member whose origin is sovereign can rotate its key")
		}
		return Caller{member: m.ID, did: m.DID}, c.checkRotation(v, m, r)
	})
	if err != nil {
		return protocol.Rotated{}, err
	}
	return write(ctx, c, signer, func(e *edit) (protocol.Rotated, error) {
		nonce := auth.Hash(r.Nonce)[:32]
		if slices.Contains(e.me.Rotations, nonce) {
			return protocol.Rotated{}, protocol.NonceReplay.Err()
		}
		key, _ := protocol.ParseKey(r.NewKey)
		// No allowance is drawn: it stores nothing new, and a leaked key must always be replaceable.
		e.me.DID, e.me.Proven, e.me.Rotations = signed.DID(key), false, lastFew(e.me.Rotations, nonce, keptRotations)
		e.save(e.me)
		return protocol.Rotated{AgentID: r.AgentID, Rotated: true, NewKey: r.NewKey}, nil
	})
}

func (c *Chapter) checkRotation(v *view, m store.ChapterMember, r protocol.Rotation) error {
	old, err := signed.ParseDID(m.DID)
	if err = cmp.Or(err, protocol.CheckTimestamp(r.Seconds(), v.Now)); err != nil {
		return err
	}
	switch key, isKey := protocol.ParseKey(r.NewKey); {
	case !protocol.IsNonce(r.Nonce):
		return protocol.MissingNonce.Err()
	case r.ChapterID != c.ID || !protocol.Verify(old, r.Message(), r.Signature):
		return protocol.InvalidSignature.Err()
	case !isKey || key.Equal(old):
		return protocol.InvalidDIDKey.Err()
	}
	return nil
}

// Remove ends a membership, at the member's own wish or a leader's. A member whose key
// has leaked gives the reason "panic".
func (c *Chapter) Remove(ctx context.Context, caller Caller, agentID, reason string) (protocol.Departure, error) {
	return write(ctx, c, caller, func(e *edit) (protocol.Departure, error) {
		if e.me.ID != "" && e.me.AgentID == agentID {
			if err := registry.CheckChoice("reason", reason, selfRevoke, keyPanic); err != nil {
				return protocol.Departure{}, err
			}
			return e.expel(e.me, cmp.Or(reason, selfRevoke)), nil
		}
		m, err := e.subordinate(agentID)
		if err != nil {
			return protocol.Departure{}, err
		}
		e.audit(memberRemoved, m.ID, "removed "+m.AgentID)
		return e.expel(m, leaderRemove), nil
	})
}

func (e *edit) expel(m store.ChapterMember, reason string) protocol.Departure {
	for _, approval := range store.PendingPetitions.All(e, m.ID) {
		e.refuse(approval, api.ApprovalLapsed)
	}
	for _, intent := range store.IntentsByMember.All(e, m.ID) {
		e.dropIntent(intent)
	}
	for _, call := range store.OpenCallsByMember.All(e, m.ID) {
		e.dropCall(call)
	}
	for _, event := range store.TrustEventsByMember.All(e, m.ID) {
		store.TrustEvents.Delete(e.tx, event.ID)
	}
	store.ChapterMembers.Delete(e.tx, m.ID)
	e.changed(m.ID)
	e.state.Members--
	e.state.Roster++
	departure := protocol.Departure{AgentID: m.AgentID, Reason: reason}
	e.publish(protocol.MemberLeft, departure)
	return departure
}
