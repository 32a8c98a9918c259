// Package archive owns copying a whole store: to a backup, from one, or to another engine.
//
// A backup is gzipped JSON, one item a line: a header, every record, every call with
// its payloads, the audit log, and the counts. It belongs to no engine.
package archive

import (
	"bufio"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"
	"time"

	"github.com/parley-relay/parley/internal/format/wire"
	"github.com/parley-relay/parley/store"
)

// Header opens a backup.
type Header struct {
	Format  int       `json:"parley_backup_format"`
	TakenAt time.Time `json:"taken_at"`
}

// Counts says how much a store holds, by table.
type Counts map[string]int

// item is a record, an invocation with its payloads, an audit entry, or the closing counts.
type item struct {
	Table      string            `json:"table,omitempty"`
	Record     json.RawMessage   `json:"record,omitzero"`
	Invocation *store.Invocation `json:"invocation,omitzero"`
	Payloads   []payload         `json:"payloads,omitempty"`
	Audit      *store.AuditEntry `json:"audit,omitzero"`
	Sealed     bool              `json:"sealed,omitzero"` // the audit entry is in the tree
	Counts     Counts            `json:"counts,omitzero"`
}

// payload is base64, since a body's hash depends on its exact bytes.
type payload struct {
	ID   string `json:"id"`
	Body []byte `json:"body"`
}

func (c Counts) add(it item) {
	switch {
	case it.Invocation != nil:
		c["invocations"]++
		c["payloads"] += len(it.Payloads)
	case it.Audit != nil:
		c["audit"]++
	default:
		c[it.Table]++
	}
}

// Write writes a backup of one instant of a running store. If it fails, what it has
// written lacks its end, and [Verify] refuses it.
func Write(ctx context.Context, db store.Store, w io.Writer) error {
	zipped, err := gzip.NewWriterLevel(w, gzip.BestSpeed)
	if err != nil {
		return err
	}
	line := func(v any) error {
		_, err := zipped.Write(append(wire.MustMarshal(v), '\n'))
		return err
	}
	counts := Counts{}
	if err := line(Header{store.Format, time.Now().UTC()}); err != nil {
		return err
	}
	for it, err := range walk(ctx, db) {
		if err == nil {
			err = line(it)
		}
		if err != nil {
			return err
		}
		counts.add(it)
	}
	return errors.Join(line(item{Counts: counts}), zipped.Close())
}

// Verify reads a whole backup, and fails unless it is complete and of a known format.
func Verify(r io.Reader) (Header, Counts, error) {
	var header Header
	counts := Counts{}
	for it, err := range read(r, &header) {
		if err != nil {
			return header, nil, err
		}
		counts.add(it)
	}
	return header, counts, nil
}

var errNotABackup = errors.New("it is not a backup that `parley backup` made")

func read(r io.Reader, header *Header) iter.Seq2[item, error] {
	return func(yield func(item, error) bool) {
		if err := readItems(r, header, func(it item) bool { return yield(it, nil) }); err != nil {
			yield(item{}, err)
		}
	}
}

func readItems(r io.Reader, header *Header, yield func(item) bool) error {
	zipped, err := gzip.NewReader(r)
	if err != nil {
		return errNotABackup
	}
	lines := bufio.NewReader(zipped)
	next := func(into any) error {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return err
		}
		return wire.Unmarshal(line, into)
	}
	if next(header) != nil || header.Format == 0 {
		return errNotABackup
	}
	if err := store.CheckFormat(header.Format, store.Format); err != nil {
		return err
	}
	for counts := (Counts{}); ; {
		var it item
		err := next(&it)
		if err == nil && it.Counts != nil {
			// Reading to the end checks gzip's own checksum.
			_, err = io.Copy(io.Discard, lines)
			if err == nil && maps.Equal(counts, it.Counts) {
				return nil
			}
			err = errors.Join(err, errors.New("its counts or its checksum do not match"))
		}
		if err != nil {
			return fmt.Errorf("the backup is damaged or cut short: %w", err)
		}
		counts.add(it)
		if !yield(it) {
			return nil
		}
	}
}
