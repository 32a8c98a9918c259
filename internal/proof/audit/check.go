package audit

import (
	"bytes"
	"context"
	"fmt"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/domain/txn"
)

// These bound one answer.
const (
	checkTiles  = 256
	maxProblems = 100
)

// Check compares a stretch of everyone's stored entries with the tree, for an admin. It names
// entries and shows none. It finds what was done to the store behind the relay's back.
func (l *Log) Check(ctx context.Context, actor txn.Actor, req api.AuditCheckRequest) (api.AuditCheck, error) {
	return l.reg.Read(ctx, actor, func(v *txn.Viewer) (check api.AuditCheck, err error) {
		if err := v.RequireAdmin(); err != nil {
			return check, err
		}
		t := openTree(v)
		check.Size, check.To = t.head.Size, min(max(req.From, 0), t.head.Size)
		for range checkTiles {
			if check.To == check.Size || len(check.Problems) >= maxProblems {
				break
			}
			number := check.To / tileWidth
			check.To = min((number+1)*tileWidth, check.Size)
			check.Problems = append(check.Problems, t.checkTile(number, check.To)...)
		}
		return check, nil
	})
}

// checkTile checks a tile's hashes against the root, and its entries against its hashes.
func (t *tree) checkTile(number, end int64) (problems []string) {
	first, hashes, ids := number*tileWidth, t.tile(0, number).Hashes, t.entryIDs(number)
	// The proof of a tile's first hash takes in all its others.
	proof, err := tlog.ProveRecord(t.head.Size, first, t)
	if err != nil || int64(len(ids)) != end-first || len(hashes) != len(ids)*tlog.HashSize ||
		tlog.CheckRecord(proof, t.head.Size, toHash(t.head.Root), first, tlog.Hash(hashes)) != nil {
		return []string{fmt.Sprintf("the hashes of entries %d to %d do not lead to the checkpoint's root", first, end-1)}
	}
	entries := t.r.AuditEntries(ids...)
	for i, id := range ids {
		entry, found := entries[id]
		if hash := leafHash(entry); !found {
			problems = append(problems, fmt.Sprintf("entry %d (%s) was removed", first+int64(i), id))
		} else if !bytes.HasPrefix(hashes[i*tlog.HashSize:], hash[:]) {
			problems = append(problems, fmt.Sprintf("entry %d (%s) was changed or moved", first+int64(i), id))
		}
	}
	return problems
}
