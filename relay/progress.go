package relay

import (
	"cmp"
	"context"
	"slices"

	"github.com/parley-relay/parley/a2a"
	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/internal/format/schema"
	"github.com/parley-relay/parley/internal/format/wire"
	"github.com/parley-relay/parley/store"
)

// Report stores a worker's progress on a claimed call, and renews its lease.
func (r *Relay) Report(ctx context.Context, actor txn.Actor, id string, progress api.Progress) (api.Invocation, error) {
	subject, err := r.subject(ctx, actor, id, serving)
	if err != nil {
		return api.Invocation{}, err
	}
	own, passed, err := checkProgress(progress)
	if err != nil {
		return api.Invocation{}, err
	}
	if refusal := subject.allowance.chargeProgress(slices.Concat(own, passed)); refusal != nil {
		return api.Invocation{}, refusal
	}
	return r.changeSubject(ctx, subject, func(e *txn.Editor, inv *store.Invocation) error {
		if err := checkHolder(inv, progress.LeaseID, api.NotClaimed); err != nil {
			return err
		}
		filter := filterOf(e, inv)
		events := filter.apply(passed)
		filter.data = false // a worker's own artifacts are not its output
		events = append(events, filter.apply(own)...)
		fitted := (progress.After != nil && inv.Detail.Events > *progress.After) || record(e, inv, events...)
		inv.Detail.Checkpoint = cmp.Or(progress.Checkpoint, inv.Detail.Checkpoint)
		renew(e, inv, 0)
		save(e, inv)
		if !fitted {
			return errLogFull()
		}
		return nil
	})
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

// eventFilter keeps what an agent says on the way from getting round the checks on its result.
type eventFilter struct {
	words     bool // a person must confirm whatever the caller hears
	artifacts bool // the result may have to wait for an owner
	data      bool // data from an A2A server is its output, which a schema checks first
}

func filterOf(r store.Reader, inv *store.Invocation) eventFilter {
	capability := store.Capabilities.Ref(r, inv.CapabilityID)
	_, hasManifest := store.LatestManifests.One(r, inv.Target)
	human := capability.Semantics == api.HumanInLoop
	return eventFilter{words: human, artifacts: human || hasManifest, data: string(capability.OutputSchema) != schema.None}
}

func (f eventFilter) apply(events []api.Event) []api.Event {
	return slices.DeleteFunc(slices.Clone(events), func(event api.Event) bool {
		if event.Artifact == nil {
			return f.words
		}
		return f.artifacts || (f.data && slices.ContainsFunc(event.Artifact.Parts, func(p api.Part) bool { return len(p.Data) > 0 }))
	})
}

// checkEvents returns an agent's events with only the fields that it may set.
func checkEvents(events []api.Event) ([]api.Event, error) {
	checked := make([]api.Event, len(events))
	for i, event := range events {
		var err error
		if a := event.Artifact; a != nil {
			checked[i] = api.Event{Kind: api.EventArtifact, Artifact: a}
			err = checkArtifact(*a)
		} else {
			checked[i] = api.Event{Kind: api.EventProgress, Message: event.Message, Original: event.Original}
			err = checkMessage(event.Original, api.InvalidRequest)
		}
		if err != nil {
			return nil, err
		}
	}
	return checked, nil
}
