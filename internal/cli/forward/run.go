package forward

import (
	"context"
	"sync"
	"time"

	"github.com/parley-relay/parley/a2a"
	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
	"github.com/parley-relay/parley/internal/format/wire"
)

// run is one turn of one call at the server.
type run struct {
	*Forwarder
	gateway  *a2a.Gateway
	id       string
	handling context.Context // ends when the call is no longer this worker's

	// ctx outlives handling, until the server has named the task that must then be cancelled.
	ctx   context.Context
	abort context.CancelFunc
	named func()
	stop  func() bool

	noted string // the task that the relay has a checkpoint for
}

func (f *Forwarder) begin(handling context.Context, inv api.Invocation, gateway *a2a.Gateway, taskID string) *run {
	r := &run{Forwarder: f, gateway: gateway, id: inv.ID, handling: handling, noted: taskID}
	r.ctx, r.abort = context.WithCancel(context.WithoutCancel(handling))
	hasName := make(chan struct{})
	r.named = sync.OnceFunc(func() { close(hasName) })
	if taskID != "" {
		r.named()
	}
	r.stop = context.AfterFunc(handling, func() {
		defer r.abort()
		if r.withdrawn() {
			select {
			case <-hasName:
			case <-r.ctx.Done():
			case <-time.After(lingerFor):
			}
		}
	})
	return r
}

// withdrawn tells a call that has ended from one that another worker is to take up.
func (r *run) withdrawn() bool {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.ctx), 5*time.Second)
	defer cancel()
	inv, err := r.Client.Invocation(ctx, r.id, 0)
	return err == nil && inv.Status.Final()
}

func (r *run) progress(task *a2a.Task) {
	if task.ID != "" {
		r.named()
	}
	r.report(task, task.News())
}

// report loses only progress if it fails: the result still holds the whole output.
func (r *run) report(task *a2a.Task, events []api.Event) {
	progress := api.Progress{Events: events}
	if task.ID != r.noted {
		progress.Checkpoint = string(wire.MustMarshal(checkpoint{task.ID, task.ContextID}))
	} else if len(events) == 0 {
		return
	}
	if err := client.Report(r.handling, progress); err == nil {
		r.noted = task.ID
	} else if r.handling.Err() == nil && api.CodeOf(err) != api.AlreadySettled {
		r.Say("%s: progress was not stored: %v", r.id, err)
	}
}

// end cancels the task of a call that was withdrawn.
func (r *run) end(task *a2a.Task) {
	r.stop()
	r.abort()
	if r.handling.Err() != nil && task.ID != "" && !task.State.Final() && r.withdrawn() {
		if err := r.gateway.Cancel(context.WithoutCancel(r.ctx), task.ID); err != nil {
			r.Say("%s: the server did not cancel its task: %v", r.id, err)
		}
	}
}
