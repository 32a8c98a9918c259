package a2adoor

import (
	"time"

	"github.com/parley-relay/parley/a2a"
	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/relay"
	"github.com/parley-relay/parley/store"
)

// subscribe streams an open task as it stands, and then each update, until it ends or asks a new question.
func (x *exchange) subscribe(want extent) error {
	var at relay.Position
	first, err := readTask(x, func(t task) *a2a.Task {
		at = t.Position()
		return t.show(want)
	})
	if err != nil {
		return err
	}
	if first.State.Final() && x.in.Dialect == a2a.V10 {
		return a2a.Errorf(a2a.CodeUnsupported, "the task has ended as %s, so there is nothing to subscribe to; get it instead", first.State)
	}
	return x.streamFrom(first, at)
}

// streamSent streams a task from the moment of a send, which came after so many events,
// however far the task has come since.
func (x *exchange) streamSent(after int, want extent) error {
	first, err := readTask(x, func(t task) *a2a.Task {
		t.Phase, t.Output, t.ClaimedAt, t.EndedAt = store.Pending, store.Payload{}, time.Time{}, time.Time{}
		t.Detail.Events, t.Detail.ChangedAt, t.Detail.ErrorMessage, t.Detail.ErrorCode = after, t.Event(t.v, after).At, "", ""
		then := t.show(want)
		then.State, then.Metadata = a2a.Submitted, nil
		if after > 0 {
			then.State = a2a.Working
		}
		return then
	})
	if err != nil {
		return err
	}
	return x.streamFrom(first, relay.Position{Events: after, Status: api.Pending})
}

func (x *exchange) streamFrom(first *a2a.Task, at relay.Position) error {
	begun := map[string]bool{}
	for _, artifact := range first.Artifacts {
		begun[artifact.ID] = true
	}
	emit := func(updates []a2a.Update) error {
		for _, update := range updates {
			if chunk := update.Artifact; chunk != nil { // strict clients refuse an append to nothing
				chunk.Append, begun[chunk.ID] = chunk.Append && begun[chunk.ID], true
			}
			x.stream.Add(0, "", x.in.Answer(x.in.Update(update)))
		}
		return x.stream.Flush()
	}
	if err := emit([]a2a.Update{{Task: first, Whole: true}}); err != nil || first.State.Final() {
		return err
	}
	return relay.Follow(x.Ctx, x.Relay, x.Actor, first.ID, at, updatesOf, emit)
}

func updatesOf(v *txn.Viewer, news relay.News) (updates []a2a.Update, done bool) {
	t := task{news.AsCaller(), v}
	for _, event := range t.Events(v, news.After, news.UpTo) {
		if update, told := t.updateOf(event); told {
			updates = append(updates, update)
		}
	}
	running := t.state().Running()
	if news.Changed && (len(updates) == 0 || !running || t.WaitingFor() != "") { // progress says "working" by itself
		updates = append(updates, t.statusUpdates()...)
	}
	return updates, news.Changed && !running
}
