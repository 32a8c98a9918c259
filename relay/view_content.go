package relay

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/internal/format/message"
	"github.com/parley-relay/parley/internal/format/wire"
)

// partOverhead is what a part takes in memory besides its bytes.
const partOverhead = 128

// InputMessage returns the call's input. It has parts only if it says more than its value.
func (view View) InputMessage(v *txn.Viewer) (api.Message, json.RawMessage) {
	input := loadContent(v, view.Input)
	m := api.OrZero(input.message)
	m.ID = view.Detail.MessageID
	return m, input.value
}

// OutputMessage returns the call's result, or nil if that is only a value, and its value.
func (view View) OutputMessage(v *txn.Viewer) (*api.Message, json.RawMessage) {
	output := loadContent(v, view.Output)
	return output.message, output.value
}

// Events returns those of the call's events, past after and up to last, that the reader may see.
func (view View) Events(v *txn.Viewer, after, last int) []api.Event {
	if after >= last || view.hidesEvents || view.Detail.PayloadsExpired {
		return nil
	}
	var ids []string
	for seq := after + 1; seq <= last; seq++ {
		ids = append(ids, view.EventID(seq))
	}
	v.Expect(partOverhead * (view.Detail.Parts * len(ids) / max(view.Detail.Events, 1)))
	bodies := v.Payloads(ids...)
	events := make([]api.Event, 0, len(ids))
	for _, id := range ids {
		var event api.Event
		if wire.UnmarshalLoosely(bodies[id], &event) != nil || (view.hidesArtifacts && event.Artifact != nil) {
			continue
		}
		if event.Value == nil && (event.Kind == api.EventQuestion || event.Kind == api.EventReply) {
			event.Value = message.Value(api.OrZero(event.Original))
		}
		events = append(events, event)
	}
	return events
}

// Event returns one event, or the zero one.
func (view View) Event(v *txn.Viewer, seq int) api.Event {
	if events := view.Events(v, max(seq-1, 0), seq); len(events) == 1 {
		return events[0]
	}
	return api.Event{}
}

// Question returns the question of a call that is asking.
func (view View) Question(v *txn.Viewer) api.Event { return view.Event(v, view.Detail.Events) }

// ChangedAt returns when anything last happened to the call.
func (view View) ChangedAt() time.Time {
	return slices.MaxFunc([]time.Time{view.CreatedAt, view.ClaimedAt, view.Detail.ChangedAt, view.EndedAt}, time.Time.Compare)
}
