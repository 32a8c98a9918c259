package relay

import (
	"cmp"
	"strconv"

	"github.com/parley-relay/parley/a2a"
	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/wire"
	"github.com/parley-relay/parley/registry"
	"github.com/parley-relay/parley/store"
)

// eventTopic is apart from callTopic so that progress does not wake those who want only the result.
func eventTopic(invocationID string) store.Topic { return store.Topic("events/" + invocationID) }

func errStoryFull() *api.Error {
	return api.Errorf(api.PayloadTooLarge, "the call has reached the limit of %d events, %d parts or %d MiB of them", api.MaxEvents, api.MaxParts, api.MaxEventBytes>>20).
		WithHint("report less often, or send links to large artifacts")
}

// record stores a call's next events; its caller then saves the call. Once one does not
// fit, none is stored again, so that a reader never takes a gap for the whole.
func record(e *registry.Editor, inv *store.Invocation, events ...api.Event) (all bool) {
	story := &inv.Detail.Story
	for _, event := range events {
		event.Seq, event.At = story.Events+1, e.Now
		if event.Artifact != nil {
			chunk := *event.Artifact
			if chunk.Append {
				chunk.ID = cmp.Or(chunk.ID, story.LastArtifact)
			}
			chunk.ID = cmp.Or(chunk.ID, "artifact-"+strconv.Itoa(event.Seq))
			event.Artifact, story.LastArtifact = &chunk, chunk.ID
		}
		data := wire.MustMarshal(event)
		if story.Events >= api.MaxEvents || story.Parts+event.Parts() > api.MaxParts || story.EventBytes+len(data) > api.MaxEventBytes {
			story.EventBytes = api.MaxEventBytes
			return false
		}
		e.Tx.PutPayload(inv.EventID(event.Seq), data)
		story.Events, story.EventBytes, inv.Detail.ChangedAt = event.Seq, story.EventBytes+len(data), e.Now
		story.Parts += event.Parts()
		postEvent(e, inv, event)
	}
	if len(events) > 0 {
		e.Tx.Notify(eventTopic(inv.ID))
	}
	return true
}

// partOverhead is what a part takes in memory besides its bytes.
const partOverhead = 128

// eventsOf returns those of a call's events that are still stored.
func eventsOf(r store.Reader, inv *store.Invocation, seqs ...int) []api.Event {
	if len(seqs) == 0 || inv.Detail.PayloadsExpired {
		return nil
	}
	ids := make([]string, len(seqs))
	for i, seq := range seqs {
		ids[i] = inv.EventID(seq)
	}
	if v, counts := r.(*registry.Viewer); counts {
		v.Expect(partOverhead * (inv.Detail.Parts * len(seqs) / max(inv.Detail.Events, 1)))
	}
	bodies := r.Payloads(ids...)
	events := make([]api.Event, 0, len(ids))
	for _, id := range ids {
		var event api.Event
		if wire.UnmarshalLoosely(bodies[id], &event) == nil {
			events = append(events, event)
		}
	}
	return events
}

func eventAt(r store.Reader, inv *store.Invocation, seq int) (event api.Event) {
	if events := eventsOf(r, inv, seq); len(events) == 1 {
		return events[0]
	}
	return event
}

// span returns the numbers past after, up to and including last.
func span(after, last int) (seqs []int) {
	for seq := after + 1; seq <= last; seq++ {
		seqs = append(seqs, seq)
	}
	return seqs
}

// artifactsOf joins the chunks among events.
func artifactsOf(events []api.Event) []api.Artifact {
	var task a2a.Task
	for _, event := range events {
		if event.Artifact != nil {
			task.Add(*event.Artifact)
		}
	}
	return task.Artifacts
}

// opening returns the A2A message that made the call, or nil.
func opening(r store.Reader, inv *store.Invocation) *api.Message {
	switch {
	case inv.Detail.Spoken:
		return eventAt(r, inv, 0).Original
	case inv.Detail.MessageID != "":
		return &api.Message{ID: inv.Detail.MessageID}
	}
	return nil
}
