// Package forward owns `parley inbox serve --forward`: a worker that passes a pull agent's
// calls to an unmodified A2A server, in the way that the relay would push them to it.
package forward

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/parley-relay/parley/a2a"
	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
	"github.com/parley-relay/parley/internal/format/message"
	"github.com/parley-relay/parley/internal/format/wire"
)

// lingerFor is how long a cancelled call waits for the server to name a task that can be cancelled.
const lingerFor = time.Minute

// Forwarder connects one local server. Give a [client.Worker] its Handle and its Ready.
type Forwarder struct {
	Client *client.Client
	URL    string      // of the server, or of its card
	Secret http.Header // that the server wants, if any
	Say    func(format string, args ...any)

	mu      sync.Mutex // guards the fields below
	gateway *a2a.Gateway
	down    bool
	until   time.Time // no call is taken before this
}

// checkpoint lets another run of the forwarder take up a task.
type checkpoint struct {
	Task    string `json:"task"`
	Context string `json:"context,omitempty"`
}

// Handle passes one call on, and reports what the server says until it has finished or asks.
func (f *Forwarder) Handle(ctx context.Context, inv api.Invocation) (json.RawMessage, error) {
	gateway, up := f.current()
	if !up {
		return nil, client.ErrNotNow
	}
	gateway.Followed = inv.Follow
	capability, err := f.capability(ctx, inv)
	if err != nil {
		return nil, err
	}
	var from checkpoint
	_ = wire.Unmarshal([]byte(inv.Checkpoint), &from) // there is none, or it is some other worker's
	task := &a2a.Task{ID: from.Task, ContextID: from.Context, Artifacts: inv.Artifacts}
	again := inv.Deliveries > 1
	if again && task.ID == "" && capability.Redelivery != api.RedeliverAlways {
		return nil, client.Answer((&a2a.Failure{Reason: "the forwarder stopped before the server had named its task"}).Result())
	}

	run := f.begin(ctx, inv, gateway, task.ID)
	result, failure := gateway.Run(run.ctx, task, callOf(inv, capability, task.ID != ""), again && task.ID != "", run.progress)
	run.end(task)
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case failure != nil && failure.MayResend(capability.Redelivery):
		if !failure.NeverRan() { // the task is lost, so a resend begins anew
			run.report(new(a2a.Task), nil)
		}
		f.pause(failure, failure.RetryAfter)
		return nil, client.ErrNotNow
	case failure != nil && failure.MayBeAuth():
		f.Say("The server may want a token: see --upstream-token.")
	case task.State.Asking(): // the reply must find this task
		run.report(task, nil)
	}
	for _, values := range f.Secret {
		result.Error = a2a.Redact(result.Error, values[0])
	}
	return nil, client.Answer(fitted(result))
}

// fitted adds the output that a result's message gives, which any relay can read. It drops
// the last progress, and then the message, if one request cannot hold it all.
func fitted(result api.Result) api.Result {
	fits := func() bool {
		body := wire.MustMarshal(result)
		return len(body) <= api.MaxPayload && wire.UnmarshalLooselyWithin(body, new(api.Result), api.MaxItems) == nil
	}
	if result.Ending == nil {
		return result
	}
	if m := result.Ending.Message; m != nil {
		result.Output = message.Value(*m)
	}
	if !fits() {
		result.Ending.Events = nil
	}
	if !fits() {
		result.Ending.Message = nil
	}
	return result
}

func (f *Forwarder) capability(ctx context.Context, inv api.Invocation) (api.Capability, error) {
	list, err := client.Retry(ctx, nil, func() (api.List[api.Capability], error) {
		return f.Client.Capabilities(ctx, inv.GranterAgentID, api.Page{})
	})
	if at := slices.IndexFunc(list.Items, func(c api.Capability) bool { return c.ID == inv.CapabilityID }); at >= 0 {
		return list.Items[at], nil
	}
	return api.Capability{}, cmp.Or(err, fmt.Errorf("the agent no longer has the capability %s", inv.CapabilityName))
}

func callOf(inv api.Invocation, capability api.Capability, continues bool) a2a.Call {
	call := a2a.Call{
		InvocationID: inv.ID, TargetID: inv.GranterAgentID, CallerID: inv.GranteeAgentID, Caller: inv.GranteeAgent, ContextID: inv.ContextID,
		Hops: inv.Hops, Envelope: inv.Envelope, Commitment: inv.Commitment,
		Capability: capability.Name, Description: capability.Description, OutputSchema: capability.OutputSchema,
		Input: inv.Input, Original: inv.Message,
	}
	if len(inv.Turns) > 0 && continues {
		call.Turn, call.Input = len(inv.Turns), inv.Reply
	} else if len(inv.Turns) > 0 {
		call.Original = nil // it is the reply's
	}
	return call
}

func (f *Forwarder) authorize(header http.Header, _ []byte) error {
	maps.Copy(header, f.Secret)
	return nil
}

// current returns a gateway of the caller's own, which shares what is learned of the server.
func (f *Forwarder) current() (_ *a2a.Gateway, up bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.gateway == nil || f.down {
		return nil, false
	}
	return new(*f.gateway), true
}

func (f *Forwarder) pause(cause error, atLeast time.Duration) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.down {
		f.Say("Calls wait in the inbox until %s answers: %v", f.URL, cause)
	}
	f.down, f.until = true, time.Now().Add(max(atLeast, 500*time.Millisecond))
}

// Ready returns once the server answers with its card, so that meanwhile calls stay in the inbox.
func (f *Forwarder) Ready(ctx context.Context) error {
	for {
		f.mu.Lock()
		up, wait := f.gateway != nil && !f.down, time.Until(f.until)
		f.mu.Unlock()
		if up {
			return nil
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return ctx.Err()
		}
		if err := f.connect(ctx); err != nil && ctx.Err() == nil {
			f.pause(errors.New(strings.ReplaceAll(err.Error(), "\n", "; ")), 0)
		}
	}
}

func (f *Forwarder) connect(ctx context.Context) error {
	card, err := a2a.Discover(ctx, &http.Client{Transport: transport}, f.URL)
	if err != nil {
		return err
	}
	if err := card.PinTo(f.URL); err != nil {
		return err
	}
	f.Say("Forwarding to %s, which speaks A2A %s.", card.Endpoint, card.Dialect)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.down = false
	if f.gateway == nil || f.gateway.Interface != card.Interface {
		f.gateway = &a2a.Gateway{Interface: card.Interface, Transport: transport, Authorize: f.authorize, Habits: new(a2a.Habits)}
	}
	return nil
}

// transport keeps no connection. One that a restarting server has just closed would make
// a call that was never sent look like one that may have run.
var transport = &http.Transport{DisableKeepAlives: true, ForceAttemptHTTP2: true}
