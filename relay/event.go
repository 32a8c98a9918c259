package relay

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strconv"

	"github.com/parley-relay/parley/a2a"
	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/schema"
	"github.com/parley-relay/parley/internal/wire"
	"github.com/parley-relay/parley/registry"
	"github.com/parley-relay/parley/store"
)

// eventTopic is apart from callTopic so that progress does not wake those who want only the result.
func eventTopic(invocationID string) store.Topic { return store.Topic("events/" + invocationID) }

func errStoryFull() *api.Error {
	return api.Errorf(api.PayloadTooLarge, "the call has reached the limit of %d events or %d MiB of them", api.MaxEvents, api.MaxEventBytes>>20).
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
		if story.Events >= api.MaxEvents || story.EventBytes+len(data) > api.MaxEventBytes {
			story.EventBytes = api.MaxEventBytes
			return false
		}
		e.Tx.PutPayload(inv.EventID(event.Seq), data)
		story.Events, story.EventBytes, inv.Detail.ChangedAt = event.Seq, story.EventBytes+len(data), e.Now
		postEvent(e, inv, event)
	}
	if len(events) > 0 {
		e.Tx.Notify(eventTopic(inv.ID))
	}
	return true
}

// eventsOf returns those of a call's events that are still stored.
func eventsOf(r store.Reader, inv *store.Invocation, seqs ...int) []api.Event {
	if len(seqs) == 0 || inv.Detail.PayloadsExpired {
		return nil
	}
	ids := make([]string, len(seqs))
	for i, seq := range seqs {
		ids[i] = inv.EventID(seq)
	}
	bodies := r.Payloads(ids...)
	events := make([]api.Event, 0, len(ids))
	for _, id := range ids {
		var event api.Event
		if wire.UnmarshalEnvelope(bodies[id], &event) == nil {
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

// forCaller drops the events that a caller has lost the right to: all of them with its
// grant, and the artifacts of a result that did not count.
func forCaller(inv *store.Invocation, events []api.Event) []api.Event {
	code := inv.Detail.ErrorCode
	return slices.DeleteFunc(events, func(event api.Event) bool {
		return code == api.Revoked || (code == api.InvalidOutput && event.Artifact != nil)
	})
}

// sieve keeps what an agent says on the way from getting round the checks on its result.
type sieve struct {
	words     bool // a person must confirm whatever the caller hears
	artifacts bool // the result may have to wait for an owner
	data      bool // data from an A2A server is its output, which a schema checks first
}

func sieveOf(r store.Reader, inv *store.Invocation) sieve {
	capability := store.Capabilities.Ref(r, inv.CapabilityID)
	_, hasManifest := store.LatestManifests.One(r, inv.Target)
	human := capability.Semantics == api.HumanInLoop
	return sieve{words: human, artifacts: human || hasManifest, data: string(capability.OutputSchema) != schema.None}
}

func (s sieve) sift(events []api.Event) []api.Event {
	return slices.DeleteFunc(slices.Clone(events), func(event api.Event) bool {
		if event.Artifact == nil {
			return s.words
		}
		return s.artifacts || (s.data && slices.ContainsFunc(event.Artifact.Parts, func(p api.Part) bool { return len(p.Data) > 0 }))
	})
}

// checkEvents returns an agent's events with only the fields that it may set.
func checkEvents(events []api.Event) ([]api.Event, error) {
	checked := make([]api.Event, len(events))
	for i, event := range events {
		var err error
		if a := event.Artifact; a != nil {
			checked[i] = api.Event{Kind: api.EventArtifact, Artifact: a}
			err = cmp.Or(registry.CheckText("artifact_id", a.ID, 255), checkContent(&api.Message{Parts: a.Parts, Metadata: a.Metadata}))
		} else {
			checked[i] = api.Event{Kind: api.EventProgress, Message: event.Message, Original: event.Original}
			err = checkContent(event.Original)
		}
		if err != nil {
			return nil, err
		}
	}
	return checked, nil
}

// checkContent holds the raw values in a message to the rules of a payload.
func checkContent(m *api.Message) error {
	if m == nil {
		return nil
	}
	for _, part := range append(slices.Clip(m.Parts), api.Part{Metadata: m.Metadata}) {
		if !wire.IsNull(part.Metadata) && part.Metadata[0] != '{' {
			return api.Errorf(api.InvalidRequest, "metadata must be an object")
		}
		for _, raw := range []json.RawMessage{part.Data, part.Metadata} {
			if len(raw) == 0 {
				continue
			}
			if _, err := compactPayload("part", raw, api.InvalidRequest); err != nil {
				return err
			}
		}
	}
	return nil
}

func weigh(events []api.Event) (size int) {
	for _, event := range events {
		size += len(event.Message)
		for _, part := range slices.Concat(api.OrZero(event.Artifact).Parts, api.OrZero(event.Original).Parts) {
			size += len(part.Text) + len(part.Data) + len(api.OrZero(part.File).Bytes)
		}
	}
	return size
}

// Report stores a worker's progress on a claimed call, and renews its lease.
func (r *Relay) Report(ctx context.Context, actor registry.Actor, id string, progress api.Progress) (api.Invocation, error) {
	own, passed, err := checkProgress(progress)
	if err != nil {
		return api.Invocation{}, err
	}
	shown, err := r.act(ctx, actor, id, serving, func(e *registry.Editor, inv *store.Invocation) error {
		if err := checkHolder(inv, progress.LeaseID, api.NotClaimed); err != nil {
			return err
		}
		s := sieveOf(e, inv)
		events := s.sift(passed)
		s.data = false // a worker's own artifacts are not its output
		events = append(events, s.sift(own)...)
		fitted := (progress.After != nil && inv.Detail.Events > *progress.After) || record(e, inv, events...)
		inv.Detail.Checkpoint = cmp.Or(progress.Checkpoint, inv.Detail.Checkpoint)
		renew(e.Viewer, inv, 0)
		if save(e, inv); !fitted {
			return errStoryFull()
		}
		return nil
	})
	if err == nil {
		r.usage.add(shown.GranteeAccountID, weigh(own)+weigh(passed))
	}
	return shown, err
}

// checkProgress returns the worker's own events, and those that it passes on from an A2A server.
func checkProgress(progress api.Progress) (own, passed []api.Event, err error) {
	if progress.Message != "" {
		own = append(own, api.Event{Message: progress.Message})
	}
	if !wire.IsNull(progress.Artifact) {
		artifact, err := a2a.ReadArtifact(progress.Artifact)
		if err != nil {
			return nil, nil, api.Errorf(api.InvalidRequest, "the artifact cannot be used: %.300v", err)
		}
		own = append(own, api.Event{Artifact: &artifact})
	}
	switch {
	case len(own)+len(progress.Events) == 0 && progress.Checkpoint == "":
		return nil, nil, api.Errorf(api.InvalidRequest, "the report is empty").WithHint("give it a message or an artifact")
	case len(progress.Checkpoint) > api.MaxCheckpoint:
		return nil, nil, api.Errorf(api.InvalidRequest, "checkpoint is longer than the limit of %d bytes", api.MaxCheckpoint)
	}
	own, err = checkEvents(own)
	passed, badPassed := checkEvents(progress.Events)
	return own, passed, cmp.Or(err, badPassed)
}

// retell stores how an A2A server put its result, as far as the output does not say it.
// So a call with no progress gets no events, unless an A2A caller needs the server's own parts.
func retell(e *registry.Editor, inv *store.Invocation, o outcome) {
	if inv.Detail.Ending = nil; o.ending == nil {
		return
	}
	s := sieveOf(e, inv)
	s.artifacts = s.artifacts || o.commitment != nil
	events, said := s.sift(o.ending.Events), o.ending.Message
	ending := store.Ending{ErrorCode: o.ending.ErrorCode}
	if state := a2a.State(o.ending.State); state == a2a.Rejected || state == a2a.Canceled {
		ending.State = o.ending.State
	}
	ending.Whole = inv.Detail.MessageID != "" && o.status == api.Succeeded && !s.artifacts && !s.data
	if inv.Detail.Events == 0 && !slices.ContainsFunc(events, func(event api.Event) bool { return event.Artifact == nil || event.Artifact.Append }) {
		if ending.Whole && said == nil && len(events) == 1 && saysOnlyData(*events[0].Artifact) {
			ending.Whole, ending.ArtifactID = false, events[0].Artifact.ID
		}
		if !ending.Whole && o.status == api.Succeeded {
			events = nil
		}
	}
	if ending.Whole && len(api.OrZero(said).Parts) > 0 {
		ending.Message, ending.Direct = inv.Detail.Events+len(events)+1, o.ending.Direct
		events = append(events, api.Event{Kind: api.EventProgress, Original: said})
	}
	if ending != (store.Ending{}) {
		inv.Detail.Ending = &ending
	}
	if len(events) == 0 && inv.Detail.EventBytes < api.MaxEventBytes {
		return
	}
	if !record(e, inv, events...) || inv.Detail.EventBytes >= api.MaxEventBytes {
		ending.Whole, ending.Message, ending.Direct = false, 0, false
	}
	e.Tx.SaveInvocation(*inv)
}

func saysOnlyData(a api.Artifact) bool {
	return a2a.OnlyData(a.Parts) && a.Name == "" && a.Description == "" && len(a.Metadata) == 0
}
