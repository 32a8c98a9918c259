package audit

import (
	"cmp"
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/parley-relay/parley/a2a"
	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/domain/auth"
	"github.com/parley-relay/parley/internal/format/signed"
	"github.com/parley-relay/parley/internal/format/wire"
)

// Keys are a relay's public keys, by id. They are all that verifying needs.
type Keys map[string]ed25519.PublicKey

// ParseKeys reads a JWKS.
func ParseKeys(jwks []byte) (Keys, error) {
	keys, err := a2a.ParseJWKS(jwks)
	if err != nil || len(keys) == 0 {
		return nil, errors.New("it is not a JWKS with Ed25519 keys, as a relay serves at " + a2a.JWKSPath)
	}
	return keys, nil
}

// open checks a document's signature, and decodes it.
func (k Keys) open(documentType string, document []byte, into any) error {
	var seal api.Seal
	if err := wire.Unmarshal(document, &seal); err != nil {
		return err
	}
	switch {
	case seal.Type != documentType:
		return fmt.Errorf("its type is %.40q, not %s", seal.Type, documentType)
	case auth.PurposeOf(seal.KeyID) != purposes[documentType]:
		return fmt.Errorf("its key %.60q is not one that signs a %s", seal.KeyID, documentType)
	case k[seal.KeyID] == nil:
		return fmt.Errorf("its key %.60q is not in the JWKS; use a current one, from the relay that signed it", seal.KeyID)
	}
	message, err := signed.Message(documentType, document, signatureField)
	if err != nil {
		return err
	}
	if err := signed.Verify(k[seal.KeyID], message, seal.Signature); err != nil {
		return fmt.Errorf("%w, so it was changed after it was signed", err)
	}
	return wire.Unmarshal(document, into)
}

// Checkpoint verifies a checkpoint.
func (k Keys) Checkpoint(document []byte) (checkpoint api.Checkpoint, err error) {
	if err := k.open(api.CheckpointType, document, &checkpoint); err != nil {
		return api.Checkpoint{}, fmt.Errorf("the checkpoint is not valid: %w", err)
	}
	return checkpoint, nil
}

// CheckGrowth verifies that the log of one checkpoint is the start of the log of another.
// It asks for a proof only if one is needed.
func CheckGrowth(old, now api.Checkpoint, prove func(api.ConsistencyRequest) (api.Consistency, error)) error {
	if now.Size < old.Size {
		return fmt.Errorf("the audit log has shrunk from %d entries to %d", old.Size, now.Size)
	}
	if old.Size == 0 {
		return nil
	}
	var consistency api.Consistency
	if now.Size > old.Size {
		var err error
		consistency, err = prove(api.ConsistencyRequest{From: old.Size, To: now.Size})
		if err != nil {
			return err
		}
	}
	if tlog.CheckTree(toHashes(consistency.Proof), now.Size, toHash(now.Root), old.Size, toHash(old.Root)) != nil {
		return fmt.Errorf("the audit log was rewritten: its first %d entries are not those of the earlier checkpoint", old.Size)
	}
	return nil
}

// included verifies entries against a checkpoint, and decodes them.
func (k Keys) included(signedCheckpoint []byte, inclusions []api.Inclusion) (api.Checkpoint, []leaf, error) {
	checkpoint, err := k.Checkpoint(signedCheckpoint)
	if err != nil {
		return checkpoint, nil, err
	}
	leaves := make([]leaf, len(inclusions))
	for i, in := range inclusions {
		canonical, err := signed.Canonical(in.Entry)
		if cmp.Or(err, wire.Unmarshal(in.Entry, &leaves[i]),
			tlog.CheckRecord(toHashes(in.Proof), checkpoint.Size, toHash(checkpoint.Root), in.Index, tlog.RecordHash(canonical))) != nil {
			return checkpoint, nil, fmt.Errorf("entry %d (%.36s) is not the one that was sealed", in.Index, leaves[i].ID)
		}
	}
	return checkpoint, leaves, nil
}

// IndexesOf returns the places in the log of those verified entries that concern an account.
func IndexesOf(account string, inclusions []api.Inclusion) (indexes []int64) {
	for _, in := range inclusions {
		var l leaf
		if wire.Unmarshal(in.Entry, &l) == nil && (l.Account == account || l.PeerAccount == account) {
			indexes = append(indexes, in.Index)
		}
	}
	return indexes
}

// Receipt verifies a receipt: its signature, its checkpoint, its proofs, and that it says what the log says.
func (k Keys) Receipt(document []byte) (r api.Receipt, err error) {
	var leaves []leaf
	err = k.open(api.ReceiptType, document, &r)
	if err == nil {
		_, leaves, err = k.included(r.Checkpoint, r.Entries)
	}
	if err == nil && !agrees(r, leaves) {
		err = errors.New("it does not say what its audit entries say")
	}
	if err != nil {
		return api.Receipt{}, fmt.Errorf("the receipt is not valid: %w", err)
	}
	return r, nil
}

func agrees(r api.Receipt, leaves []leaf) bool {
	if len(leaves) == 0 || slices.ContainsFunc(leaves, func(l leaf) bool {
		return l.ResourceID != r.InvocationID || l.TargetID != r.Target.AgentID || l.Account != r.Caller.AccountID
	}) {
		return false
	}
	first, last := leaves[0], leaves[len(leaves)-1]
	if last.Action == refusal {
		last.Digest = "" // which is the input's
	}
	return slices.Contains(beginnings, first.Action) && first.Digest == r.InputDigest && first.At.Equal(r.CreatedAt) &&
		slices.Contains(endings[r.Status], last.Action) && last.Digest == api.OrZero(r.OutputDigest) && last.At.Equal(r.EndedAt)
}

// CheckInput verifies that a JSON value is the input of a receipt's call.
func CheckInput(r api.Receipt, input []byte) error {
	return checkPayload(r, "input", r.InputDigest, input)
}

// CheckOutput verifies that a JSON value is the output of a receipt's call.
func CheckOutput(r api.Receipt, output []byte) error {
	return checkPayload(r, "output", api.OrZero(r.OutputDigest), output)
}

func checkPayload(r api.Receipt, name, digest string, payload []byte) error {
	if digest == "" {
		return fmt.Errorf("the call ended as %s with no %s", r.Status, name)
	}
	salt, err := hex.DecodeString(api.OrZero(r.Salt))
	if err != nil || len(salt) == 0 {
		return errors.New("this copy of the receipt has no salt, since its holder may not read both payloads; use the other party's copy")
	}
	compact, err := wire.Compact(payload)
	if err != nil {
		return fmt.Errorf("the %s cannot be used: %w", name, err)
	}
	inner := sha256.Sum256(compact)
	if outer := sha256.Sum256(append(salt, inner[:]...)); hex.EncodeToString(outer[:]) != digest {
		return fmt.Errorf("that is not the %s of the call; whitespace may differ, but not the order of keys or the digits of numbers", name)
	}
	return nil
}

// ExportChecker verifies the pages of one export, in order.
type ExportChecker struct {
	Keys    Keys
	Entries int // so far

	last *api.AuditExport
}

// Next verifies a page, and returns it with its checkpoint.
func (c *ExportChecker) Next(document []byte) (page api.AuditExport, checkpoint api.Checkpoint, err error) {
	err = c.Keys.open(api.ExportType, document, &page)
	if err == nil {
		checkpoint, _, err = c.Keys.included(page.Checkpoint, page.Entries)
	}
	if err == nil && !c.expects(page) {
		err = errors.New("a page is missing, repeated or out of order")
	}
	if err != nil {
		return page, checkpoint, fmt.Errorf("the export is not valid: %w", err)
	}
	c.last, c.Entries = &page, c.Entries+len(page.Entries)
	return page, checkpoint, nil
}

func (c *ExportChecker) expects(page api.AuditExport) bool {
	if c.last == nil {
		return page.Cursor == ""
	}
	return !c.Done() && page.Cursor == c.last.NextCursor && slices.Equal(page.Accounts, c.last.Accounts)
}

// Done reports whether the export's last page has been verified.
func (c *ExportChecker) Done() bool { return c.last != nil && c.last.NextCursor == "" }

// toHash turns bytes of the wrong length into a hash that matches nothing.
func toHash(b []byte) (hash tlog.Hash) {
	if len(b) == tlog.HashSize {
		copy(hash[:], b)
	}
	return hash
}

func toHashes(proof [][]byte) []tlog.Hash {
	hashes := make([]tlog.Hash, len(proof))
	for i, b := range proof {
		hashes[i] = toHash(b)
	}
	return hashes
}
