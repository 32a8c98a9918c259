package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
	"github.com/parley-relay/parley/internal/audit"
	"github.com/parley-relay/parley/internal/wire"
)

func (a *app) exportAuditCommand() *cobra.Command {
	var req api.ExportRequest
	cmd := a.action(doc("export", "Print your accounts' audit entries with their proofs", "parley audit export > audit.jsonl").
		more("Each line is a signed page of up to 1,000 entries. `parley audit verify FILE` checks them with no relay."),
		func(ctx context.Context, c *client.Client, _ []string) error {
			for {
				raw, err := c.ExportAudit(ctx, req)
				var page api.AuditExport
				if err = cmp.Or(err, wire.Unmarshal(raw, &page)); err != nil {
					return err
				}
				if _, err := fmt.Printf("%s\n", escapeForTerminal(raw)); err != nil || page.NextCursor == "" {
					return err
				}
				req.Cursor = page.NextCursor
			}
		})
	cmd.Flags().StringVar(&req.Account, "account", "", "only this account; by default, all of yours")
	return cmd
}

// escapeForTerminal respells in JSON what could move a terminal's cursor. Its value stays the same.
func escapeForTerminal(data []byte) []byte {
	return unprintableInJSON.ReplaceAllFunc(data, func(char []byte) []byte { return fmt.Appendf(nil, `\u%04x`, []rune(string(char))[0]) })
}

// auditReport is what `audit verify` has proved.
type auditReport struct {
	Valid        bool   `json:"valid"`
	Relay        string `json:"relay"`
	Size         int64  `json:"size"`
	Root         []byte `json:"root"`
	PreviousSize *int64 `json:"previous_size"` // null if there was no earlier checkpoint
	OwnEntries   *int   `json:"own_entries,omitzero"`
	AllEntries   bool   `json:"all_entries_checked,omitzero"`
}

var auditReportTable = table[auditReport]{"relay,entries,grown from,your entries,every entry", func(r auditReport) []string {
	row := []string{r.Relay, fmt.Sprint(r.Size), "", "", ""}
	if r.PreviousSize != nil {
		row[2] = fmt.Sprint(*r.PreviousSize)
	}
	if r.OwnEntries != nil {
		row[3] = fmt.Sprint(*r.OwnEntries, ", all as they were sealed")
	}
	if r.AllEntries {
		row[4] = "is as it was sealed"
	}
	return row
}}

func (a *app) verifyAuditCommand() *cobra.Command {
	var jwks string
	var v auditVerifier
	cmd := local(doc("verify [FILE]", "Prove that the audit log has only grown, or check an export", "parley audit verify", "parley audit verify audit.jsonl --jwks jwks.json").
		more("With no FILE it proves that the relay's log continues the checkpoint that it saw last time,\n"+
			"and remembers the new one. Signed in as an owner, it also checks your own entries; as an\nadmin, it has the relay check all of them."),
		func(ctx context.Context, args []string) (err error) {
			if v.keys, err = a.relayKeys(ctx, jwks); err != nil {
				return err
			}
			if args[0] != "" && (v.sincePath != "" || v.statePath != "" || v.quick) {
				return badArgument("--since, --state and --quick check a running relay, and do not go with FILE")
			}
			var report auditReport
			if args[0] != "" {
				report, err = verifyExport(v.keys, args[0])
			} else if v.client, err = a.client(); err == nil {
				report, err = v.run(ctx)
			}
			if report.Valid = true; err != nil {
				return err
			}
			return auditReportTable.printOne(a, report)
		})
	jwksFlag(cmd, &jwks)
	cmd.Flags().StringVar(&v.statePath, "state", "", "remember the checkpoint in this file, instead of beside the saved logins")
	cmd.Flags().StringVar(&v.sincePath, "since", "", "also prove growth since the checkpoint in this file, such as a partner's receipt")
	cmd.Flags().BoolVar(&v.quick, "quick", false, "check only the checkpoint, and no entries")
	return cmd
}

func verifyExport(keys audit.Keys, path string) (report auditReport, err error) {
	file := os.Stdin
	if path != "-" {
		if file, err = os.Open(path); err != nil {
			return report, err
		}
		defer file.Close() //nolint:errcheck // it is only read
	}
	checker := audit.ExportChecker{Keys: keys}
	for pages := jsontext.NewDecoder(transform.NewReader(file, unicode.BOMOverride(transform.Nop))); ; {
		document, err := pages.ReadValue()
		if errors.Is(err, io.EOF) && checker.Done() {
			return report, nil
		} else if err != nil {
			return report, fmt.Errorf("the export is damaged or cut short: %w", err)
		}
		_, checkpoint, err := checker.Next(document)
		if err != nil {
			return report, err
		}
		report = auditReport{Relay: checkpoint.Relay, Size: checkpoint.Size, Root: checkpoint.Root, OwnEntries: &checker.Entries}
	}
}

// auditMemory is what one run of `audit verify` leaves for the next.
type auditMemory struct {
	Checkpoint json.RawMessage       `json:"checkpoint"`
	Counts     map[string]auditCount `json:"counts,omitempty"` // by account
}

// auditCount notes that an account had so many of the log's first Size entries. Proofs
// show that what is exported was sealed; only this shows that nothing has since been left out.
type auditCount struct {
	Size    int64 `json:"size"`
	Entries int   `json:"entries"`
}

// auditVerifier checks a running relay.
type auditVerifier struct {
	client               *client.Client
	keys                 audit.Keys
	statePath, sincePath string
	quick                bool
}

func (v *auditVerifier) run(ctx context.Context) (report auditReport, err error) {
	if v.statePath == "" {
		if v.statePath, err = besideConfig("checkpoints", url.QueryEscape(v.client.URL())+".json"); err != nil {
			return report, err
		}
	}
	latest, err := v.client.Checkpoint(ctx)
	if err != nil {
		return report, err
	}
	now, err := v.keys.Checkpoint(latest)
	if err != nil {
		return report, err
	}
	report = auditReport{Relay: now.Relay, Size: now.Size, Root: now.Root}
	memory, old, err := v.continues(ctx, v.statePath, now)
	if errors.Is(err, fs.ErrNotExist) {
		say("There is no earlier checkpoint of this relay, so growth will be proved from this one on.")
	} else if report.PreviousSize = &old.Size; err != nil {
		return report, fmt.Errorf("%w; keep %s as evidence, and move it away only if the relay was restored or replaced on purpose", err, v.statePath)
	}
	if v.sincePath != "" {
		if _, _, err := v.continues(ctx, v.sincePath, now); err != nil {
			return report, err
		}
	}
	if !v.quick {
		if err := v.checkEntries(ctx, now, memory.Counts, &report); err != nil {
			return report, err
		}
	}
	memory.Checkpoint = latest
	return report, savePrivately(v.statePath, memory)
}

// continues proves growth since the checkpoint that a file is, or holds.
func (v *auditVerifier) continues(ctx context.Context, path string, now api.Checkpoint) (memory auditMemory, old api.Checkpoint, err error) {
	memory.Counts = map[string]auditCount{}
	data, err := textArgument("the earlier checkpoint", "@"+path)
	if err != nil {
		return memory, old, err
	}
	if wire.Unmarshal(data, &memory) != nil || memory.Checkpoint == nil {
		memory.Checkpoint = data
	}
	if old, err = v.keys.Checkpoint(memory.Checkpoint); err != nil {
		return memory, old, fmt.Errorf("%s: %w", path, err)
	}
	return memory, old, v.grew(ctx, old, now)
}

func (v *auditVerifier) grew(ctx context.Context, old, now api.Checkpoint) error {
	return audit.CheckGrowth(old, now, func(req api.ConsistencyRequest) (api.Consistency, error) { return v.client.Consistency(ctx, req) })
}

// checkEntries checks as much as the credential may read.
func (v *auditVerifier) checkEntries(ctx context.Context, now api.Checkpoint, counts map[string]auditCount, report *auditReport) error {
	me, err := v.client.Me(ctx)
	if api.CodeOf(err) == api.Unauthorized && len(counts) > 0 {
		return fmt.Errorf("earlier runs checked your entries, and this one cannot (sign in again, or use --quick): %w", err)
	}
	if api.CodeOf(err) == api.Unauthorized || me.Agent != nil {
		say("No entries were checked, since that takes an owner's credential.")
		return nil
	}
	if report.AllEntries = me.User.IsAdmin; err == nil && report.AllEntries {
		err = v.checkAll(ctx, now)
	}
	if err != nil {
		return err
	}
	indexes, total, err := v.ownIndexes(ctx, now)
	if err != nil {
		return err
	}
	for account := range counts {
		if _, shown := indexes[account]; !shown {
			say("The relay no longer shows you account %s, so its entries were not checked.", account)
		}
	}
	for account, own := range indexes {
		below := func(size int64) auditCount {
			entries, _ := slices.BinarySearch(own, size)
			return auditCount{size, entries}
		}
		if was := counts[account]; below(was.Size) != was {
			return fmt.Errorf("account %s had %d of the log's first %d entries, and the relay now shows %d", account, was.Entries, was.Size, below(was.Size).Entries)
		}
		counts[account] = below(now.Size)
	}
	report.OwnEntries = &total
	return nil
}

// ownIndexes verifies an export, and returns the places of each account's entries, in order.
func (v *auditVerifier) ownIndexes(ctx context.Context, seen api.Checkpoint) (indexes map[string][]int64, total int, _ error) {
	var req api.ExportRequest
	indexes = map[string][]int64{}
	for checker := (audit.ExportChecker{Keys: v.keys}); !checker.Done(); {
		raw, err := v.client.ExportAudit(ctx, req)
		if err != nil {
			return nil, 0, err
		}
		page, checkpoint, err := checker.Next(raw)
		if err == nil {
			err = v.grew(ctx, seen, checkpoint)
		}
		if err != nil {
			return nil, 0, err
		}
		for _, account := range page.Accounts {
			indexes[account] = append(indexes[account], audit.IndexesOf(account, page.Entries)...)
		}
		seen, total, req.Cursor = checkpoint, total+len(page.Entries), page.NextCursor
	}
	for _, own := range indexes {
		slices.Sort(own)
	}
	return indexes, total, nil
}

func (v *auditVerifier) checkAll(ctx context.Context, now api.Checkpoint) error {
	problems := 0
	for from := int64(0); from < now.Size; {
		check, err := v.client.CheckAudit(ctx, api.AuditCheckRequest{From: from})
		if err != nil {
			return err
		}
		if check.To <= from {
			return fmt.Errorf("the relay's checkpoint has %d entries, and its tree ends at %d", now.Size, check.To)
		}
		for _, problem := range check.Problems {
			say("%s", problem)
		}
		from, problems = check.To, problems+len(check.Problems)
	}
	if problems > 0 {
		return fmt.Errorf("the stored audit log differs from what was sealed, in the %d places above", problems)
	}
	return nil
}
