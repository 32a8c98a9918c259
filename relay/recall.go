package relay

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/parley-relay/parley/registry"
	"github.com/parley-relay/parley/store"
)

const recallsAtOnce = 256

// recallTask has some node ask the gateway to cancel an interrupted call's task, if it has one.
func recallTask(e *registry.Editor, inv *store.Invocation) {
	if inv.Detail.TaskID != "" {
		store.Recalls.Put(e.Tx, store.Recall{InvocationID: inv.ID, Target: inv.Target})
		e.Tx.Notify(recallTopic)
	}
}

// recall sends the cancels. Each is sent at most once, since an agent is free to ignore it anyway.
func (r *Relay) recall(ctx context.Context) {
	var cancels errgroup.Group
	cancels.SetLimit(recallsAtOnce)
	r.onEach(ctx, recallTopic, nil, func() {
		recalls, _ := store.Read(ctx, r.reg.DB, func(reader store.Reader) ([]store.Recall, error) {
			return store.Recalls.Scan(reader, store.Range{Limit: recallsAtOnce}), nil
		})
		for _, recall := range recalls {
			o, err := registry.Write(ctx, r.reg, registry.Nobody, store.Inbox(recall.Target), func(e *registry.Editor) (outbound, error) {
				if _, untaken := store.Recalls.Get(e, recall.InvocationID); !untaken {
					return outbound{}, nil
				}
				store.Recalls.Delete(e.Tx, recall.InvocationID)
				e.Tx.Notify(recallTopic) // there may be more than one batch
				inv, _ := e.Invocation(recall.InvocationID)
				return r.outbound(e.Viewer, inv), nil
			})
			if err == nil && o.target.Gateway != nil {
				cancels.Go(func() error {
					if err := r.gateway(o).Cancel(ctx, o.inv.Detail.TaskID); err != nil {
						r.log.Info("a gateway did not cancel its task", "invocation", o.inv.ID, "agent", o.target.Ref())
					}
					return nil
				})
			}
		}
	})
	_ = cancels.Wait() // none returns an error
}
