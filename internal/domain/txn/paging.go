package txn

import (
	"slices"
	"strings"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/format/wire"
	"github.com/parley-relay/parley/store"
)

// MaxPage is the most items on a page.
const MaxPage = 200

// A page also ends where its items would pass so many bytes of JSON. A list that was asked
// for whole gets nearly all that one answer may hold.
const (
	maxPageBytes = 4 << 20
	maxListBytes = api.MaxPayload - 1<<20
)

// Fitting returns how many of the items go in one answer to a request for the page: at least one, if there is one.
func Fitting[T any](page api.Page, count int, item func(i int) T) int {
	room := maxListBytes
	if page.Limit > 0 {
		room = maxPageBytes
	}
	for i := range count {
		encoded, _ := wire.Marshal(item(i)) // what cannot be encoded fails as the answer is written
		room -= len(encoded) + 1
		if room < 0 && i > 0 {
			return i
		}
	}
	return count
}

// Order is the order of a list, by a key that is unique in it and serves as the cursor.
type Order[R any] struct {
	Key  func(R) string
	Desc bool
}

// Gather reads no more than [Paginate] needs for a page of the records that have one of the
// ids in an index, and pass keep if that is not nil. The order's key must be the table's.
func (o Order[R]) Gather(r store.Reader, index store.Index[R], ids []string, page api.Page, keep func(R) bool) (found []R) {
	if len(ids) > 1 { // an owner can have very many agents, and most have no such record
		ids = index.Present(r, ids)
	}
	for _, id := range ids {
		for run, kept := o.Run(page), 0; ; {
			batch := index.Scan(r, id, run)
			for _, record := range batch {
				if keep == nil || keep(record) {
					found, kept = append(found, record), kept+1
				}
			}
			if kept >= run.Limit || len(batch) < run.Limit {
				break
			}
			run.After = o.Key(batch[len(batch)-1])
		}
	}
	return found
}

// Run takes one record more than the page holds, which shows whether another page follows.
func (o Order[R]) Run(page api.Page) store.Range {
	run := store.Range{After: page.Cursor, Desc: o.Desc}
	if page.Limit > 0 {
		run.Limit = min(page.Limit, MaxPage) + 1
	}
	return run
}

// Paginate sorts records, drops repeats, and shows the requested page of them.
func Paginate[R, T any](records []R, order Order[R], page api.Page, show func(R) T) api.List[T] {
	compare := func(a, b string) int {
		if order.Desc {
			a, b = b, a
		}
		return strings.Compare(a, b)
	}
	records = slices.DeleteFunc(records, func(r R) bool { return page.Cursor != "" && compare(order.Key(r), page.Cursor) <= 0 })
	slices.SortFunc(records, func(a, b R) int { return compare(order.Key(a), order.Key(b)) })
	records = slices.CompactFunc(records, func(a, b R) bool { return order.Key(a) == order.Key(b) })

	var list api.List[T]
	if limit := min(page.Limit, MaxPage); limit > 0 && len(records) > limit {
		records = records[:limit]
		list.Next = order.Key(records[limit-1])
	}
	list.Items = make([]T, len(records))
	fitting := Fitting(page, len(records), func(i int) T {
		list.Items[i] = show(records[i])
		return list.Items[i]
	})
	if fitting < len(records) {
		list.Items, list.Next = list.Items[:fitting], order.Key(records[fitting-1])
	}
	return list
}

// HistoryPage checks a request for a page of history, which is never returned whole.
func HistoryPage(page api.Page, defaultLimit int) (api.Page, error) {
	if page.Cursor != "" && !store.IsID(page.Cursor) {
		return page, api.Errorf(api.InvalidRequest, "the cursor is not one that this list gave out")
	}
	if page.Limit <= 0 {
		page.Limit = defaultLimit
	}
	page.Limit = min(page.Limit, MaxPage)
	return page, nil
}

// Sides returns the actor's agents whose outbound and whose inbound records a filter asks for.
func (v *Viewer) Sides(filter api.Filter) (outbound, inbound []string, err error) {
	if err := CheckChoice("direction", filter.Direction, api.AllDirections, api.Outbound, api.Inbound); err != nil {
		return nil, nil, err
	}
	var agents []string
	if filter.Agent == "" {
		agents = v.OwnAgentIDs()
	} else {
		agent, err := v.OwnAgent(filter.Agent)
		if err != nil {
			return nil, nil, err
		}
		agents = []string{agent.ID}
	}
	if filter.Direction != api.Inbound {
		outbound = agents
	}
	if filter.Direction != api.Outbound {
		inbound = agents
	}
	return outbound, inbound, nil
}

// With returns a function of a viewer and a record as one of the record alone.
func (v *Viewer) With[R, T any](fn func(*Viewer, R) T) func(R) T {
	return func(record R) T { return fn(v, record) }
}
