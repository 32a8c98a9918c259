package delegation

import (
	"cmp"
	"context"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/store"
)

var outcomeReported = store.NewAction("contract.report")

// ReportOutcome adds what became of a firm commitment to its contract's log. A kept one
// can relax the other agent's limits, so only an owner credential can report.
func (d *Delegation) ReportOutcome(ctx context.Context, actor txn.Actor, contractID string, report api.OutcomeReport) (api.ReputationEntry, error) {
	return d.reg.Manage(ctx, actor, func(e *txn.Editor) (entry api.ReputationEntry, err error) {
		c, err := findContract(e.Viewer, contractID)
		if err != nil {
			return entry, err
		}
		entry, err = draftEntry(e.Viewer, c, report)
		if err != nil {
			return entry, err
		}
		c.Entries++
		entry.Seq, entry.Prev = c.Entries, api.OrNil(c.LastEntry)
		entry.Sig, c.LastEntry, err = d.seal(e.Viewer, entry.Type, entry)
		if err != nil {
			return entry, err
		}
		store.Reputation.Put(e.Tx, entry)
		saveContract(e, c, outcomeReported, "told of a "+string(entry.Outcome)+" commitment")

		record := store.TrackRecord{Committer: entry.Committer, Other: entry.ReportedBy}
		switch entry.Outcome {
		case api.Kept:
			record.Kept = store.TrackRecords.Ref(e, store.Pair(record.Committer, record.Other)).Kept + 1
			store.TrackRecords.Put(e.Tx, record)
		case api.Broken:
			store.TrackRecords.Put(e.Tx, record)
			e.Kernel.MandateChanged.Run(e, store.Agents.Ref(e, entry.Committer))
		}
		return entry, nil
	})
}

func draftEntry(v *txn.Viewer, c store.Contract, report api.OutcomeReport) (entry api.ReputationEntry, err error) {
	if err := txn.CheckChoice("outcome", cmp.Or(report.Outcome, "missing"), api.Kept, api.Broken, api.CalledOff, api.Disputed); err != nil {
		return entry, err
	}
	side, err := reporterSide(v, c, report.By)
	if err != nil {
		return entry, err
	}
	entry = api.ReputationEntry{
		Type: api.ReputationType, ContractID: c.Document.ID, CommitmentID: report.CommitmentID, Outcome: report.Outcome,
		ReportedBy: c.Agent(side), Committer: c.Agent(side), At: v.Now,
	}
	if report.Outcome == api.Kept || report.Outcome == api.Broken {
		entry.Committer = c.Agent(1 - side)
	}
	commitment := madeIn(v, report.CommitmentID, entry.Committer)
	if commitment.Tier < api.Firm || commitment.ContractID != c.Document.ID {
		return entry, api.Errorf(api.Forbidden, "in that call, %s made no firm commitment under this contract", store.Agents.Ref(v, entry.Committer).Ref()).
			WithHint("the other party reports kept or broken; the committer reports cancelled or disputed")
	}
	earlier := store.ReputationByCommitment.All(v, store.Pair(entry.CommitmentID, entry.Committer))
	due, notice := cmp.Or(commitment.Terms.Start, commitment.Terms.DueAt), c.Document.Constraints.CancelNoticeMinutes
	switch {
	case report.Outcome == api.Disputed && (len(earlier) != 1 || earlier[0].Outcome != api.Broken):
		return entry, api.Errorf(api.Conflict, "only a commitment that was reported broken can be disputed, and once")
	case report.Outcome != api.Disputed && len(earlier) > 0:
		return entry, api.Errorf(api.Conflict, "the commitment is already reported as %s", earlier[0].Outcome)
	case report.Outcome == api.CalledOff && store.Passed(due, v.Now.Add(time.Duration(notice)*time.Minute)):
		return entry, api.Errorf(api.Conflict, "it is too late to cancel: the contract asks for %d minutes' notice", notice)
	}
	return entry, nil
}

func reporterSide(v *txn.Viewer, c store.Contract, agentRef string) (int, error) {
	if agentRef == "" && v.ActsAsID(c.Agent(0)) != v.ActsAsID(c.Agent(1)) {
		if v.ActsAsID(c.Agent(0)) {
			return 0, nil
		}
		return 1, nil
	}
	agent, err := v.OwnAgent(agentRef)
	if err == nil && agent.ID != c.Agent(c.Side(agent.ID)) {
		err = api.Errorf(api.InvalidRequest, "%s is no party to the contract", agent.Ref())
	}
	return c.Side(agent.ID), err
}

// madeIn returns the commitment of an agent that reached the other party of a call, or the zero one.
func madeIn(r store.Reader, invocationID, committer string) api.Commitment {
	switch inv, _ := r.Invocation(invocationID); {
	case inv.ID != invocationID:
	case inv.Caller == committer && (inv.Deliveries > 0 || len(inv.Turns()) > 0): // a reply resets the count
		return api.OrZero(inv.Detail.Commitment)
	case inv.Target == committer && inv.Status() == api.Succeeded:
		return api.OrZero(inv.Detail.ResultCommitment)
	}
	return api.Commitment{}
}

// Reputation returns a contract's log, oldest first.
func (d *Delegation) Reputation(ctx context.Context, actor txn.Actor, contractID string, page api.Page) (api.List[api.ReputationEntry], error) {
	return d.reg.Read(ctx, actor, func(v *txn.Viewer) (api.List[api.ReputationEntry], error) {
		c, err := findContract(v, contractID)
		inOrder := txn.Order[api.ReputationEntry]{Key: store.ReputationKey}
		entries := inOrder.Gather(v, store.ReputationByContract, []string{c.Document.ID}, page, nil)
		return txn.Paginate(entries, inOrder, page, func(e api.ReputationEntry) api.ReputationEntry { return e }), err
	})
}
