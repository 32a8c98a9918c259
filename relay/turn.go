package relay

import (
	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/store"
)

// checkTurn refuses an answer that was written for another turn of an open call. Zero names no turn.
func checkTurn(inv *store.Invocation, turn int) error {
	current := len(inv.Turns()) + 1
	if turn == 0 || turn == current || inv.Status.Final() {
		return nil
	}
	return api.Errorf(api.Conflict, "the answer was written for turn %d, and the call is at turn %d, so it was not sent", turn, current).
		WithHint("read the call again, and answer what it asks now")
}
