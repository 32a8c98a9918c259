package cli_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/parley-relay/parley/api"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
	"github.com/parley-relay/parley/internal/testing/storetest"
)

// Every proof in an export still holds when an entry is left out, so only the last run's count can show it.
func TestAuditVerifyMissesNoEntryThatItOnceSaw(t *testing.T) {
	t.Parallel()
	w, home := New(t, storetest.Postgres), t.TempDir()
	ada, bob := w.NewAgent("ada").Owner, w.NewOwner("bob")
	verify := func(credential string, passes bool, parts ...string) {
		t.Helper()
		cmd := exec.CommandContext(t.Context(), "parley", "audit", "verify")
		cmd.Env = append(os.Environ(), "PARLEY_URL="+w.URL, "PARLEY_API_KEY="+credential, "PARLEY_CONFIG="+filepath.Join(home, "config.json"), "GORACE=atexit_sleep_ms=0")
		output, err := cmd.CombinedOutput()
		if (err == nil) != passes {
			t.Fatalf("it ended with %v: %s", err, output)
		}
		Contains(t, string(output), parts...)
	}
	Must(ada.ExportAudit(t.Context(), api.ExportRequest{}))(t) // which seals what there is
	verify("ck_wrong", false, "cannot be checked")
	verify("", true, "No entries were checked")
	verify(ada.Key, true, "own_entries")
	verify("", false, "cannot be checked")

	// Each account has a count of its own, which outlasts a run that does not see it.
	verify(bob.Key, true, "no longer shows you account "+ada.Account.AccountID)
	conn := Must(pgx.Connect(t.Context(), w.Place.Location))(t)
	defer conn.Close(t.Context()) //nolint:errcheck // the test is over
	dropped := Must(ada.Audit(t.Context(), api.AuditFilter{}))(t).Events[0].ID
	Must(conn.Exec(t.Context(), "DELETE FROM audit WHERE id = $1", dropped))(t)
	verify(bob.Key, true, "own_entries")
	verify(ada.Key, false, "account "+ada.Account.AccountID+" had", "the relay now shows")
}
