package grants

import (
	"cmp"
	"context"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/registry"
	"github.com/parley-relay/parley/store"
)

// list is how the records that join two agents are listed, newest first.
type list[R, T any, S ~string] struct {
	// outbound and inbound find an agent's records of one side. They may hold some with another status.
	outbound, inbound store.Index[R]
	id                func(R) string
	statuses          []S
	status            func(*registry.Viewer, R) S
	show              func(*registry.Viewer, R) T
}

// read returns the page that a filter asks for.
func (l list[R, T, S]) read(ctx context.Context, reg *registry.Registry, actor registry.Actor, filter api.Filter) (api.List[T], error) {
	return registry.Read(ctx, reg, actor, func(v *registry.Viewer) (api.List[T], error) {
		wanted := S(filter.Status)
		outbound, inbound, err := v.Sides(filter)
		if err = cmp.Or(err, registry.CheckChoice("status", wanted, l.statuses...)); err != nil {
			return api.List[T]{}, err
		}
		order := registry.Order[R]{Key: l.id, Desc: true}
		keep := func(record R) bool { return wanted == "" || l.status(v, record) == wanted }
		found := order.Gather(v, l.outbound, outbound, filter.Page, keep)
		if l.inbound != (store.Index[R]{}) {
			found = append(found, order.Gather(v, l.inbound, inbound, filter.Page, keep)...)
		}
		return registry.Paginate(found, order, filter.Page, func(record R) T { return l.show(v, record) }), nil
	})
}
