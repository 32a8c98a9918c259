package proofcli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"slices"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
	"github.com/parley-relay/parley/internal/cli/kit"
	"github.com/parley-relay/parley/internal/format/wire"
	"github.com/parley-relay/parley/internal/proof/audit"
)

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

// auditMonitor checks a running relay against what it showed before.
type auditMonitor struct {
	client               *client.Client
	keys                 audit.Keys
	statePath, sincePath string
	quick                bool
}

func (m *auditMonitor) run(ctx context.Context) (report auditReport, err error) {
	if m.statePath == "" {
		m.statePath, err = BesideConfig("checkpoints", url.QueryEscape(m.client.URL())+".json")
		if err != nil {
			return report, err
		}
	}
	latest, err := m.client.Checkpoint(ctx)
	if err != nil {
		return report, err
	}
	now, err := m.keys.Checkpoint(latest)
	if err != nil {
		return report, err
	}
	report = auditReport{Relay: now.Relay, Size: now.Size, Root: now.Root}
	memory, err := recallAudit(m.statePath)
	if err != nil {
		return report, err
	}
	if memory.Checkpoint == nil {
		kit.Say("There is no earlier checkpoint of this relay, so growth will be proved from this one on.")
	} else {
		old, err := m.continues(ctx, memory.Checkpoint, now)
		if err != nil {
			return report, fmt.Errorf("%w; keep %s as evidence, and move it away only if the relay was restored or replaced on purpose", err, m.statePath)
		}
		report.PreviousSize = &old.Size
	}
	if m.sincePath != "" {
		if err := m.continuesFile(ctx, m.sincePath, now); err != nil {
			return report, err
		}
	}
	if !m.quick {
		if err := m.checkEntries(ctx, now, memory.Counts, &report); err != nil {
			return report, err
		}
	}
	memory.Checkpoint = latest
	return report, SavePrivately(m.statePath, memory)
}

// recallAudit refuses any file but an earlier run's, since this run will overwrite it.
func recallAudit(path string) (memory auditMemory, err error) {
	data, err := os.ReadFile(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return memory, err
	case wire.UnmarshalExactly(wire.FileText(data), &memory) != nil || memory.Checkpoint == nil:
		return memory, kit.BadArgument("%s was not written by `parley audit verify`; give --state another name, and a receipt or a checkpoint to --since", path)
	}
	if memory.Counts == nil {
		memory.Counts = map[string]auditCount{}
	}
	return memory, nil
}

// continuesFile proves growth since the checkpoint that a file is, or holds.
func (m *auditMonitor) continuesFile(ctx context.Context, path string, now api.Checkpoint) error {
	document, err := kit.TextArgument("--since", "@"+path)
	if err != nil {
		return err
	}
	var holder struct {
		Checkpoint json.RawMessage `json:"checkpoint"`
	}
	if wire.Unmarshal(document, &holder) == nil && holder.Checkpoint != nil {
		document = holder.Checkpoint
	}
	if _, err := m.continues(ctx, document, now); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

// continues verifies an earlier checkpoint, and proves growth since then.
func (m *auditMonitor) continues(ctx context.Context, earlier []byte, now api.Checkpoint) (api.Checkpoint, error) {
	old, err := m.keys.Checkpoint(earlier)
	if err != nil {
		return old, err
	}
	return old, m.grew(ctx, old, now)
}

func (m *auditMonitor) grew(ctx context.Context, old, now api.Checkpoint) error {
	return audit.CheckGrowth(old, now, func(req api.ConsistencyRequest) (api.Consistency, error) { return m.client.Consistency(ctx, req) })
}

// checkEntries checks as much as the credential may read.
func (m *auditMonitor) checkEntries(ctx context.Context, now api.Checkpoint, counts map[string]auditCount, report *auditReport) error {
	me, err := m.client.Me(ctx)
	switch unauthorized := api.CodeOf(err) == api.Unauthorized; {
	case unauthorized && (m.client.Credential() != "" || len(counts) > 0): // or a scheduled run would check less, and still pass
		return fmt.Errorf("your entries cannot be checked (sign in again, or use --quick): %w", err)
	case unauthorized || me.Agent != nil:
		kit.Say("No entries were checked, since that takes an owner's credential.")
		return nil
	case err != nil:
		return err
	case me.User.IsAdmin:
		if err := m.checkAll(ctx, now); err != nil {
			return err
		}
		report.AllEntries = true
	}
	indexes, total, err := m.ownIndexes(ctx, now)
	if err != nil {
		return err
	}
	for account := range counts {
		if _, shown := indexes[account]; !shown {
			kit.Say("The relay no longer shows you account %s, so its entries were not checked.", account)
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
func (m *auditMonitor) ownIndexes(ctx context.Context, seen api.Checkpoint) (indexes map[string][]int64, total int, _ error) {
	var req api.ExportRequest
	indexes = map[string][]int64{}
	for checker := (audit.ExportChecker{Keys: m.keys}); !checker.Done(); {
		raw, err := m.client.ExportAudit(ctx, req)
		if err != nil {
			return nil, 0, err
		}
		page, checkpoint, err := checker.Next(raw)
		if err == nil {
			err = m.grew(ctx, seen, checkpoint)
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

func (m *auditMonitor) checkAll(ctx context.Context, now api.Checkpoint) error {
	problems := 0
	for from := int64(0); from < now.Size; {
		check, err := m.client.CheckAudit(ctx, api.AuditCheckRequest{From: from})
		if err != nil {
			return err
		}
		if check.To <= from {
			return fmt.Errorf("the relay's checkpoint has %d entries, and its tree ends at %d", now.Size, check.To)
		}
		for _, problem := range check.Problems {
			kit.Say("%s", problem)
		}
		from, problems = check.To, problems+len(check.Problems)
	}
	if problems > 0 {
		return fmt.Errorf("the stored audit log differs from what was sealed, in the %d places above", problems)
	}
	return nil
}
