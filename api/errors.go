package api

import (
	"errors"
	"fmt"
	"net/http"
	"time"
)

// Code names the cause of a refusal, or of a call that ended badly. Codes are stable.
type Code string

// Codes of refusals.
const (
	InvalidRequest        Code = "invalid_request"
	InvalidInput          Code = "invalid_input"
	Unauthorized          Code = "unauthorized"
	Forbidden             Code = "forbidden"
	HumanRequired         Code = "human_in_loop"
	SignupDisabled        Code = "signup_disabled"
	NotFriends            Code = "not_friends"
	GrantRequired         Code = "grant_required"
	GrantConstraint       Code = "grant_constraint"
	EnvelopeRefused       Code = "envelope_refused"
	BudgetExhausted       Code = "grant_budget_exhausted"
	MonthlyQuotaExhausted Code = "monthly_quota_exhausted"
	NoCommonProfile       Code = "no_common_profile"
	NotFound              Code = "not_found"
	MethodNotAllowed      Code = "method_not_allowed"
	Conflict              Code = "conflict"
	GrantRevoked          Code = "grant_revoked"
	GrantExpired          Code = "grant_expired"
	IdempotencyConflict   Code = "idempotency_conflict"
	TooManyHops           Code = "too_many_hops"
	NotClaimed            Code = "chk.invocation.not_claimed"
	AlreadySettled        Code = "chk.invocation.already_settled"
	NotReleasable         Code = "chk.invocation.not_releasable"
	LeaseSuperseded       Code = "lease_superseded"
	PayloadTooLarge       Code = "payload_too_large"
	InboxFull             Code = "inbox_full"
	RateLimited           Code = "account_rate_limited"
	QuotaExhausted        Code = "quota_exhausted"
	Internal              Code = "internal_error"
	Unavailable           Code = "unavailable"
)

// Codes of calls that were accepted and ended badly.
const (
	AgentFailed         Code = "agent_failed"
	InvalidOutput       Code = "invalid_output"
	UpstreamFailed      Code = "upstream_failed"
	UpstreamUnreachable Code = "upstream_unreachable"
	OutcomeUnknown      Code = "outcome_unknown"
	InputRequired       Code = "input_required"
	AuthRequired        Code = "auth_required"
	DeadlineExceeded    Code = "deadline_exceeded"
	LeaseLapsed         Code = "lease_lapsed"
	Revoked             Code = "revoked"
	Denied              Code = "denied"
	Cancelled           Code = "cancelled"
	OutputExpired       Code = "output_expired"
)

var statuses = map[Code]int{
	InvalidRequest:        http.StatusBadRequest,
	InvalidInput:          http.StatusBadRequest,
	Unauthorized:          http.StatusUnauthorized,
	Forbidden:             http.StatusForbidden,
	HumanRequired:         http.StatusForbidden,
	SignupDisabled:        http.StatusForbidden,
	NotFriends:            http.StatusForbidden,
	GrantRequired:         http.StatusForbidden,
	GrantConstraint:       http.StatusForbidden,
	EnvelopeRefused:       http.StatusForbidden,
	BudgetExhausted:       http.StatusTooManyRequests,
	MonthlyQuotaExhausted: http.StatusTooManyRequests,
	NoManifest:            http.StatusForbidden,
	ScopeForbidden:        http.StatusForbidden,
	NoRelationship:        http.StatusForbidden,
	Clarify:               http.StatusForbidden,
	ContractViolation:     http.StatusForbidden,
	NoCommonProfile:       http.StatusConflict,
	NotFound:              http.StatusNotFound,
	MethodNotAllowed:      http.StatusMethodNotAllowed,
	Conflict:              http.StatusConflict,
	GrantRevoked:          http.StatusConflict,
	GrantExpired:          http.StatusConflict,
	IdempotencyConflict:   http.StatusConflict,
	TooManyHops:           http.StatusConflict,
	NotClaimed:            http.StatusConflict,
	AlreadySettled:        http.StatusConflict,
	NotReleasable:         http.StatusConflict,
	LeaseSuperseded:       http.StatusConflict,
	PayloadTooLarge:       http.StatusRequestEntityTooLarge,
	InboxFull:             http.StatusTooManyRequests,
	RateLimited:           http.StatusTooManyRequests,
	QuotaExhausted:        http.StatusTooManyRequests,
	Unavailable:           http.StatusServiceUnavailable,
}

// HTTPStatus is the status that a refusal with this code is sent with.
func (c Code) HTTPStatus() int {
	if status, ok := statuses[c]; ok {
		return status
	}
	return http.StatusInternalServerError
}

// Error is a refusal that its reader can act on. Everything in it is safe to show the caller.
type Error struct {
	Code           Code      `json:"code"`
	Message        string    `json:"message"`
	Hint           string    `json:"hint,omitempty"` // what to do next
	Retryable      bool      `json:"retryable"`
	RetryAfterSecs int       `json:"retry_after_secs,omitzero"`
	Quota          int       `json:"quota,omitzero"`
	ResetsAt       time.Time `json:"resets_at,omitzero"`      // when a spent budget or quota is renewed
	InvocationID   string    `json:"invocation_id,omitempty"` // the record of a refused call
	RequestID      string    `json:"request_id,omitempty"`    // finds an internal error in the relay's log

	Step      Step  `json:"-"` // from which a door writes the Hint
	StepNames []any `json:"-"`
}

// ErrorEnvelope is the body of every refusal. It repeats some fields of the error,
// where ChakraMCP's clients look for them.
type ErrorEnvelope struct {
	Error        *Error    `json:"error"`
	InvocationID string    `json:"invocation_id,omitempty"`
	Quota        int       `json:"quota,omitzero"`
	ResetsAt     time.Time `json:"resets_at,omitzero"`
}

// Envelope returns the refusal as it is sent.
func (e *Error) Envelope() ErrorEnvelope {
	return ErrorEnvelope{e, e.InvocationID, e.Quota, e.ResetsAt}
}

// Errorf returns a refusal with a formatted message.
func Errorf(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// WithHint adds the next step.
func (e *Error) WithHint(format string, args ...any) *Error {
	e.Hint = fmt.Sprintf(format, args...)
	return e
}

// RetryIn marks the refusal as one that passes with time.
func (e *Error) RetryIn(d time.Duration) *Error {
	e.Retryable = true
	e.RetryAfterSecs = max(1, int((d+time.Second-1)/time.Second))
	return e
}

func (e *Error) Error() string {
	if e.Hint == "" {
		return e.Message
	}
	return e.Message + "; " + e.Hint
}

// CodeOf returns the code of the refusal in err's chain, or "" if there is none.
func CodeOf(err error) Code {
	if refusal, ok := errors.AsType[*Error](err); ok {
		return refusal.Code
	}
	return ""
}
