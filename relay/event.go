package relay

import (
	"cmp"
	"strconv"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/internal/format/wire"
	"github.com/parley-relay/parley/store"
)

func errLogFull() *api.Error {
	return api.Errorf(api.PayloadTooLarge, "the call has reached the limit of %d events, %d parts or %d MiB of them", api.MaxEvents, api.MaxParts, api.MaxEventBytes>>20).
		WithHint("report less often, or send links to large artifacts")
}

// record stores a call's next events; its caller then saves the call. Once one does not
// fit, none is stored again, so that a reader never takes a gap for the whole.
func record(e *txn.Editor, inv *store.Invocation, events ...api.Event) (all bool) {
	log := &inv.Detail.EventLog
	for _, event := range events {
		event.Seq, event.At = log.Events+1, e.Now
		if event.Artifact != nil {
			chunk := *event.Artifact
			if chunk.Append {
				chunk.ID = cmp.Or(chunk.ID, log.LastArtifact)
			}
			chunk.ID = cmp.Or(chunk.ID, "artifact-"+strconv.Itoa(event.Seq))
			event.Artifact, log.LastArtifact = &chunk, chunk.ID
		}
		data := wire.MustMarshal(event)
		if log.Events >= api.MaxEvents || log.Parts+event.Parts() > api.MaxParts || log.EventBytes+len(data) > api.MaxEventBytes {
			log.EventBytes = api.MaxEventBytes
			return false
		}
		e.Tx.PutPayload(inv.EventID(event.Seq), data)
		log.Events, log.EventBytes, log.ChangedAt = event.Seq, log.EventBytes+len(data), e.Now
		log.Parts += event.Parts()
		tellWebhooks(e, inv, &event)
	}
	if len(events) > 0 {
		e.Tx.Notify(EventTopic(inv.ID))
	}
	return true
}
