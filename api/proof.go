package api

import (
	"encoding/json"
	"time"
)

// The types of the documents that a relay signs.
const (
	CheckpointType = "parley.checkpoint.v1"
	ReceiptType    = "parley.receipt.v1"
	ExportType     = "parley.audit-export.v1"
)

// Seal is the part that every signed document has. The signature is Ed25519, in base64url,
// over the type, a newline, and the RFC 8785 form of the document without its signature.
// It covers fields that this version does not know, so pass documents on as raw JSON.
type Seal struct {
	Type      string `json:"type"`
	Relay     string `json:"relay"`  // its public URL
	KeyID     string `json:"key_id"` // in the relay's JWKS
	Signature string `json:"signature,omitempty"`
}

// Checkpoint commits a relay to the first Size entries of its audit log.
type Checkpoint struct {
	Seal
	Size     int64     `json:"size"`
	Root     []byte    `json:"root"` // of the RFC 6962 Merkle tree
	SealedAt time.Time `json:"sealed_at"`
}

// ConsistencyRequest names two sizes that the audit log has had.
type ConsistencyRequest struct {
	From int64 `query:"from"`
	To   int64 `query:"to"`
}

// Consistency proves that the log of size From is the start of the log of size To.
type Consistency struct {
	From  int64    `json:"from"`
	To    int64    `json:"to"`
	Proof [][]byte `json:"proof"`
}

// Inclusion proves that an entry is in the tree of a checkpoint. The entry's RFC 8785 form is the leaf.
type Inclusion struct {
	Index int64           `json:"index"`
	Entry json.RawMessage `json:"entry"`
	Proof [][]byte        `json:"proof"`
}

// ExportRequest asks for a page of [AuditExport].
type ExportRequest struct {
	Account string `query:"account"` // all of the reader's accounts if empty
	Page
}

// AuditExport is a signed page of some accounts' entries, newest first. The cursors chain
// the pages of one export, so that none can go missing unnoticed.
type AuditExport struct {
	Seal
	Accounts   []string        `json:"accounts"`
	Cursor     string          `json:"cursor,omitempty"`
	NextCursor string          `json:"next_cursor,omitempty"`
	Checkpoint json.RawMessage `json:"checkpoint"`
	Entries    []Inclusion     `json:"entries"`
}

// AuditCheckRequest has the relay compare a stretch of its stored entries with its tree.
type AuditCheckRequest struct {
	From int64 `query:"from"`
}

// AuditCheck reports on the entries from the request's From up to, but not including, To.
type AuditCheck struct {
	To       int64    `json:"to"`
	Size     int64    `json:"size"`
	Problems []string `json:"problems"`
}

// Receipt is the relay's signed account of a finished call.
type Receipt struct {
	Seal
	InvocationID string       `json:"invocation_id"`
	Caller       ReceiptParty `json:"caller"`
	Target       ReceiptParty `json:"target"`
	CapabilityID string       `json:"capability_id"`
	Capability   string       `json:"capability"`
	GrantID      *string      `json:"grant_id"`
	ApprovedBy   *string      `json:"approved_by"`           // the user who approved the call or its result
	ReleasedBy   string       `json:"released_by,omitempty"` // the user who let it go, on the calling side
	SignedBy     string       `json:"signed_by,omitempty"`   // the token id of a trusted envelope

	// A digest is SHA-256 of the salt and then the SHA-256 of the compact JSON. All are in hex.
	// A party who may not read both payloads gets no salt, with which it could test guesses.
	Salt         *string `json:"salt"`
	InputDigest  string  `json:"input_digest"`
	OutputDigest *string `json:"output_digest"`

	// The caller's, unless its owner never let the call go; and that of a result that succeeded.
	Commitment       *Commitment `json:"commitment,omitzero"`
	ResultCommitment *Commitment `json:"result_commitment,omitzero"`

	Status    Status     `json:"status"`
	ErrorCode *Code      `json:"error_code"`
	CreatedAt time.Time  `json:"created_at"`
	ClaimedAt *time.Time `json:"claimed_at"`
	EndedAt   time.Time  `json:"ended_at"`

	Checkpoint json.RawMessage `json:"checkpoint"`
	Entries    []Inclusion     `json:"entries"` // the call's first and last; a refused call has only one
}

// ReceiptParty is one side of a call.
type ReceiptParty struct {
	AgentID   string `json:"agent_id"`
	Agent     string `json:"agent"` // account/slug
	AccountID string `json:"account_id"`
}

// AuditEvent is one entry of the audit trail.
type AuditEvent struct {
	ID           string            `json:"id"`
	CreatedAt    time.Time         `json:"created_at"`
	ActorUserID  *string           `json:"actor_user_id"`
	ActorAgentID *string           `json:"actor_agent_id"`
	AccountID    *string           `json:"account_id"`
	Action       string            `json:"action"`
	ResourceType string            `json:"resource_type"`
	ResourceID   *string           `json:"resource_id"`
	TargetID     *string           `json:"target_id"`
	Summary      string            `json:"summary"`
	Metadata     map[string]string `json:"metadata"`
}

// AuditFilter selects entries of the audit trail.
type AuditFilter struct {
	ResourceType string `query:"resource_type"`
	Action       string `query:"action"`
	Page
}

// AuditPage is a page of the audit trail, newest first.
type AuditPage struct {
	Events     []AuditEvent `json:"events"`
	NextCursor string       `json:"next_cursor,omitempty"`
}
