package client

import (
	"strconv"
	"strings"
	"testing"

	"github.com/parley-relay/parley/api"
)

func TestKeptResultsAreBounded(t *testing.T) {
	known := &ledger{inHand: map[turn]*claim{}}
	finish := func(id, output string) {
		held := known.take(nil, api.Invocation{ID: id})
		held.result = &api.Result{Status: api.Succeeded, Output: []byte(output)}
		known.putDown(held, false)
	}
	large := `"` + strings.Repeat("x", maxKeptBytes/4) + `"`
	for _, id := range []string{"oldest", "b", "c", "newest"} {
		finish(id, large)
	}
	if got := known.take(nil, api.Invocation{ID: "oldest"}).result; got.ErrorCode != api.OutcomeUnknown {
		t.Errorf("the oldest call would end as %s, want it to fail without running again", got.Status)
	}
	if got := known.take(nil, api.Invocation{ID: "newest"}).result; string(got.Output) != large {
		t.Error("the newest result was dropped")
	}
	for i := range maxKept + 1 {
		finish(strconv.Itoa(i), "1")
	}
	if len(known.kept) > maxKept || known.keptBytes > maxKeptBytes {
		t.Errorf("%d results of %d bytes are kept", len(known.kept), known.keptBytes)
	}
}
