package relay

import (
	"fmt"
	"slices"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/store"
)

// A move takes a call from one phase to another. Nothing else changes a phase.
type move struct {
	name  string
	from  []store.Phase
	to    store.Phase
	audit store.Action // the entry that it writes, if any
	lease leaseEffect
}

// leaseEffect is what a move does to the call's latest delivery.
type leaseEffect string

const (
	keepLease    leaseEffect = ""       // its holder may still answer while the call is answerable
	dropLease    leaseEffect = "ended"  // nobody holds the call
	undoDelivery leaseEffect = "undone" // it is known not to have run, so it does not count
)

type phases = []store.Phase

var (
	fresh = phases{""}

	// A call can be cancelled, revoked or timed out in any open phase, so each is in one of these, or is unreleased.
	awaitingDelivery = phases{store.Pending, store.Retrying, store.Held}
	knownToTarget    = slices.Concat(awaitingDelivery, phases{store.InProgress, store.Asking, store.Draft})

	// A worker whose lease has lapsed may still answer, as long as nobody else has the call.
	answerable = phases{store.InProgress, store.Pending}
)

var requeueing = store.NewAction("invocation.requeue")

// The table of moves. The manual's diagram is drawn from it, with the first phase of each as its usual start.
var (
	moveRefuse = newMove("refuse", fresh, store.Refused, store.NewAction("invocation.refuse"), keepLease)
	moveAccept = newMove("accept", fresh, store.Pending, store.NewAction("invocation.create"), keepLease)

	moveHoldCommitment = newMove("hold commitment", phases{store.Pending, store.Retrying, store.Held}, store.Unreleased, approvalRequested, keepLease)
	moveHold           = newMove("hold", phases{store.Pending}, store.Held, approvalRequested, keepLease)
	moveApprove        = newMove("approve", phases{store.Unreleased, store.Held}, store.Pending, "", keepLease)

	moveDeliver  = newMove("deliver", phases{store.Pending, store.InProgress}, store.InProgress, "", keepLease)
	moveGiveBack = newMove("give back", phases{store.InProgress}, store.Pending, requeueing, undoDelivery)
	moveLapse    = newMove("lapse", answerable, store.Pending, requeueing, keepLease)
	moveDefer    = newMove("defer", answerable, store.Retrying, "", undoDelivery)
	moveResend   = newMove("resend", answerable, store.Retrying, requeueing, keepLease)
	moveRetry    = newMove("retry", phases{store.Retrying}, store.Pending, "", keepLease)

	moveAsk   = newMove("ask", answerable, store.Asking, store.NewAction("invocation.ask"), dropLease)
	moveReply = newMove("reply", phases{store.Asking, store.InProgress}, store.Pending, store.NewAction("invocation.reply"), dropLease)
	moveDraft = newMove("draft", answerable, store.Draft, approvalRequested, keepLease)

	moveSucceed = newMove("succeed", phases{store.InProgress, store.Pending, store.Draft}, store.Succeeded, store.NewAction("invocation.succeed"), keepLease)
	moveFail    = newMove("fail", knownToTarget, store.Failed, store.NewAction("invocation.fail"), keepLease)
	moveReject  = newMove("reject", awaitingDelivery, store.Rejected, store.NewAction("invocation.reject"), keepLease)
	moveTimeOut = newMove("time out", knownToTarget, store.Timeout, store.NewAction("invocation.timeout"), keepLease)

	// Its entry is that of the ending that it stands in for.
	moveWithhold = newMove("withhold", phases{store.Unreleased}, store.Withheld, "", keepLease)
)

var moves []move

func newMove(name string, from phases, to store.Phase, audit store.Action, lease leaseEffect) move {
	m := move{name, from, to, audit, lease}
	moves = append(moves, m)
	return m
}

// apply makes the move, and audits it with a note and a payload's hash. Its caller then saves the call.
func (m move) apply(e *txn.Editor, inv *store.Invocation, note string, payload store.Payload) {
	if !slices.Contains(m.from, inv.Phase) {
		panic(fmt.Sprintf("call %s cannot %s while it is %q", inv.ID, m.name, inv.Phase))
	}
	if inv.WaitingFor() == api.WaitingForApproval {
		closeApproval(e, inv, api.ApprovalLapsed)
	}
	inv.Phase, inv.Until = m.to, time.Time{}
	switch m.lease {
	case dropLease:
		inv.LeaseID = ""
	case undoDelivery:
		inv.LeaseID, inv.ClaimedAt = "", time.Time{}
		inv.Deliveries--
	}
	if m.audit != "" {
		audit(e, inv, m.audit, note, payload)
	}
}
