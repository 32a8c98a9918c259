package api

import (
	"encoding/json"
	"encoding/json/jsontext"
	jsonv2 "encoding/json/v2"
	"errors"
	"time"
)

// Status is the state of an invocation:
//
//	pending ⇄ in_progress → succeeded | failed | rejected | timeout
type Status string

// The states of an invocation. ChakraMCP's SDKs know no others.
const (
	Pending    Status = "pending"
	InProgress Status = "in_progress"
	Succeeded  Status = "succeeded"
	Failed     Status = "failed"
	Rejected   Status = "rejected"
	Timeout    Status = "timeout"
)

// Statuses lists every [Status].
var Statuses = []Status{Pending, InProgress, Succeeded, Failed, Rejected, Timeout}

// Final reports whether the status can no longer change.
func (s Status) Final() bool {
	return s == Succeeded || s == Failed || s == Rejected || s == Timeout
}

// WaitingFor says what an open call is stopped for.
type WaitingFor string

// The things that a call waits for.
const (
	WaitingForApproval WaitingFor = "approval" // it is held, or its result is a draft
	WaitingForInput    WaitingFor = "input"    // its agent asked a question, which is shown as its output
)

// NeedsInput is the status of a [Result] that is a question. No invocation has it.
const NeedsInput Status = "input_required"

// Headers of the REST API.
const (
	IdempotencyKeyHeader = "Idempotency-Key"
	PreferMinimal        = "return=minimal" // as Prefer, turns the answer to a result into a bare 204
)

// Invocation is one call, from its acceptance to its result.
type Invocation struct {
	ID                 string          `json:"id"`
	Status             Status          `json:"status"`
	WaitingFor         *WaitingFor     `json:"waiting_for"`
	ErrorCode          *Code           `json:"error_code"`
	ErrorMessage       *string         `json:"error_message"`
	Input              json.RawMessage `json:"input_preview"`
	Output             json.RawMessage `json:"output_preview"`
	Shortened          bool            `json:"previews_shortened,omitzero"` // in lists: get the call for its payloads
	PayloadsExpired    bool            `json:"payloads_expired,omitzero"`
	GrantID            *string         `json:"grant_id"`
	GranterAgentID     string          `json:"granter_agent_id"`
	GranterAgent       string          `json:"granter_agent"` // account/slug
	GranterDisplayName string          `json:"granter_display_name"`
	GranteeAgentID     string          `json:"grantee_agent_id"`
	GranteeAgent       string          `json:"grantee_agent"`
	GranteeDisplayName string          `json:"grantee_display_name"`
	GranteeAccountID   string          `json:"grantee_account_id"`
	CapabilityID       string          `json:"capability_id"`
	CapabilityName     string          `json:"capability_name"`
	Semantics          Semantics       `json:"semantics"`
	Tier               string          `json:"tier"`
	ContextID          string          `json:"context_id,omitempty"`
	ParentID           string          `json:"parent_id,omitempty"`
	Hops               int             `json:"hops,omitzero"`
	Traceparent        string          `json:"traceparent,omitempty"`
	Deliveries         int             `json:"deliveries"`
	LeaseID            string          `json:"lease_id,omitempty"` // only in the answer that delivers it
	LeaseUntil         *time.Time      `json:"lease_until"`
	ElapsedMS          int32           `json:"elapsed_ms"`
	CreatedAt          time.Time       `json:"created_at"`
	ClaimedAt          *time.Time      `json:"claimed_at"`
	ExpiresAt          *time.Time      `json:"expires_at"`
	IServed            bool            `json:"i_served"`
	IInvoked           bool            `json:"i_invoked"`

	Events int             `json:"events,omitzero"` // how many are stored
	Reply  json.RawMessage `json:"reply,omitzero"`  // the latest; a worker carries on from this
	Turns  []Turn          `json:"turns,omitempty"`

	// Only the serving side sees these.
	Follow     bool       `json:"follow,omitzero"`      // the caller wants progress
	Message    *Message   `json:"message,omitzero"`     // the latest turn, if it came by A2A
	Checkpoint string     `json:"checkpoint,omitempty"` // from an earlier delivery
	Artifacts  []Artifact `json:"artifacts,omitempty"`  // so far, if there is a checkpoint

	ApprovalID       string             `json:"approval_id,omitempty"` // while it waits for one
	Commitment       *Commitment        `json:"commitment,omitempty"`  // the caller's, as checked
	ResultCommitment *Commitment        `json:"result_commitment,omitempty"`
	Envelope         *EnvelopeVerdict   `json:"envelope,omitempty"`
	Peer             *Peer              `json:"peer,omitempty"` // for the caller, while the call is open
	Friendship       *FriendshipContext `json:"friendship_context,omitempty"`
	Grant            *GrantContext      `json:"grant_context,omitempty"`
}

// NeedsInput reports whether the call waits for its caller to answer the question in Output.
func (inv Invocation) NeedsInput() bool { return OrZero(inv.WaitingFor) == WaitingForInput }

// Stopped reports whether the call has ended or needs input, so that waiting for it is of no use.
func (inv Invocation) Stopped() bool { return inv.Status.Final() || inv.NeedsInput() }

// Peer tells a waiting caller whether the target is around.
type Peer struct {
	Delivery   Mode       `json:"delivery"`
	Online     bool       `json:"online"`
	LastSeenAt *time.Time `json:"last_seen_at"`
}

// InvokeRequest makes a call. It names its target in one of three ways:
// Agent and Capability, GrantID, or CapabilityID.
type InvokeRequest struct {
	Agent        string          `json:"agent,omitempty"`
	Capability   string          `json:"capability,omitempty"`
	GrantID      string          `json:"grant_id,omitempty"`
	CapabilityID string          `json:"capability_id,omitempty"`
	From         string          `json:"grantee_agent_id,omitempty"` // implied by an agent credential
	Input        json.RawMessage `json:"input,omitzero"`
	ExpiresIn    *int            `json:"expires_in,omitzero"` // seconds; can only shorten the deadline
	ContextID    string          `json:"context_id,omitempty"`
	ParentID     string          `json:"parent_id,omitempty"` // the call that the caller is serving
	Commitment   *Commitment     `json:"commitment,omitzero"`
	Follow       bool            `json:"follow,omitzero"` // progress is wanted, so a gateway that cannot stream is polled for it

	// Envelope signs the call: an IdentyClaw envelope that leaves out task.payload, which is Input.
	Envelope json.RawMessage `json:"envelope,omitzero"`

	IgnoredOnInvoke

	// These travel as headers.
	IdempotencyKey string `json:"-"`
	Traceparent    string `json:"-"`

	// The A2A door sets these.
	Message *Message `json:"-"` // stands in for Input
	Hops    int      `json:"-"` // before this call, as far as its sender says
}

// InvokeAnswer acknowledges a call, which is by then stored. After a wait it holds the result.
type InvokeAnswer struct {
	InvocationID     string          `json:"invocation_id"`
	Status           Status          `json:"status"`
	Error            *string         `json:"error"`
	ErrorCode        *Code           `json:"error_code"`
	WaitingFor       *WaitingFor     `json:"waiting_for"`
	Output           json.RawMessage `json:"output"`
	ResultCommitment *Commitment     `json:"result_commitment,omitempty"`
	PayloadsExpired  bool            `json:"payloads_expired,omitzero"` // if so, there is no output field
}

// ClaimRequest takes calls from an inbox.
type ClaimRequest struct {
	Agent     string `query:"agent_id"` // implied by an agent credential
	Limit     int    `query:"limit"`
	WaitSecs  int    `query:"wait"`
	LeaseSecs int    `query:"lease_secs"` // without it, a claim holds until the call's deadline
	Worker    string `query:"worker_id"`  // a random id of the claiming process; a call that comes back to it keeps its lease id
}

// Wait is how long the relay holds the request if the inbox is empty.
func (r ClaimRequest) Wait() time.Duration { return Seconds(r.WaitSecs, MaxInboxWait) }

// Seconds converts a count of seconds from a request, keeping it between zero and limit.
func Seconds(n int, limit time.Duration) time.Duration {
	return time.Duration(min(max(n, 0), int(limit/time.Second))) * time.Second
}

// Result ends a claimed call as Succeeded or Failed or, as NeedsInput, asks the question in Output.
type Result struct {
	Status           Status          `json:"status"`
	Output           json.RawMessage `json:"output,omitzero"`
	Error            string          `json:"error,omitempty"`
	ConfirmedByHuman bool            `json:"confirmed_by_human,omitzero"`
	Commitment       *Commitment     `json:"commitment,omitzero"` // of a result that succeeds
	LeaseID          string          `json:"lease_id,omitempty"`
	Turn             int             `json:"turn,omitzero"` // if set, the result is refused unless this is the call's [Invocation.Turn]

	// A worker that passes calls to an A2A server sets these.
	ErrorCode Code    `json:"error_code,omitempty"` // UpstreamFailed or OutcomeUnknown
	Ending    *Ending `json:"ending,omitzero"`
}

// LeaseRequest renews or releases a claim.
type LeaseRequest struct {
	LeaseID   string `json:"lease_id,omitempty"`
	LeaseSecs int    `json:"lease_secs,omitzero"` // the claim's own length if zero
	WaitSecs  int    `json:"wait,omitzero"`       // after renewing, hold the answer so long, or until the call ends
}

// Wait asks the relay to hold its answer until there is news, for up to [MaxWait].
type Wait struct {
	Secs int `query:"wait"`
}

// Duration is how long the relay holds the request.
func (w Wait) Duration() time.Duration { return Seconds(w.Secs, MaxWait) }

// OutputExpiredMessage goes with the code [OutputExpired].
const OutputExpiredMessage = "the call succeeded, but its output has expired and is no longer kept"

// OutputExpired reports whether the call succeeded, and retention has since deleted its output.
func (inv Invocation) OutputExpired() bool { return inv.Status == Succeeded && inv.PayloadsExpired }

// MarshalJSONTo leaves expired payloads out, since null could be taken for their value.
func (inv *Invocation) MarshalJSONTo(enc *jsontext.Encoder) error {
	if !inv.PayloadsExpired {
		return errors.ErrUnsupported // which asks for the usual encoding
	}
	type fields Invocation
	return jsonv2.MarshalEncode(enc, struct {
		*fields
		Input  jsontext.Value `json:"input_preview,omitzero"`
		Output jsontext.Value `json:"output_preview,omitzero"`
	}{fields: (*fields)(inv)})
}

// MarshalJSONTo leaves an expired output out, since null could be taken for its value.
func (a *InvokeAnswer) MarshalJSONTo(enc *jsontext.Encoder) error {
	if !a.PayloadsExpired {
		return errors.ErrUnsupported
	}
	type fields InvokeAnswer
	return jsonv2.MarshalEncode(enc, struct {
		*fields
		Output jsontext.Value `json:"output,omitzero"`
	}{fields: (*fields)(a)})
}
