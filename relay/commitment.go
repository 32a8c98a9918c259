package relay

import (
	"cmp"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/delegation"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/store"
)

var commitmentJudged = store.NewAction("commitment.judge")

// logRuling audits a decision in the committer's own trail: the other party has no business
// with a commitment that was never made. Plain information that passes is not worth an entry.
func logRuling(e *txn.Editor, inv *store.Invocation, committer store.Agent, ruling delegation.Ruling) {
	decision := "allowed"
	switch {
	case ruling.Denial != nil:
		decision = "denied (" + string(ruling.Denial.Code) + ")"
	case ruling.Holds != nil:
		decision = "held (" + strings.Join(reasonsOf(ruling.Holds), ", ") + ")"
	case ruling.Commitment == nil || ruling.Commitment.Tier == api.Information:
		return
	}
	e.Log(store.AuditEntry{
		Action: commitmentJudged, Account: committer.AccountID, ResourceID: inv.ID, TargetID: inv.Target,
		Summary:  "a " + string(ruling.Commitment.Tier) + " commitment by " + committer.Ref() + " was " + decision,
		Metadata: map[string]string{"tier": string(ruling.Commitment.Tier), "manifest_version": strconv.Itoa(ruling.Commitment.ManifestVersion)},
	})
}

// holdCommitment keeps a call from its target, who sees nothing of it, until the caller's own owner approves.
func holdCommitment(e *txn.Editor, inv *store.Invocation, ruling delegation.Ruling) {
	shortenDeadline(e.Now, inv)
	requestApproval(e, inv, moveHoldCommitment, store.Approval{Kind: api.HeldCall, Approver: inv.Caller}, ruling.Holds)
}

// rejudge holds a commitment that has not reached the other party yet to the manifest and
// the contract as they are now. One that has been delivered has been made.
func rejudge(e *txn.Editor, inv *store.Invocation) {
	given, committer := inv.Detail.Commitment, inv.Caller
	if inv.Phase == store.Draft {
		given, committer = inv.Detail.ResultCommitment, inv.Target
	} else if wasDelivered(inv) {
		return
	}
	if given == nil {
		return
	}
	agent := store.Agents.Ref(e, committer)
	switch ruling := delegation.Rule(e.Viewer, callOf(e, inv), agent, given); {
	case ruling.Denial != nil:
		logRuling(e, inv, agent, ruling)
		withdraw(e, inv, ruling.Denial.Code, ruling.Denial.Message)
	case ruling.Holds != nil && slices.Contains(moveHoldCommitment.from, inv.Phase) && inv.Detail.ReleasedBy == "":
		logRuling(e, inv, agent, ruling)
		holdCommitment(e, inv, ruling)
		save(e, inv)
	}
}

// rejudgeAll runs as an agent's manifest or one of its contracts changes.
func rejudgeAll(e *txn.Editor, agent store.Agent) {
	targets := []string{agent.ID}
	for _, grant := range store.GrantsByGrantee.All(e, agent.ID) {
		if !slices.Contains(targets, grant.Granter) && e.Backlog(grant.Granter, agent.ID) > 0 {
			targets = append(targets, grant.Granter)
		}
	}
	for _, target := range targets {
		for _, inv := range e.Open(target) {
			rejudge(e, &inv)
		}
	}
}

// sameCommitment reports whether a repeated call commits to what the first did.
func sameCommitment(first, repeat *api.Commitment) bool {
	a, b := api.OrZero(first), api.OrZero(repeat)
	return a.Scope == b.Scope && slices.Equal(a.Categories, b.Categories) && a.Tier >= cmp.Or(b.Tier, a.Tier) &&
		reflect.DeepEqual(inUTC(a.Terms), inUTC(b.Terms))
}

func inUTC(terms api.CommitmentTerms) api.CommitmentTerms {
	terms.Start, terms.DueAt = terms.Start.UTC(), terms.DueAt.UTC()
	return terms
}
