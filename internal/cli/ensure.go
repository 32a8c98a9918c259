package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
	"github.com/parley-relay/parley/internal/cli/kit"
)

// ensure makes a call, first getting or waiting for whatever the call needs.
type ensure struct {
	callFlags
	waitForFriendship, waitForGrant bool
	friendshipTimeout, grantTimeout time.Duration
	reason                          string

	app     *kit.App
	client  *client.Client
	access  api.Access
	request api.AccessRequest // zero if none was needed, or none could be made
}

const ensureHelp = `Unless the capability is granted or public, it asks the other owner for it, and for friendship if need be.
It never makes a grant: it prints the commands that the other owner should run and, with the
--wait-for flags, waits for them.`

func (e *ensure) add(cmd *cobra.Command) *cobra.Command {
	e.callFlags.add(cmd, "invoke-timeout")
	cmd.Flags().BoolVar(&e.waitForFriendship, "wait-for-friendship", false, "wait for the friendship to be accepted")
	cmd.Flags().BoolVar(&e.waitForGrant, "wait-for-grant", false, "wait for the capability to be granted")
	cmd.Flags().StringVar(&e.reason, "reason", "", "why you ask for the capability; the other owner sees it")
	waitFlags(cmd, &e.friendshipTimeout, "friendship-timeout")
	waitFlags(cmd, &e.grantTimeout, "grant-timeout")
	return kit.WithExitCodes(cmd)
}

func ensureCommand(a *kit.App) *cobra.Command {
	e := &ensure{app: a}
	return e.add(a.Action(kit.Doc("ensure PEER CAPABILITY [INPUT]", "Befriend an agent if need be, and call it",
		`parley invoke ensure kitchen/recipes suggest '{"ingredients":["rice"]}' --from hermes --wait --wait-for-friendship --wait-for-grant`).More(ensureHelp),
		func(ctx context.Context, c *client.Client, args []string) (err error) {
			e.req.Agent, e.req.Capability = args[0], args[1]
			e.req.Input, err = kit.JSONArgument("the input", args[2])
			if err != nil {
				return err
			}
			return e.run(ctx, c)
		}))
}

func (e *ensure) run(ctx context.Context, c *client.Client) (err error) {
	e.client = c
	e.access, err = e.read(ctx, "", 0)
	if err != nil {
		return err
	}
	// From here on they are named by id, so that a slug cannot change hands in mid-wait.
	e.req.From, e.req.Agent = e.access.Caller.ID, e.access.Target.ID
	if e.access.Public {
		return e.call(ctx)
	}
	for _, step := range []func(context.Context) error{e.ask, e.befriend, e.awaitGrant, e.call} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (e *ensure) read(ctx context.Context, while api.Stage, wait time.Duration) (api.Access, error) {
	return e.client.Access(ctx, api.AccessQuery{From: e.req.From, Agent: e.req.Agent, Capability: e.req.Capability, While: while, WaitSecs: kit.WholeSeconds(wait)})
}

// report returns the outcome. With --json it prints an object with these fields, and otherwise calls plain, if that is not nil.
func (e *ensure) report(outcome error, plain func() error, fields map[string]any) error {
	switch {
	case e.app.JSON:
		fields["ok"], fields["peer"] = outcome == nil, e.access.Target.Ref()
		if f := e.access.Friendship; f != nil {
			fields["friendship"] = map[string]any{"id": f.ID, "status": f.Status}
		}
		return cmp.Or(outcome, kit.PrintJSON(fields))
	case plain != nil:
		return cmp.Or(outcome, plain())
	}
	return outcome
}

func (e *ensure) grantCommand() string {
	return fmt.Sprintf("parley grants create --from %s --to %s --capability %s", e.access.Target.Ref(), e.access.Caller.Ref(), e.req.Capability)
}

func (e *ensure) ask(ctx context.Context) (err error) {
	if e.access.Stage == api.Granted {
		return nil
	}
	e.request, err = e.client.RequestAccess(ctx, api.AccessAsk{From: e.req.From, Agent: e.req.Agent, Capability: e.req.Capability, Reason: e.reason})
	switch {
	case api.CodeOf(err) == api.Conflict: // the owner can still grant it unasked, or just has
		kit.Say("No request was made: %v.", err)
	case err != nil:
		return err
	default:
		kit.Say("Asked for %s. The owner of %s can allow it in one step with `parley requests accept %s`.", e.req.Capability, e.access.Target.Ref(), e.request.ID)
	}
	e.access, err = e.read(ctx, "", 0)
	return err
}

func (e *ensure) befriend(ctx context.Context) error {
	if e.access.Stage == api.Strangers {
		f, err := e.client.ProposeFriendship(ctx, api.FriendshipRequest{Proposer: e.req.From, Target: e.req.Agent, Message: "I would like to call " + e.req.Capability + "."})
		if err != nil {
			return err
		}
		e.access.Friendship = &f
	}
	f := *e.access.Friendship
	if hint := friendshipNews(f); hint != "" && !e.waitForFriendship {
		kit.Say("%s", hint)
		return e.report(kit.Exitf(kit.ExitNo, "the two are not friends yet; run this again later, or add --wait-for-friendship"),
			func() error { return friendshipsTable.PrintOne(e.app, f) },
			map[string]any{"status": api.AwaitingFriendship, "hint": hint})
	}
	f, err := awaitFriendship(ctx, e.client, f.ID, e.friendshipTimeout)
	if err != nil {
		return fmt.Errorf("wait for the friendship: %w", err)
	}
	e.access.Friendship = &f
	if f.Status != api.FriendshipAccepted {
		return e.report(kit.Exitf(kit.ExitNo, "the friendship was %s; see `parley friendships list`", f.Status), nil, map[string]any{"status": "friendship_not_accepted"})
	}
	return nil
}

func (e *ensure) awaitGrant(ctx context.Context) error {
	hint := fmt.Sprintf("Waiting for the owner of %s to run: %s", e.access.Target.Ref(), e.grantCommand())
	timeout := e.grantTimeout
	if !e.waitForGrant {
		timeout = 0
	}
	if !e.access.Listed && e.access.Stage != api.Granted {
		kit.Say("%s lists no capability %q, so it is private or misspelt.", e.access.Target.Ref(), e.req.Capability)
	}
	access, err := waitUntil(ctx, timeout,
		func(wait time.Duration) (api.Access, error) { return e.readGrant(ctx, wait) },
		func(access api.Access) string {
			if access.Stage == api.AwaitingGrant && !e.refused() {
				return hint
			}
			return ""
		})
	switch {
	case errors.Is(err, errRanOut) && !e.waitForGrant:
		kit.Say("%s", hint)
		return e.report(kit.Exitf(kit.ExitNo, "the capability is not granted yet; run this again later, or add --wait-for-grant"), nil,
			map[string]any{"status": api.AwaitingGrant, "required_capability": e.req.Capability, "hint": hint})
	case errors.Is(err, errRanOut):
		return e.report(fmt.Errorf("wait for the grant: %w", err), nil,
			map[string]any{"status": "timeout", "waiting_for": "grant", "required_capability": e.req.Capability})
	case err != nil:
		return err
	}
	e.access = access
	if access.Stage == api.AwaitingGrant {
		outcome := kit.Exitf(kit.ExitNo, "the request was %s", e.request.Status)
		if message := e.request.ResponseMessage; message != nil {
			outcome = fmt.Errorf("%w: %s", outcome, *message)
		}
		return e.report(outcome, nil, map[string]any{"status": "request_not_accepted", "required_capability": e.req.Capability})
	}
	if access.Stage != api.Granted {
		return e.report(kit.Exitf(kit.ExitNo, "the friendship has ended"), nil, map[string]any{"status": "friendship_not_accepted"})
	}
	return nil
}

// readGrant waits on the request while that is pending, since a denial changes nothing else.
func (e *ensure) readGrant(ctx context.Context, wait time.Duration) (api.Access, error) {
	if e.request.Status == api.RequestPending {
		request, err := e.client.AccessRequest(ctx, e.request.ID, wait)
		if err != nil {
			return api.Access{}, err
		}
		e.request, wait = request, 0
	}
	return e.read(ctx, api.AwaitingGrant, wait)
}

func (e *ensure) refused() bool {
	return e.request.Status == api.RequestDenied || e.request.Status == api.RequestCancelled
}

func (e *ensure) call(ctx context.Context) error {
	answer, err := e.send(ctx, e.client)
	if err != nil {
		return err
	}
	invocation := map[string]any{"id": answer.InvocationID, "status": answer.Status}
	fields := map[string]any{"invocation": invocation}
	if grant := e.access.Grant; grant != nil {
		fields["grant"] = map[string]any{"id": grant.ID, "status": grant.Status, "capability": grant.CapabilityName}
	}
	if !e.waits() {
		return e.report(nil, func() error { return printAccepted(e.app, answer) }, fields)
	}
	began := time.Now()
	inv, err := e.await(ctx, e.client, answer.InvocationID, 0)
	invocation["status"] = inv.Status
	switch {
	case errors.Is(err, errRanOut):
		invocation["status"], fields["last_observed_status"], fields["elapsed_ms"] = api.Timeout, inv.Status, time.Since(began).Milliseconds()
		return e.report(err, nil, fields)
	case err != nil:
		return err
	case inv.OutputExpired():
		fields["error"], fields["error_code"] = api.OutputExpiredMessage, api.OutputExpired
	case inv.Status == api.Succeeded:
		fields["reply"] = inv.Output
	default:
		fields["error"], fields["error_code"] = inv.ErrorMessage, inv.ErrorCode
	}
	return e.report(callError(inv), func() error { return printResult(e.app, inv) }, fields)
}
