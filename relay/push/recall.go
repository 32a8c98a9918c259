package push

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/relay"
	"github.com/parley-relay/parley/store"
)

const recallsAtOnce = 256

// recall sends the cancels. Each is sent at most once, since an agent is free to ignore it anyway.
func (p *Pusher) recall(ctx context.Context) {
	var cancels errgroup.Group
	cancels.SetLimit(recallsAtOnce)
	p.onEach(ctx, relay.RecallTopic, nil, func() {
		recalls, _ := store.Read(ctx, p.reg.DB, func(reader store.Reader) ([]store.Recall, error) {
			return store.Recalls.Scan(reader, store.Range{Limit: recallsAtOnce}), nil
		})
		for _, recall := range recalls {
			o, err := p.reg.Write(ctx, txn.Nobody, store.Inbox(recall.Target), func(e *txn.Editor) (outbound, error) {
				if _, untaken := store.Recalls.Get(e, recall.InvocationID); !untaken {
					return outbound{}, nil
				}
				store.Recalls.Delete(e.Tx, recall.InvocationID)
				e.Tx.Notify(relay.RecallTopic) // there may be more than one batch
				inv, _ := e.Invocation(recall.InvocationID)
				return p.outbound(e.Viewer, inv), nil
			})
			if err == nil && o.target.Gateway != nil {
				cancels.Go(func() error {
					if err := p.gateway(o).Cancel(ctx, o.inv.Detail.TaskID); err != nil {
						p.log.Info("a gateway did not cancel its task", "invocation", o.inv.ID, "agent", o.target.Ref())
					}
					return nil
				})
			}
		}
	})
	_ = cancels.Wait() // none returns an error
}
