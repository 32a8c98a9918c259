package identity

import (
	"context"
	"strings"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/internal/proof/envelope"
	"github.com/parley-relay/parley/store"
)

// Path is where a relay serves IdentyClaw's API, in which an identity stands in for a Passport.
const Path = "/identyclaw"

// Profile is an identity, with what its agent says of itself.
type Profile struct {
	api.Identity
	Name, Description string
}

func profile(r store.Reader, id store.Identity) Profile {
	agent := store.Agents.Ref(r, id.AgentID)
	return Profile{show(r, id), agent.Name, agent.Description}
}

// Peer returns the profile of an agent that the session's agent can see.
func (s Session) Peer(ctx context.Context, tokenID string) (Profile, error) {
	return s.ids.reg.Read(ctx, txn.Nobody, func(v *txn.Viewer) (Profile, error) {
		id, err := visible(asAgent(v, store.Agents.Ref(v, s.AgentID), store.Identities.Ref(v, s.TokenID)), tokenID)
		return profile(v, id), err
	})
}

// Standing says whether a token id is known, and whether its signatures count.
type Standing struct{ Exists, Active bool }

// LineCheck is each thing that was found of a HOLA line.
type LineCheck struct {
	Standing
	Verified, Fresh, Unspent, SignatureValid bool
}

// CheckLine verifies a line for the session's agent, which then cannot accept it again.
// It says nothing of a task, nor of whether a subagent was delegated to.
func (s Session) CheckLine(ctx context.Context, line envelope.Line, maxAge time.Duration) (LineCheck, error) {
	key, err := s.ids.keyOf(ctx, line.TokenID)
	if err != nil {
		return LineCheck{}, err
	}
	signatureValid := line.SignedBy(line.Signer(key))
	return s.ids.reg.Write(ctx, txn.Nobody, store.Inbox(s.AgentID), func(e *txn.Editor) (LineCheck, error) {
		nonce := onRequest.line(s.AgentID, line)
		c := LineCheck{
			Standing: standing(e, line.TokenID), Unspent: !nonce.spent(e.Viewer), SignatureValid: signatureValid,
			Fresh: envelope.CheckFresh("the line", line.Time, e.Now, min(maxAge, envelope.MaxAge)) == nil,
		}
		c.Verified = c.Active && c.Fresh && c.Unspent && c.SignatureValid && line.ChecksumValid
		if c.Verified {
			nonce.spend(e)
		}
		return c, nil
	})
}

func standing(r store.Reader, tokenID string) Standing {
	id, exists := store.Identities.Get(r, tokenID)
	return Standing{exists, Active(r, id)}
}

// SignerCheck is what was found of a parent's signed record.
type SignerCheck struct {
	Standing
	SignatureValid bool
	Status         api.GrantStatus // of its registration; active if it has none
}

// CheckSigner verifies a delegation's record. IdentyClaw's clients never register theirs, so
// the signature is enough, unless the parent did register that key and its delegation has ended.
func (s Session) CheckSigner(ctx context.Context, tokenID string, record api.DelegationRequest) (SignerCheck, error) {
	return s.ids.reg.Read(ctx, txn.Nobody, func(v *txn.Viewer) (SignerCheck, error) {
		id := store.Identities.Ref(v, strings.ToLower(tokenID))
		did, isKey := delegateDID(record.PublicKey)
		sub, _ := store.SubagentsByKey.One(v, store.Pair(id.TokenID, did))
		return SignerCheck{standing(v, id.TokenID), isKey && delegatedBy(id, tokenID, record), statusOf(sub, v.Now)}, nil
	})
}
