package identity_test

import (
	"strings"
	"testing"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/proof/envelope"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
	"github.com/parley-relay/parley/internal/testing/storetest"
)

func TestRegisteringTakesProofOfPossession(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		ada, eve := w.NewAgent("ada"), w.NewAgent("eve")
		ctx, key := t.Context(), newKey()
		Refused(t, Err(eve.RegisterIdentity(ctx, eve.ID, claim(key, ada))), api.InvalidRequest, "proof")
		Refused(t, Err(eve.RegisterIdentity(ctx, ada.ID, claim(key, ada))), api.Forbidden)
		Refused(t, Err(ada.RegisterIdentity(ctx, ada.ID, api.IdentityRequest{DID: "did:web:example.com"})), api.InvalidRequest, "did:key")
		Refused(t, Err(ada.Identity(ctx, ada.ID)), api.NotFound, "parley identity create")

		id := Must(ada.RegisterIdentity(ctx, ada.ID, claim(key, ada)))(t)
		Equal(t, []any{envelope.IsTokenID(id.TokenID), id.DID, id.Active}, []any{true, claim(key, ada).DID, true})
		Equal(t, Must(ada.RegisterIdentity(ctx, ada.ID, claim(key, ada)))(t), id)
		for _, ref := range []string{id.TokenID, strings.ToUpper(id.TokenID), id.DID} {
			Equal(t, Must(eve.FindIdentity(ctx, ref))(t), id)
		}
		Refused(t, Err(eve.RegisterIdentity(ctx, eve.ID, claim(key, eve))), api.Conflict, "another agent")

		Must(ada.Owner.UpdateAgent(ctx, ada.ID, api.AgentEdit{Visibility: new(api.Private)}))(t)
		Refused(t, Err(eve.FindIdentity(ctx, id.TokenID)), api.NotFound)
		Refused(t, Err(eve.Identity(ctx, ada.ID)), api.NotFound)
	})
}

func TestOnlyAnOwnerChangesAnIdentity(t *testing.T) {
	t.Parallel()
	w, ctx := New(t, storetest.Bolt), t.Context()
	ada, bob := partners(w)
	next := claim(newKey(), ada.Agent)
	Refused(t, Err(ada.Owner.RegisterIdentity(ctx, ada.ID, next)), api.Conflict, "--replace")
	next.Replace = true
	Refused(t, Err(ada.RegisterIdentity(ctx, ada.ID, next)), api.Forbidden)
	Refused(t, Err(ada.UpdateIdentity(ctx, ada.ID, api.IdentityEdit{AcceptUnbound: new(true)})), api.Forbidden)
	Refused(t, ada.RetireIdentity(ctx, ada.ID), api.Forbidden)
	Refused(t, Err(ada.Owner.UpdateIdentity(ctx, ada.ID, api.IdentityEdit{Slot: &bob.signer.TokenID})), api.Conflict)
	Refused(t, Err(ada.Owner.UpdateIdentity(ctx, ada.ID, api.IdentityEdit{Slot: new("boss")})), api.InvalidRequest, "12 letters")

	replaced := Must(ada.Owner.RegisterIdentity(ctx, ada.ID, next))(t)
	Equal(t, replaced.TokenID == ada.signer.TokenID, false)
	Refused(t, ada.Try(bob.carrying(ada.task(bob))), api.EnvelopeRefused, "step verify", "no longer active")

	OK(t, ada.Owner.RetireIdentity(ctx, ada.ID))
	Refused(t, Err(ada.RegisterIdentity(ctx, ada.ID, claim(ada.signer.Key, ada.Agent))), api.Forbidden)

	// A deleted agent's key is free again, but its token id is not.
	OK(t, bob.Owner.DeleteAgent(ctx, bob.ID))
	heir := bob.Owner.NewAgent(bob.Slug, api.AgentEdit{})
	Equal(t, Must(heir.RegisterIdentity(ctx, heir.ID, claim(bob.signer.Key, heir)))(t).TokenID == bob.signer.TokenID, false)
}
