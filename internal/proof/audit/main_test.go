package audit_test

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
	"github.com/parley-relay/parley/internal/proof/audit"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
	"github.com/parley-relay/parley/internal/testing/testenv"
	"github.com/parley-relay/parley/store"
)

func TestMain(m *testing.M) { os.Exit(testenv.Main(m)) }

func keysOf(w *World) audit.Keys {
	w.T.Helper()
	return Must(audit.ParseKeys(Must(client.New(w.URL, "").JWKS(w.T.Context()))(w.T)))(w.T)
}

// sealed waits for the relay's own sealer, and returns the checkpoint that anyone can fetch.
func sealed(w *World) api.Checkpoint {
	t := w.T
	t.Helper()
	Eventually(t, "the log is sealed", func() bool {
		return len(Must(store.Read(t.Context(), w.DB, func(r store.Reader) ([]string, error) { return r.Unsealed(1), nil }))(t)) == 0
	})
	return Must(keysOf(w).Checkpoint(Must(client.New(w.URL, "").Checkpoint(t.Context()))(t)))(t)
}

func checkGrowth(w *World, old, now api.Checkpoint) error {
	return audit.CheckGrowth(old, now, func(req api.ConsistencyRequest) (api.Consistency, error) {
		return client.New(w.URL, "").Consistency(w.T.Context(), req)
	})
}

// export returns an owner's pages, verified, and all their entries.
func export(w *World, owner *Owner, limit int) (pages []json.RawMessage, entries []api.Inclusion, err error) {
	checker := audit.ExportChecker{Keys: keysOf(w)}
	for req := (api.ExportRequest{Limit: limit}); !checker.Done(); {
		raw := Must(owner.ExportAudit(w.T.Context(), req))(w.T)
		page, _, err := checker.Next(raw)
		if err != nil {
			return nil, nil, err
		}
		pages, entries, req.Cursor = append(pages, raw), append(entries, page.Entries...), page.NextCursor
	}
	return pages, entries, nil
}

func fails(t *testing.T, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("it verified, want a failure with %q", parts)
	}
	Contains(t, err.Error(), parts...)
}
