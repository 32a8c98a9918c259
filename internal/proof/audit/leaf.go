package audit

import (
	"encoding/hex"
	"encoding/json"
	"time"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/parley-relay/parley/internal/format/wire"
	"github.com/parley-relay/parley/store"
)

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
