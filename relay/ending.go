package relay

import (
	"slices"

	"github.com/parley-relay/parley/a2a"
	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/registry"
	"github.com/parley-relay/parley/store"
)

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
