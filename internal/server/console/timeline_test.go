package console_test

import (
	"fmt"
	"testing"

	"github.com/parley-relay/parley/api"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
)

func TestTheTimelineTellsOfProgressAndTakesAReply(t *testing.T) {
	w := newWorld(t)
	ada, bob := w.Friends("ada", "bob")
	bob.Allow(ada, "write")
	ctx, caller, id := t.Context(), signedIn(w, ada.Owner), ada.Send(bob.Request("write", `{}`))
	bob.Next(0)
	var events []api.Event
	for i := range 120 {
		events = append(events, api.Event{Kind: api.EventProgress, Message: fmt.Sprintf("page %d.", i)})
	}
	for i, chunk := range []string{"Once upon", " a time"} {
		artifact := &api.Artifact{ID: "a", Name: "story", Append: i > 0, Parts: []api.Part{{Text: chunk}}}
		events = append(events, api.Event{Kind: api.EventArtifact, Artifact: artifact})
	}
	Must(bob.Report(ctx, id, api.Progress{Events: events}))(t)
	OK(t, bob.Respond(ctx, id, api.Result{Status: api.NeedsInput, Output: JSON(`"How should it end?"`)}))

	Contains(t, caller.read("/"), "has a question", id)
	page := caller.read("/calls/" + id)
	Contains(t, page, "page 119.", "Made story", "Once upon a time", "How should it end?", "only the latest", "Your reply")
	Lacks(t, page, "page 1.")
	Lacks(t, signedIn(w, bob.Owner).read("/calls/"+id), "Your reply")

	Contains(t, problemIn(caller.post("/calls/"+id+"/reply", "reply", "Happily", "is_json", "on")), "not valid JSON")
	Contains(t, caller.read(caller.submit("/calls/"+id+"/reply", "reply", "Happily")), "The caller replied")
	Equal(t, string(bob.Next(0).Reply), `"Happily"`)
}
