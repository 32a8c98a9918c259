package relay

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/parley-relay/parley/a2a"
	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/registry"
	"github.com/parley-relay/parley/store"
)

// Address is what an A2A endpoint stands for: an agent as "account/slug", and perhaps one capability.
type Address struct {
	Agent      string
	Capability string
}

// TaskRef names a task at an endpoint. To all but its caller, it does not exist.
type TaskRef struct {
	Address
	ID string
}

func findTask(v *registry.Viewer, ref TaskRef) (store.Invocation, error) {
	inv, err := find(v, ref.ID)
	if err != nil || inv.Detail.Refused || !v.ActsAsID(inv.Caller) || !strings.EqualFold(store.Agents.Ref(v, inv.Target).Ref(), ref.Agent) {
		return store.Invocation{}, a2a.Errorf(a2a.CodeTaskNotFound, "you have no task %.80q with this agent", ref.ID)
	}
	return inv, nil
}

func (r *Relay) readTask(ctx context.Context, actor registry.Actor, ref TaskRef) (store.Invocation, error) {
	return registry.Read(ctx, r.reg, actor, func(v *registry.Viewer) (store.Invocation, error) { return findTask(v, ref) })
}

// Task returns a task once it has ended or needs input, or the wait is over. If it was
// waited for and its gateway would not take its content, that refusal is the error.
func (r *Relay) Task(ctx context.Context, actor registry.Actor, ref TaskRef, view TaskView, wait time.Duration) (task *a2a.Task, err error) {
	var refusal error
	err = r.await(ctx, actor, ref.ID, wait, func(v *registry.Viewer, inv store.Invocation) {
		if inv, refusal = findTask(v, ref); refusal != nil {
			return
		}
		if task = taskOf(v, &inv, view); wait > 0 && api.OrZero(inv.Detail.Ending).ErrorCode == a2a.CodeContentType {
			refusal = a2a.Errorf(a2a.CodeContentType, "%s", inv.Detail.ErrorMessage)
		}
	})
	if api.CodeOf(err) == api.NotFound {
		_, err = r.readTask(ctx, actor, ref)
	}
	return task, cmp.Or(err, refusal)
}

// CancelTask ends a task at its caller's wish.
func (r *Relay) CancelTask(ctx context.Context, actor registry.Actor, ref TaskRef) (*a2a.Task, error) {
	if _, err := r.readTask(ctx, actor, ref); err != nil {
		return nil, err
	}
	if _, err := r.Cancel(ctx, actor, ref.ID); err != nil {
		return nil, a2a.Recode(err, api.AlreadySettled, a2a.CodeNotCancelable)
	}
	return r.Task(ctx, actor, ref, TaskView{}, 0)
}
