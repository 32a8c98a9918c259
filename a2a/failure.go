package a2a

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/parley-relay/parley/api"
)

// Fate is what is known of a request that failed. It decides whether a resend is safe.
type Fate int

// The fates.
const (
	Unknown  Fate = iota // the agent may have run it, or may be running it still
	Unsent               // nothing was written
	Deferred             // the gateway said to come back later
	Crashed              // the gateway answered with a server error of no protocol
	Answered             // the gateway said no, or said something unusable
)

// Failure is the error of a call to a gateway.
type Failure struct {
	Fate       Fate
	Reason     string        // fit to show the caller: it names no address
	Status     int           // HTTP, if there was an answer
	Code       int           // JSON-RPC, if there was one
	RetryAfter time.Duration // if the gateway gave one
	Cause      error         // for the gateway's owner
}

func (f *Failure) Error() string {
	if f.Cause == nil {
		return f.Reason
	}
	return fmt.Sprintf("%s: %v", f.Reason, f.Cause)
}

func (f *Failure) Unwrap() error { return f.Cause }

// FailureOf returns the Failure in err's chain. Any other error has an unknown fate.
func FailureOf(err error) *Failure {
	if failure, ok := errors.AsType[*Failure](err); ok {
		return failure
	}
	return &Failure{Reason: "the call to the gateway was interrupted", Cause: err}
}

func invalidReply(err error) *Failure {
	return &Failure{Fate: Answered, Reason: "the gateway's reply is not valid A2A: " + err.Error()}
}

// MayBeAuth reports whether a wrong credential could explain the failure. The OpenClaw
// gateway answers one with HTTP 500 and an internal error.
func (f *Failure) MayBeAuth() bool {
	return f.Status == http.StatusUnauthorized || f.Status == http.StatusForbidden ||
		(f.Status == http.StatusInternalServerError && f.Code == CodeInternal)
}

// NeverRan reports whether the agent is known not to have begun the call.
func (f *Failure) NeverRan() bool { return f.Fate == Unsent || f.Fate == Deferred }

// MayResend is the one redelivery policy: a call goes again where that is safe, or its owner has asked for it.
func (f *Failure) MayResend(policy api.Redelivery) bool {
	switch f.Fate {
	case Unsent:
		return true
	case Deferred:
		return policy != api.RedeliverNever
	case Answered:
		return false
	}
	return policy == api.RedeliverAlways
}

// Redact hides the secret in a header's value. A gateway that refuses one may well quote it.
func Redact(text, header string) string {
	if header == "" {
		return text
	}
	return strings.ReplaceAll(text, strings.TrimPrefix(header, "Bearer "), "[upstream_auth]")
}
