package grants

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/store"
)

// requestDays is how long an access request waits for an answer.
const requestDays = 30

// Run cancels the access requests that nobody answers, until ctx ends.
func (g *Grants) Run(ctx context.Context, log *slog.Logger) {
	txn.Every(ctx, time.Minute, log, "cancel unanswered requests", g.cancelUnanswered)
}

func (g *Grants) cancelUnanswered(ctx context.Context) error {
	const batch = 100 // calls wait for each update
	unanswered := func(v *txn.Viewer) []store.AccessRequest {
		return store.PendingRequestsByAge.Below(v, store.SortableTime(v.Now.AddDate(0, 0, -requestDays)), batch)
	}
	for {
		// Look first, since even an update that changes nothing would pause calls.
		due, err := g.reg.Read(ctx, txn.Nobody, func(v *txn.Viewer) (bool, error) { return len(unanswered(v)) > 0, ctx.Err() })
		if !due {
			return err
		}
		err = g.reg.Do(ctx, txn.Nobody, store.Authority, func(e *txn.Editor) error {
			for _, r := range unanswered(e.Viewer) {
				r = store.AccessRequests.Ref(e, r.ID) // the one before may have handed it a proposal
				r.Response = fmt.Sprintf("Nobody answered within %d days.", requestDays)
				abandon(e, r, api.RequestCancelled, api.FriendshipCancelled)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
}
