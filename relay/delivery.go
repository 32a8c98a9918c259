package relay

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/parley-relay/parley/a2a"
	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/store"
)

// A node leases the calls that it is pushing, so that others take over if it dies.
const pushLease = 15 * time.Second

const (
	firstRetry   = 250 * time.Millisecond
	slowestRetry = 30 * time.Second
)

// Pusher sends calls to gateways. Package push has the network's half of that, and this
// file the transactions.
type Pusher interface {
	// TakeSlot reserves one of a gateway's slots for a new call, if one is free and no older call waits.
	TakeSlot(target string) bool
	FreeSlot(target string)
	// Prepare runs in the transaction that leases a call. What it returns starts the push after the commit.
	Prepare(*txn.Viewer, *Delivery) (start func())
	Run(context.Context)
}

// Delivery is one turn of a call that this node has leased, to push.
type Delivery struct {
	Invocation store.Invocation
	Call       a2a.Call
	Task       *a2a.Task // as far as it is stored
	Resumes    bool      // the task is only to be followed

	capability store.Capability
	filter     eventFilter
	allowance  allowance
}

// LeasePushes leases up to so many of a push agent's pending calls, and returns what starts each.
func (r *Relay) LeasePushes(ctx context.Context, target string, limit int) ([]func(), error) {
	return r.reg.Write(ctx, txn.Nobody, store.Inbox(target), func(e *txn.Editor) (starts []func(), _ error) {
		if store.Agents.Ref(e, target).Gateway != nil {
			deliverReady(e, target, limit, math.MaxInt, func(inv *store.Invocation) {
				starts = append(starts, r.leasePush(e, inv, loadContent(e, inv.Input)))
			})
		}
		return starts, nil
	})
}

func (r *Relay) leasePush(e *txn.Editor, inv *store.Invocation, input content) (start func()) {
	call, resumes := callOf(e, inv), resumesTask(inv)
	deliver(e, inv, pushLease, "")
	d := &Delivery{
		Invocation: *inv, Resumes: resumes, Task: &a2a.Task{ID: inv.Detail.TaskID, ContextID: inv.Detail.TaskContext},
		capability: call.Capability, filter: filterOf(e, inv), allowance: r.allowanceOf(e.Viewer, call.Caller, call.Target),
		Call: a2a.Call{
			InvocationID: inv.ID, TargetID: inv.Target, CallerID: inv.Caller, Caller: call.Caller.Ref(), ContextID: servedContext(inv),
			Hops: inv.Detail.Hops, Envelope: inv.Detail.Envelope, Commitment: inv.Detail.Commitment,
			Capability: call.Capability.Name, Description: call.Capability.Description, OutputSchema: call.Capability.OutputSchema,
			Input: input.value, Original: cmp.Or(input.message, &api.Message{ID: inv.Detail.MessageID}),
		},
	}
	if d.Task.ID != "" {
		view := targetView(*inv)
		d.Task.Artifacts = a2a.ArtifactsOf(view.Events(e.Viewer, 0, inv.Detail.Events))
		if turns := inv.Turns(); len(turns) > 0 { // the task gets only the latest reply
			reply := view.Event(e.Viewer, turns[len(turns)-1].Reply)
			d.Call.Turn, d.Call.Input, d.Call.Original = len(turns), reply.Value, reply.Original
		}
	}
	return r.Pusher.Prepare(e.Viewer, d)
}

// Admit returns those of a gateway's events that may be stored. Progress that breaks a
// payload's rules, or the quota, is dropped: the result still holds the whole answer.
func (d *Delivery) Admit(events []api.Event) []api.Event {
	events, err := checkEvents(events)
	events = d.filter.apply(events)
	if err != nil || d.allowance.chargeProgress(events) != nil {
		return nil
	}
	return events
}

// PushProgress is what a gateway has said that is not known to be stored.
type PushProgress struct {
	TaskID string // while the task is running
	Events []api.Event
	After  int // the call's events before those
}

// unstored allows for an earlier commit that reported a failure and yet took effect.
func (p PushProgress) unstored(inv *store.Invocation) []api.Event {
	return p.Events[min(max(inv.Detail.Events-p.After, 0), len(p.Events)):]
}

// ReportPush stores progress and renews the lease. It returns how many events the call then
// has, and whether it is still this delivery's to end.
func (r *Relay) ReportPush(ctx context.Context, d *Delivery, progress PushProgress) (events int, ours bool, err error) {
	err = r.changeAsRelay(ctx, d.Invocation, func(e *txn.Editor, inv *store.Invocation) {
		ours = d.noteTask(e, inv, progress.TaskID)
		if ours {
			record(e, inv, progress.unstored(inv)...)
			renew(e, inv, 0)
			save(e, inv)
		}
		events = inv.Detail.Events
	})
	return events, ours, err
}

// noteTask notes the gateway's task on the call, and reports whether the call is still this
// delivery's to end. If it has ended meanwhile, the task is recalled.
func (d *Delivery) noteTask(e *txn.Editor, inv *store.Invocation, taskID string) (ours bool) {
	if inv.LeaseID != d.Invocation.LeaseID {
		return false
	}
	if taskID != "" && inv.Detail.TaskID == "" {
		inv.Detail.TaskID = taskID
		if inv.Ended() {
			e.Tx.SaveInvocation(*inv)
			recallTask(e, inv)
		}
	}
	return slices.Contains(answerable, inv.Phase)
}

// PushEnd is what came of a push.
type PushEnd struct {
	Result  api.Result
	Failure *a2a.Failure // nil if the gateway answered
	Cause   string       // of the failure, for the serving side
	HandOn  bool         // this node is stopping, and another can follow the task
}

// EndPush returns the update that ends a call, or queues it for another try where that is
// safe. The update may be repeated.
func (r *Relay) EndPush(d *Delivery, progress PushProgress, end PushEnd) func(context.Context) error {
	res, err := checkResult(end.Result, d.capability)
	if err != nil {
		res = failure(api.InvalidOutput, "%v", err)
	}
	if end.Failure != nil {
		res.code, res.cause = end.Result.ErrorCode, end.Cause
	}
	res = d.allowance.chargeResult(res)
	return func(ctx context.Context) error {
		return r.changeAsRelay(ctx, d.Invocation, func(e *txn.Editor, inv *store.Invocation) {
			if !d.noteTask(e, inv, progress.TaskID) {
				keepLate(e, inv, res)
				return
			}
			record(e, inv, progress.unstored(inv)...)
			switch policy := store.Capabilities.Ref(e, inv.CapabilityID).Redelivery; {
			case end.HandOn && inv.Detail.TaskID != "":
				lapseLease(e, inv)
			case end.Failure != nil && end.Failure.MayResend(policy):
				retryLater(e, inv, end.Failure, res)
			default:
				d.takeResult(e, inv, res)
			}
		})
	}
}

func (d *Delivery) takeResult(e *txn.Editor, inv *store.Invocation, res result) {
	if res.status == api.NeedsInput {
		inv.Detail.TaskContext = d.Task.ContextID
	}
	switch denial := takeResult(e, inv, res, false); {
	case denial == nil:
	case denial.Code == api.HumanRequired:
		const reason = "the agent asked a question that no person confirmed"
		interrupt(e, inv, result{status: api.Failed, code: api.InputRequired, reason: reason, cause: string(res.output.value)})
	default:
		const reason = "the gateway's result was denied"
		finish(e, inv, result{status: api.Failed, code: denial.Code, reason: reason, cause: denial.Message, output: res.output.valueOnly()})
	}
}

// retryLater also notes on the call why it is waiting.
func retryLater(e *txn.Editor, inv *store.Invocation, failure *a2a.Failure, res result) {
	if failure.NeverRan() {
		moveDefer.apply(e, inv, "", store.Payload{})
	} else {
		inv.Detail.TaskID = "" // if it had one, the gateway has lost it
		moveResend.apply(e, inv, unanswered, store.Payload{})
	}
	wait := min(firstRetry<<min(inv.Detail.Retries, 16), slowestRetry)
	inv.Until = e.Now.Add(max(wait/2+rand.N(wait/2), failure.RetryAfter)).Truncate(time.Microsecond)
	inv.Detail.Retries++
	inv.Detail.ErrorMessage, inv.Detail.Cause = clip(res.reason), clip(res.cause)
	requeue(e, inv)
}
