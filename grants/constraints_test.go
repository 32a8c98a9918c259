package grants_test

import (
	"strings"
	"testing"

	"github.com/parley-relay/parley/api"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
	"github.com/parley-relay/parley/internal/testing/storetest"
	"github.com/parley-relay/parley/store"
)

const (
	bookingSchema = `{"properties":{"minutes":{},"title":{}}}`
	anHourAtMost  = `{"properties":{"minutes":{"maximum":60,"description":"length"}}}`
)

func constrained(constraints string) api.Terms { return api.Terms{Constraints: JSON(constraints)} }

func TestUnclearConstraintsAreRefusedByEveryWayOfGranting(t *testing.T) {
	t.Parallel()
	w := New(t, storetest.Bolt)
	ctx := t.Context()
	ada, bob := w.Friends("ada", "bob")
	bob.Offer("open", api.CapabilityEdit{})
	bob.Offer("book", api.CapabilityEdit{InputSchema: JSON(bookingSchema)})
	request := Must(ada.RequestAccess(ctx, api.AccessAsk{Agent: bob.Ref(), Capability: "book"}))(t)
	for constraints, meaning := range map[string]string{
		`{"minutes":{"maximum":60}}`:               `{"properties":{"minutes":{"maximum":60}}}`,
		`{"properties":{"minutes":{"max":60}}}`:    `did you mean "maximum"`,
		`{"properties":{"minuts":{"maximum":60}}}`: `did you mean "minutes"`,
	} {
		terms := constrained(constraints)
		for _, err := range []error{
			Err(bob.Owner.CreateGrant(ctx, api.GrantRequest{Granter: bob.ID, Grantee: ada.ID, Capability: "book", Terms: terms})),
			Err(bob.Owner.CreateShare(ctx, api.ShareRequest{Agent: bob.ID, Capabilities: []string{"open", "book"}, Terms: terms})),
			Err(bob.Owner.AcceptRequest(ctx, request.ID, api.AccessReply{Terms: terms})),
		} {
			Refused(t, err, api.InvalidRequest, meaning)
		}
	}
	Refused(t, ada.Try(bob.Request("book", `{}`)), api.GrantRequired)
}

func TestStoredUnclearConstraintsHoldEachCall(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		ctx := t.Context()
		ada, bob := w.Friends("ada", "bob")
		id := bob.Allow(ada, "book").ID
		OK(t, w.DB.Update(ctx, store.Authority, func(tx store.Tx) error {
			grant := store.Grants.Ref(tx, id)
			grant.Constraints = JSON(`{"properties":{"minutes":{"max":60,"minimum":5}}}`)
			store.Grants.Put(tx, grant)
			return nil
		}))
		Contains(t, strings.Join(Must(bob.Owner.Grant(ctx, id))(t).HeldBecause, " "), `did you mean "maximum"`)
		Refused(t, ada.Try(bob.Request("book", `{"minutes":1}`)), api.GrantConstraint, "minimum")

		call := ada.Send(bob.Request("book", `{"minutes":900}`))
		Equal(t, len(bob.Pending()), 0)
		held := Must(bob.Owner.Approvals(ctx, api.Filter{}))(t).Items[0]
		Equal(t, held.Reasons, []string{api.UnclearConstraints})
		Contains(t, held.Explanations[0], `"max" is not a JSON Schema keyword`)
		Must(bob.Owner.Approve(ctx, held.ID))(t)
		Equal(t, bob.Next(0).ID, call)
	})
}

func TestRenamingABoundedFieldHoldsTheCallsOfGrantsAndLinks(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		ctx := t.Context()
		ada, bob := w.Friends("ada", "bob")
		eve := w.NewAgent("eve")
		bob.Offer("book", api.CapabilityEdit{InputSchema: JSON(bookingSchema)})
		bob.AllowOn(ada, "book", constrained(anHourAtMost))
		link := Must(bob.Owner.CreateShare(ctx, api.ShareRequest{Agent: bob.ID, Capabilities: []string{"book"}, Terms: constrained(anHourAtMost)}))(t)

		Must(bob.Owner.UpdateCapability(ctx, bob.ID, "book", api.CapabilityEdit{InputSchema: JSON(`{"properties":{"length":{}}}`)}))(t)
		Contains(t, strings.Join(Must(bob.Owner.Shares(ctx, api.Filter{}))(t).Items[0].HeldBecause, " "), `no field "minutes"`)
		Must(eve.Owner.AcceptShare(ctx, link.Token, api.ShareReply{Agent: eve.ID}))(t)
		ada.Send(bob.Request("book", `{"length":900}`))
		eve.Send(bob.Request("book", `{"length":900}`))
		Equal(t, len(bob.Pending()), 0)

		Must(bob.Owner.UpdateCapability(ctx, bob.ID, "book", api.CapabilityEdit{InputSchema: JSON(bookingSchema)}))(t)
		call := ada.Send(bob.Request("book", `{"minutes":30}`))
		Equal(t, bob.Next(0).ID, call)
	})
}

func TestABoundHoldsAgainstOtherTypesAndTwins(t *testing.T) {
	t.Parallel()
	w := New(t, storetest.Bolt)
	ctx := t.Context()
	ada, bob := w.Friends("ada", "bob")
	bob.AllowOn(ada, "book", constrained(anHourAtMost))
	call := ada.Send(bob.Request("book", `{"minutes":30}`))
	claim := bob.Next(0)
	OK(t, bob.Respond(ctx, call, api.Result{Status: api.NeedsInput, Output: JSON(`"When?"`), LeaseID: claim.LeaseID}))
	for input, cause := range map[string]string{
		`{"minutes":"900"}`:            "got string, want number",
		`{"minutes":30,"Minutes":900}`: "letter case",
		`{"Minutes":900}`:              "letter case",
		`"book 900 minutes"`:           "got string, want object",
	} {
		Refused(t, ada.Try(bob.Request("book", input)), api.GrantConstraint, cause)
		Refused(t, Err(ada.Reply(ctx, call, api.Reply{Input: JSON(input)})), api.GrantConstraint, cause)
	}
	Refused(t, ada.Try(bob.Request("book", `{"text":"book 900 minutes"}`)), api.GrantConstraint, "free text")
	Must(ada.Reply(ctx, call, api.Reply{Input: JSON(`{"text":"Friday"}`)}))(t)
}

// A schema that would be refused shows whether it was compiled before its sender was turned away.
func TestNoSchemaIsCompiledForSomeoneWhoMayNotSetIt(t *testing.T) {
	t.Parallel()
	w := New(t, storetest.Bolt)
	ctx := t.Context()
	ada, bob := w.Friends("ada", "bob")
	bob.Offer("book", api.CapabilityEdit{})
	request := Must(ada.RequestAccess(ctx, api.AccessAsk{Agent: bob.Ref(), Capability: "book"}))(t)
	costly := `{"pattern":"(` + strings.Repeat("a", 200) + `){1000}"}`
	edit, terms := api.CapabilityEdit{InputSchema: JSON(costly)}, constrained(costly)
	for _, err := range []error{
		Err(bob.AddCapability(ctx, bob.ID, api.CapabilityRequest{Name: "new", CapabilityEdit: edit})),
		Err(ada.Owner.AddCapability(ctx, bob.ID, api.CapabilityRequest{Name: "new", CapabilityEdit: edit})),
		Err(ada.Owner.UpdateCapability(ctx, bob.ID, "book", edit)),
		Err(ada.Owner.CreateGrant(ctx, api.GrantRequest{Granter: bob.ID, Grantee: ada.ID, Capability: "book", Terms: terms})),
		Err(ada.Owner.CreateShare(ctx, api.ShareRequest{Agent: bob.ID, Capabilities: []string{"book"}, Terms: terms})),
		Err(ada.Owner.AcceptRequest(ctx, request.ID, api.AccessReply{Terms: terms})),
	} {
		Refused(t, err, api.Forbidden)
	}
	Refused(t, Err(bob.Owner.UpdateCapability(ctx, bob.ID, "book", edit)), api.InvalidRequest, "patterns are larger than the limit")
}

func TestACostlyCheckIsRefusedAtItsLimit(t *testing.T) {
	t.Parallel()
	w := New(t, storetest.Bolt)
	ada, bob := w.Friends("ada", "bob")
	bob.Offer("scan", api.CapabilityEdit{InputSchema: JSON(`{"not":{"pattern":"[a-z]{1,100}[a-y]{50}!"}}`)})
	bob.Allow(ada, "scan")
	ada.Send(bob.Request("scan", `"`+strings.Repeat("a", 100)+`"`))
	Refused(t, ada.Try(bob.Request("scan", `"`+strings.Repeat("a", 50_000)+`"`)), api.InvalidInput, "more than the limit")
}
