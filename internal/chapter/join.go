package chapter

import (
	"cmp"
	"context"

	"github.com/parley-relay/parley/a2a"
	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/chapter/protocol"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/internal/format/signed"
	"github.com/parley-relay/parley/store"
)

const maxMembers = 10_000 // past it, only the invited can join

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
			err = e.redeem(body.InviteToken)
			if err == nil {
				invited := m
				invited.Vouched = true
				e.admit(invited)
			}
		case c.config.Join == JoinInvite:
			err = inviteRequired("ask a leader of this chapter for an invite_token")
		case e.state.Members >= maxMembers:
			err = inviteRequired("the chapter is full, so only the invited can join")
		case c.config.Join == JoinApproval:
			joined.Registered, joined.Status = false, protocol.PendingApproval
			joined.ApprovalID, err = e.apply(m)
		default:
			err = e.spend()
			if err == nil {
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
	return m, cmp.Or(checkLine("name", m.Name, maxName), txn.CheckText("description", m.Description, maxText),
		txn.CheckText("endpoint", m.Endpoint, maxText), checkTags("skills", m.Skills, maxSkills))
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
