package relay_test

import (
	"testing"

	"github.com/parley-relay/parley/api"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
)

func TestAnAnswerGoesOnlyToTheTurnThatItNames(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		ada, bob := w.Friends("ada", "bob")
		bob.Allow(ada, "book")
		ctx, id := t.Context(), ada.Send(bob.Request("book", `{}`))
		ask := func(question string) {
			OK(t, bob.Respond(ctx, id, api.Result{Status: api.NeedsInput, Output: JSON(question), Turn: bob.Next(0).Turn()}))
		}
		ask(`"A window seat?"`)
		first := api.Reply{Input: JSON(`"Yes"`), Turn: ada.Get(id).Turn(), IdempotencyKey: "first"}
		Must(ada.Reply(ctx, id, first))(t)
		ask(`"First class?"`)

		Must(ada.Reply(ctx, id, first))(t) // a retry is still acknowledged
		Refused(t, Err(ada.Reply(ctx, id, api.Reply{Input: JSON(`"Yes"`), Turn: 1})), api.Conflict)
		Equal(t, ada.Get(id).NeedsInput(), true)
		Must(ada.Reply(ctx, id, api.Reply{Input: JSON(`"No"`), Turn: 2}))(t)

		bob.Next(0)
		inPerson := api.Result{Status: api.Succeeded, Output: JSON(`"Booked"`), ConfirmedByHuman: true, Turn: 2}
		Refused(t, bob.Owner.Respond(ctx, id, inPerson), api.Conflict)
		inPerson.Turn = 3
		OK(t, bob.Owner.Respond(ctx, id, inPerson))
	})
}
