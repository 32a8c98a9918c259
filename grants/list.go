package grants

import (
	"cmp"
	"context"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/registry"
	"github.com/parley-relay/parley/store"
)

// List is how the records that join two agents are listed, newest first.
type List[R, T any, S ~string] struct {
	// outbound and inbound find an agent's records of one side. They may hold some with another status.
	Outbound, Inbound store.Index[R]
	ID                func(R) string
	Statuses          []S
	Status            func(*txn.Viewer, R) S
	Show              func(*txn.Viewer, R) T
}

// Read returns the page that a filter asks for.
func (l List[R, T, S]) Read(ctx context.Context, reg *registry.Registry, actor txn.Actor, filter api.Filter) (api.List[T], error) {
	return reg.Read(ctx, actor, func(v *txn.Viewer) (api.List[T], error) {
		wanted := S(filter.Status)
		outbound, inbound, err := v.Sides(filter)
		err = cmp.Or(err, txn.CheckChoice("status", wanted, l.Statuses...))
		if err != nil {
			return api.List[T]{}, err
		}
		order := txn.Order[R]{Key: l.ID, Desc: true}
		keep := func(record R) bool { return wanted == "" || l.Status(v, record) == wanted }
		found := order.Gather(v, l.Outbound, outbound, filter.Page, keep)
		if l.Inbound != (store.Index[R]{}) {
			found = append(found, order.Gather(v, l.Inbound, inbound, filter.Page, keep)...)
		}
		return txn.Paginate(found, order, filter.Page, func(record R) T { return l.Show(v, record) }), nil
	})
}
