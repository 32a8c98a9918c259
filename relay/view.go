package relay

import (
	"cmp"

	"github.com/google/uuid"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/store"
)

// View is a call as one reader may know it. Whatever shows a call to anyone starts from
// a View, so this file holds the only rule about what each party may see.
type View struct {
	store.Invocation // a copy, from which the rest has been removed

	Calling, Serving bool // the sides that the reader acts for

	// The salt of a receipt opens its digests, so it goes only to a reader of both payloads.
	HidesPayload bool

	hidesEvents    bool
	hidesArtifacts bool
}

// Find returns the actor's view of a call that it is a party to.
func Find(v *txn.Viewer, id string) (View, error) {
	inv, err := find(v, id)
	if err != nil {
		return View{}, err
	}
	return viewOf(v, inv), nil
}

func viewsOf(v *txn.Viewer, invs []store.Invocation) []View {
	views := make([]View, len(invs))
	for i, inv := range invs {
		views[i] = viewOf(v, inv)
	}
	return views
}

// AsCaller narrows the view of a reader who acts for both sides to the caller's.
func (view View) AsCaller() View {
	if view.Serving {
		return callerView(view.Invocation)
	}
	return view
}

func viewOf(v *txn.Viewer, inv store.Invocation) View {
	calling, serving := v.ActsAsID(inv.Caller), v.ActsAsID(inv.Target)
	switch {
	case calling && serving:
		return View{Invocation: inv, Calling: true, Serving: true}
	case serving:
		return targetView(inv)
	}
	return callerView(inv)
}

// callerView hides the serving side's notes, and any result that did not count.
func callerView(inv store.Invocation) View {
	view := View{Invocation: inv, Calling: true}
	view.Detail.Cause, view.Detail.Checkpoint, view.Detail.Followed = "", "", false
	if inv.Phase != store.Succeeded {
		view.Detail.ResultCommitment = nil
	}
	if inv.Phase != store.Succeeded && inv.Detail.ErrorCode != api.AgentFailed {
		view.Output, view.HidesPayload = store.Payload{}, inv.Output.SHA256 != nil
	}
	if isManifestDenial(inv.Detail.ErrorCode) && wasDelivered(&inv) && inv.Detail.Cause == "" {
		view.Detail.ErrorMessage = "the agent's result was denied" // the rest quotes its manifest
	}
	view.hidesEvents = inv.Detail.ErrorCode == api.Revoked
	view.hidesArtifacts = inv.Detail.ErrorCode == api.InvalidOutput
	return view
}

// targetView hides the caller's own name for the conversation. Of a call that the caller's
// owner or manifest has kept back, it shows only that there is one.
func targetView(inv store.Invocation) View {
	view := View{Invocation: inv, Serving: true}
	view.Detail.ContextID = servedContext(&inv)
	keptBack := inv.Phase == store.Unreleased || inv.Phase == store.Withheld || (isManifestDenial(inv.Detail.ErrorCode) && !wasDelivered(&inv))
	if !keptBack {
		return view
	}
	view.Input, view.HidesPayload, view.hidesEvents = store.Payload{}, true, true
	view.Detail.Commitment, view.Detail.Envelope, view.Detail.MessageID = nil, nil, ""
	if inv.Detail.ErrorMessage != "" {
		view.Detail.ErrorMessage = "the call was withdrawn before it was sent"
	}
	return view
}

func isManifestDenial(code api.Code) bool {
	switch code {
	case api.NoManifest, api.ScopeForbidden, api.NoRelationship, api.Clarify, api.ContractViolation:
		return true
	}
	return false
}

// servedContext is the serving side's name for a call's conversation. It differs from caller
// to caller, so two who choose the same context_id never meet, and it is safe as a file name.
func servedContext(inv *store.Invocation) string {
	return uuid.NewSHA1(uuid.NameSpaceOID, []byte(inv.Target+inv.Caller+cmp.Or(inv.Detail.ContextID, inv.ID))).String()
}

// errorText returns why the call failed, with as much of the cause as the reader may know.
func (view View) errorText() string {
	if view.Detail.Cause == "" {
		return view.Detail.ErrorMessage
	}
	return view.Detail.ErrorMessage + ": " + view.Detail.Cause
}
