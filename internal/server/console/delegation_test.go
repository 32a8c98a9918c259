package console_test

import (
	"net/http"
	"testing"

	"github.com/parley-relay/parley/api"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
	"github.com/parley-relay/parley/internal/testing/storetest"
)

func TestOwnerDelegatesWithoutLeavingTheConsole(t *testing.T) {
	t.Parallel()
	w := New(t, storetest.Bolt)
	ann, bob := w.Friends("ann", "bob")
	bob.Allow(ann, "book")
	browser, page := signedIn(w, ann.Owner), "/manifests/"+ann.ID
	Contains(t, browser.read(page), "It has no manifest")
	form := []string{"version", "1", "scopes", "calendar:rw, commit_financial:never", "max_meeting_minutes", "60", "start", "21:00", "end", "07:00"}
	refused := browser.post(page, append(form, "tz", "Oslo")...)
	Contains(t, refused.Body, "must be a time zone", `value="calendar:rw, commit_financial:never"`)
	browser.submit(page, append(form, "tz", "Europe/Oslo")...)
	Contains(t, browser.read(page), "may read and change", "60 minutes", "from 21:00 to 07:00 in Europe/Oslo")
	Equal(t, browser.post(page, append(form, "tz", "UTC")...).Status, http.StatusConflict)

	Must(bob.Owner.SetManifest(t.Context(), bob.ID, api.Mandate{Scopes: []string{"calendar:rw"}}))(t)
	contract := Must(bob.ProposeContract(t.Context(), api.ContractRequest{Target: ann.ID, Purpose: "<b>Lunch</b>", Scopes: []string{"calendar:rw"}}))(t)
	Must(bob.Owner.ApproveContract(t.Context(), contract.ID, contract.Hash))(t)
	Contains(t, browser.read("/contracts"), "Waits for you")
	Contains(t, browser.read("/"), "proposes a contract", contract.ID)
	Contains(t, browser.read("/contracts/"+contract.ID), "&lt;b&gt;Lunch", "Longest meeting", "no limit", contract.Hash)
	browser.submit("/contracts/"+contract.ID+"/approve", "hash", contract.Hash)

	req := bob.Request("book", `{}`)
	req.Commitment = &api.Commitment{Tier: api.Firm, Scope: "calendar:rw", Terms: api.CommitmentTerms{Start: w.Clock.Now(), Minutes: 90}}
	held := ann.Send(req)
	Contains(t, browser.read("/"), "A firm commitment about calendar for 90 minutes", "your agent may agree to 60")
	browser.submit("/contracts/" + contract.ID + "/end")
	Ended(t, ann.Get(held), api.Rejected, api.NoRelationship)
	browser.submit(page + "/revoke")
	Contains(t, browser.read(page), "is revoked")
}
