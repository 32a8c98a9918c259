package audit

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/relay"
	"github.com/parley-relay/parley/store"
)

// The actions of the entries that begin and end a call. A refusal does both.
const refusal store.Action = "invocation.refuse"

var (
	beginnings = []store.Action{"invocation.create", refusal}
	endings    = map[api.Status][]store.Action{
		api.Succeeded: {"invocation.succeed"},
		api.Failed:    {"invocation.fail"},
		api.Rejected:  {"invocation.reject", refusal},
		api.Timeout:   {"invocation.timeout"},
	}
)

var errUnsealed = errors.New("an entry of the call is not in the audit log's tree")

// Receipt returns the signed proof of a finished call to either of its parties.
func (l *Log) Receipt(ctx context.Context, actor txn.Actor, id string) (api.Receipt, error) {
	issue := func(v *txn.Viewer) (api.Receipt, error) { return l.receipt(ctx, v, id) }
	receipt, err := l.reg.Read(ctx, actor, issue)
	if !errors.Is(err, errUnsealed) {
		return receipt, err
	}
	if err := l.Seal(ctx); err != nil {
		return receipt, err
	}
	return l.reg.Read(ctx, actor, issue)
}

func (l *Log) receipt(ctx context.Context, v *txn.Viewer, id string) (r api.Receipt, err error) {
	inv, err := relay.Find(v, id)
	if err != nil {
		return r, err
	}
	if !inv.Ended() {
		return r, api.Errorf(api.Conflict, "the call is %s, and only a finished call has a receipt", inv.Status()).
			WithStep(api.AwaitCall, inv.ID)
	}
	entries, err := entriesOf(ctx, v, inv.Invocation)
	if err != nil {
		return r, err
	}
	r = describe(v, inv, entries)
	p := newProver(v)
	r.Entries, err = p.prove(entries)
	if err != nil {
		return r, err
	}
	if len(r.Entries) < len(entries) {
		return r, errUnsealed
	}
	r.Checkpoint = p.head.Checkpoint
	err = l.sign(v, api.ReceiptType, &r.Seal, &r)
	return r, err
}

// describe takes the digests from the entries, which is where they were sealed.
func describe(v *txn.Viewer, inv relay.View, entries []store.AuditEntry) api.Receipt {
	party := func(id string) api.ReceiptParty {
		agent := store.Agents.Ref(v, id)
		return api.ReceiptParty{AgentID: id, Agent: agent.Ref(), AccountID: agent.AccountID}
	}
	r := api.Receipt{
		InvocationID: inv.ID, Caller: party(inv.Caller), Target: party(inv.Target),
		CapabilityID: inv.CapabilityID, Capability: store.Capabilities.Ref(v, inv.CapabilityID).Name,
		GrantID: api.OrNil(inv.GrantID), ApprovedBy: api.OrNil(inv.Detail.ApprovedBy), ReleasedBy: inv.Detail.ReleasedBy,
		InputDigest: hex.EncodeToString(entries[0].Digest),
		Status:      inv.Status(), ErrorCode: api.OrNil(inv.Detail.ErrorCode),
		CreatedAt: inv.CreatedAt, ClaimedAt: api.OrNil(inv.ClaimedAt), EndedAt: inv.EndedAt,
	}
	r.SignedBy = api.OrZero(inv.Detail.Envelope).PeerTokenID
	if len(entries) > 1 {
		r.OutputDigest = api.OrNil(hex.EncodeToString(entries[1].Digest))
	}
	r.Commitment = inv.Detail.Commitment
	if inv.Status() == api.Succeeded {
		r.ResultCommitment = inv.Detail.ResultCommitment
	}
	if !inv.HidesPayload {
		r.Salt = new(hex.EncodeToString(inv.Salt))
	}
	return r
}

// entriesOf finds a call's first and last entries. An index would tax every call, and none
// is needed: ids tell the time, so each is close behind an id that the call gives.
func entriesOf(ctx context.Context, r store.Reader, inv store.Invocation) ([]store.AuditEntry, error) {
	first, found := findAfter(ctx, r, inv.ID, inv.ID, beginnings)
	if found && first.Action == refusal {
		return []store.AuditEntry{first}, nil
	}
	// The second start is for a relay whose clock and whose ids disagree.
	for _, start := range []string{lowestIDAt(inv.EndedAt), inv.ID} {
		if last, ended := findAfter(ctx, r, start, inv.ID, endings[inv.Status()]); found && ended {
			return []store.AuditEntry{first, last}, nil
		}
	}
	return nil, errors.Join(fmt.Errorf("the audit log lacks an entry of call %s", inv.ID), ctx.Err())
}

func findAfter(ctx context.Context, r store.Reader, start, invocationID string, actions []store.Action) (store.AuditEntry, bool) {
	for limit := 16; ctx.Err() == nil; limit = min(4*limit, sealBatch) {
		entries := r.AuditAfter(start, limit)
		for _, entry := range entries {
			if entry.ResourceID == invocationID && slices.Contains(actions, entry.Action) {
				return entry, true
			}
			start = entry.ID
		}
		if len(entries) < limit {
			break
		}
	}
	return store.AuditEntry{}, false
}

// lowestIDAt sorts just before the UUIDv7s of a millisecond.
func lowestIDAt(at time.Time) string {
	ms := at.UnixMilli()
	return fmt.Sprintf("%08x-%04x-0000-0000-000000000000", ms>>16, ms&0xffff)
}
