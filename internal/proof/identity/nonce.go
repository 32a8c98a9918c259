package identity

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"time"

	"github.com/parley-relay/parley/internal/domain/auth"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/internal/proof/envelope"
	"github.com/parley-relay/parley/store"
)

const (
	nonceLife   = 2 * envelope.MaxAge // longer than any line stays fresh
	messageLife = 24 * time.Hour

	pruneEvery = 5 * time.Second
	pruneBatch = 500
)

// verifier is who checks on an agent's behalf. Each spends for itself: otherwise the
// relay's check of a call would make the receiver's own check of it fail.
type verifier string

const (
	onArrival verifier = "arrival"
	onRequest verifier = "request"
)

// once is something that an agent accepts only once. Using it needs the agent's inbox scope.
type once struct {
	key, agentID string
	life         time.Duration
}

func newOnce(agentID string, life time.Duration, parts ...string) once {
	return once{auth.Hash(agentID + "\n" + strings.Join(parts, "\n"))[:32], agentID, life}
}

// Anyone can make a subagent's line, so its key is part of this: a stranger cannot spend the issuer's nonce.
func (by verifier) line(agentID string, line envelope.Line) once {
	return newOnce(agentID, nonceLife, string(by), "line", line.TokenID, line.Nonce, string(line.DelegateKey))
}

func (by verifier) message(agentID string, m *envelope.Message) once {
	return newOnce(agentID, messageLife, string(by), "message", m.Line.TokenID, m.MessageID)
}

func (o once) spent(v *txn.Viewer) bool {
	nonce, found := store.Nonces.Get(v, o.key)
	return found && !store.Passed(nonce.ExpiresAt, v.Now)
}

func (o once) spend(e *txn.Editor) {
	store.Nonces.Put(e.Tx, store.Nonce{Key: o.key, AgentID: o.agentID, ExpiresAt: e.Now.Add(o.life)})
}

// Run deletes expired nonces until ctx ends.
func (ids *Identities) Run(ctx context.Context, log *slog.Logger) {
	txn.Every(ctx, pruneEvery, log, "prune nonces", ids.Prune)
}

// Prune deletes the nonces that have expired.
func (ids *Identities) Prune(ctx context.Context) error {
	for {
		expired, err := ids.reg.Read(ctx, txn.Nobody, func(v *txn.Viewer) ([]store.Nonce, error) {
			return store.NoncesByExpiry.Below(v, store.SortableTime(v.Now), pruneBatch), nil
		})
		byAgent := map[string][]once{}
		for _, nonce := range expired {
			byAgent[nonce.AgentID] = append(byAgent[nonce.AgentID], once{key: nonce.Key})
		}
		for agentID, nonces := range byAgent {
			err = errors.Join(err, ids.reg.Do(ctx, txn.Nobody, store.Inbox(agentID), func(e *txn.Editor) error {
				for _, o := range nonces {
					if !o.spent(e.Viewer) { // it may have been spent afresh
						store.Nonces.Delete(e.Tx, o.key)
					}
				}
				return nil
			}))
		}
		if err != nil || len(expired) < pruneBatch {
			return err
		}
	}
}
