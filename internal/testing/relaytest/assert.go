package relaytest

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/parley-relay/parley/api"
)

// OK ends the test if err is not nil.
func OK(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Must unwraps a result, as in Must(c.Me(ctx))(t).
func Must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		OK(t, err)
		return value
	}
}

// Err keeps only the error of a result.
func Err[T any](_ T, err error) error { return err }

// Equal reports any difference.
func Equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%.2000s", diff)
	}
}

// Contains reports each part that text lacks.
func Contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%.2000q does not contain %q", text, part)
		}
	}
}

// Lacks reports each part that text has.
func Lacks(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%.2000q contains %q", text, part)
		}
	}
}

// Refused ends the test unless err is a refusal with the code, and reports each part that its text lacks.
func Refused(t testing.TB, err error, code api.Code, parts ...string) {
	t.Helper()
	if api.CodeOf(err) != code {
		t.Fatalf("got %v (%s), want a refusal with %s", err, api.CodeOf(err), code)
	}
	Contains(t, err.Error(), parts...)
}

// Ended reports a call that did not end so, and each part that its error message lacks.
func Ended(t testing.TB, inv api.Invocation, status api.Status, code api.Code, parts ...string) {
	t.Helper()
	if inv.Status != status || api.OrZero(inv.ErrorCode) != code {
		t.Errorf("the call is %s (%s: %s), want %s (%s)", inv.Status, api.OrZero(inv.ErrorCode), api.OrZero(inv.ErrorMessage), status, code)
	}
	Contains(t, api.OrZero(inv.ErrorMessage), parts...)
}

// Receive takes from a channel, or ends the test.
func Receive[T any](t testing.TB, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(Patience):
		t.Fatal("nothing arrived")
	}
	return value
}

// Eventually waits for background work that signals nobody, such as a card's refresh.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	giveUp := time.After(Patience)
	for tick := time.Tick(10 * time.Millisecond); !done(); {
		select {
		case <-tick:
		case <-giveUp:
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// JSON makes a raw value of a literal.
func JSON(text string) json.RawMessage { return json.RawMessage(text) }
