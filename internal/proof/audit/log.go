// Package audit owns the proof of what a relay did: it seals the audit log into a Merkle
// tree, signs checkpoints, receipts and exports, and verifies them with only a JWKS.
//
// A change queues its entry in its own transaction and does no more. The sealer reads the
// queue, hashes and signs outside any transaction, and then commits the new tiles, the
// checkpoint and the shortened queue together, unless another node has done so first.
package audit

import (
	"bytes"
	"context"
	"encoding/hex"
	"encoding/json"
	"log/slog"
	"sync"
	"time"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/domain/auth"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/internal/format/signed"
	"github.com/parley-relay/parley/internal/format/wire"
	"github.com/parley-relay/parley/registry"
	"github.com/parley-relay/parley/store"
)

const (
	sealEvery = 250 * time.Millisecond
	sealBatch = 4096 // entries in one commit, which calls share
)

// signatureField is where every signed document has its signature.
const signatureField = "signature"

// purposes says which keys sign each type of document.
var purposes = map[string]string{
	api.CheckpointType: auth.SignsCheckpoints,
	api.ReceiptType:    auth.SignsReceipts,
	api.ExportType:     auth.SignsReceipts,
}

// Log is one node's access to the sealed audit log.
type Log struct {
	reg     *registry.Registry
	sealing sync.Mutex // only saves work: the store is what keeps two seals apart
}

// New returns a Log. Call [Log.Run] to keep it sealed.
func New(reg *registry.Registry) *Log { return &Log{reg: reg} }

// Run seals new entries until ctx ends.
func (l *Log) Run(ctx context.Context, log *slog.Logger) {
	txn.Every(ctx, sealEvery, log, "seal the audit log", l.Seal)
}

// Seal returns once the entries that were committed before the call are in the tree.
// If there are none, it writes nothing.
func (l *Log) Seal(ctx context.Context) error {
	l.sealing.Lock()
	defer l.sealing.Unlock()
	for ctx.Err() == nil {
		next, err := l.reg.Read(ctx, txn.Nobody, l.prepare)
		if next == nil {
			return err
		}
		won, err := store.Write(ctx, l.reg.DB, store.Sealing, next.commit)
		if err != nil || (won && len(next.ids) < sealBatch) {
			return err
		}
	}
	return ctx.Err()
}

// growth is a seal that has yet to be committed.
type growth struct {
	from int64
	ids  []string
	tree *tree
}

// prepare returns nil if there is nothing to seal. It reads the head before the queue, so
// if the head is the same at the commit, nothing in that queue has been sealed meanwhile.
func (l *Log) prepare(v *txn.Viewer) (_ *growth, err error) {
	t := openTree(v)
	g := &growth{from: t.head.Size, ids: v.Unsealed(sealBatch), tree: t}
	if len(g.ids) == 0 && t.head.Checkpoint != nil {
		return nil, nil
	}
	// Signing on top of altered tiles would vouch for them.
	if root, err := t.root(); err != nil || (g.from > 0 && !bytes.Equal(root, t.head.Root)) {
		return nil, errDamagedTree
	}
	entries := v.AuditEntries(g.ids...)
	for _, id := range g.ids {
		entry := entries[id]
		entry.ID = id // one that was removed while it waited keeps its place, where a check will miss it
		t.append(entry)
	}
	t.head.Root, err = t.root()
	if err != nil {
		return nil, err
	}
	checkpoint := api.Checkpoint{Size: t.head.Size, Root: t.head.Root, SealedAt: v.Now}
	if err := l.sign(v, api.CheckpointType, &checkpoint.Seal, &checkpoint); err != nil {
		return nil, err
	}
	t.head.Checkpoint = wire.MustMarshal(checkpoint)
	return g, nil
}

func (g *growth) commit(tx store.Tx) (won bool, _ error) {
	if store.TreeHeads.Ref(tx, store.TreeHeadKey).Size != g.from {
		return false, nil
	}
	g.tree.save(tx)
	tx.MarkSealed(g.ids...)
	return true, nil
}

// sign fills in the seal that is part of document.
func (l *Log) sign(v *txn.Viewer, documentType string, seal *api.Seal, document any) error {
	key, err := l.reg.Keyring.Signer(v, purposes[documentType], v.Now)
	if err != nil {
		return err
	}
	*seal = api.Seal{Type: documentType, Relay: l.reg.PublicURL, KeyID: key.ID}
	message, err := signed.Message(documentType, wire.MustMarshal(document), signatureField)
	if err == nil {
		seal.Signature = signed.Sign(key.Private, message)
	}
	return err
}

// Checkpoint returns the latest [api.Checkpoint], as it was signed.
func (l *Log) Checkpoint(ctx context.Context) (json.RawMessage, error) {
	for {
		checkpoint, err := store.Read(ctx, l.reg.DB, func(r store.Reader) (json.RawMessage, error) { return openTree(r).head.Checkpoint, nil })
		if checkpoint != nil || err != nil {
			return checkpoint, err
		}
		if err := l.Seal(ctx); err != nil { // the relay has only just started
			return nil, err
		}
	}
}

// Consistency proves that the log only grew between two of its sizes.
func (l *Log) Consistency(ctx context.Context, req api.ConsistencyRequest) (api.Consistency, error) {
	return store.Read(ctx, l.reg.DB, func(r store.Reader) (api.Consistency, error) {
		t := openTree(r)
		if req.From < 1 || req.From > req.To || req.To > t.head.Size {
			return api.Consistency{}, api.Errorf(api.InvalidRequest, "from and to must be sizes from 1 to %d, the smaller first", t.head.Size)
		}
		proof, err := tlog.ProveTree(req.To, req.From, t)
		return api.Consistency{From: req.From, To: req.To, Proof: showProof(proof)}, err
	})
}

// leaf is an entry as the tree commits to it. Its fields are in order and it has no numbers,
// so it encodes straight to its RFC 8785 form. Every stored tree depends on that encoding:
// a new field must be left out when empty, and no other may change.
type leaf struct {
	Account     string            `json:"account_id,omitempty"`
	Action      store.Action      `json:"action"`
	ActorAgent  string            `json:"actor_agent_id,omitempty"`
	ActorUser   string            `json:"actor_user_id,omitempty"`
	At          time.Time         `json:"created_at"`
	ID          string            `json:"id"`
	Metadata    map[string]string `json:"metadata,omitempty"`
	Digest      string            `json:"payload_digest,omitempty"`
	PeerAccount string            `json:"peer_account_id,omitempty"`
	ResourceID  string            `json:"resource_id,omitempty"`
	Summary     string            `json:"summary"`
	TargetID    string            `json:"target_id,omitempty"`
}

func leafOf(e store.AuditEntry) json.RawMessage {
	return wire.MustMarshal(&leaf{
		Account: e.Account, Action: e.Action, ActorAgent: e.ActorAgent, ActorUser: e.ActorUser, At: e.At.UTC(), ID: e.ID,
		Metadata: e.Metadata, Digest: hex.EncodeToString(e.Digest), PeerAccount: e.PeerAccount, ResourceID: e.ResourceID,
		Summary: e.Summary, TargetID: e.TargetID,
	})
}

func leafHash(e store.AuditEntry) tlog.Hash { return tlog.RecordHash(leafOf(e)) }
