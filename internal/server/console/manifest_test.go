package console_test

import (
	"testing"

	"github.com/parley-relay/parley/api"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
	"github.com/parley-relay/parley/internal/testing/storetest"
)

func TestTheManifestFormRefusesWhatWouldNotBind(t *testing.T) {
	w := New(t, storetest.Bolt)
	ann := w.NewAgent("ann")
	browser := signedIn(w, ann.Owner)
	for _, c := range []struct{ field, value, says string }{
		{"escalation", "family, first contact", "first_contact"},
		{"escalation", "first-contact", "did you mean first_contact?"},
		{"scopes", "commit_finacial:never", "did you mean commit_financial:never?"},
		{"tz", "Europe/Oslo", "a beginning, an end and a time zone"},
		{"max_meeting_minutes", "null", "has no value"},
	} {
		Contains(t, problemIn(browser.post("/manifests/"+ann.ID, "version", "1", c.field, c.value)), c.says)
	}
	Refused(t, Err(ann.Owner.Manifest(t.Context(), ann.ID, 0)), api.NotFound)
}
