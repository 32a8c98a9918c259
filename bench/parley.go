package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"

	"golang.org/x/sync/errgroup"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
	"github.com/parley-relay/parley/internal/domain/auth"
	"github.com/parley-relay/parley/internal/testing/testenv"
)

const capability = "echo"

var masterKey = auth.GenerateMasterKey()

// relay is a parley process with everything on but its rate limit and its quota.
type relay struct {
	*testenv.Process
	dir              string
	args             []string
	serving, calling *client.Client // two owners
	callers          [callers]member
	targets          []member
}

// member is an agent, and a client with its key.
type member struct {
	api.Agent
	key    string
	client *client.Client
	grant  api.Grant // that a target has given
}

func (r *relay) serve(l *lab) (err error) {
	cmd := exec.Command(l.parley, r.args...)
	cmd.Env = append(os.Environ(), "PARLEY_MASTER_KEY="+masterKey)
	r.Process, err = testenv.Serve(cmd, os.Stderr)
	return err
}

// startRelay sets up targets that each grant one caller a capability with schemas.
func startRelay(l *lab, edit api.AgentEdit, storage ...string) (*relay, error) {
	port, err := testenv.FreePort()
	if err != nil {
		return nil, err
	}
	r := &relay{targets: make([]member, agents), args: append([]string{
		"serve", "--listen", fmt.Sprint("127.0.0.1:", port), "--signup", "open", "--allow-net", "127.0.0.0/8", "--rate-limit", "1000000", "--quota", "1PiB", "--unlimited-users",
	}, storage...)}
	if err := r.serve(l); err != nil {
		return nil, err
	}
	l.cleanup(func() error { return r.Stop(syscall.SIGTERM) })
	if err := r.newOwners(l, ""); err != nil {
		return nil, err
	}
	if err := inParallel(callers, func(i int) error { return r.newCaller(l, i) }); err != nil {
		return nil, err
	}
	return r, inParallel(agents, func(i int) error { return r.newTarget(l, i, "target", edit) })
}

// newOwners signs up the two who own the agents that are made from now on.
func (r *relay) newOwners(l *lab, suffix string) error {
	for name, owner := range map[string]**client.Client{"serving" + suffix: &r.serving, "calling" + suffix: &r.calling} {
		session, err := client.New(r.URL, "").SignUp(l.ctx, api.SignupRequest{Email: name + "@example.com", Name: name, Password: masterKey})
		if err != nil {
			return err
		}
		*owner = client.New(r.URL, session.Token)
	}
	return nil
}

func (r *relay) newCaller(l *lab, i int) (err error) {
	r.callers[i], err = newMember(l.ctx, r.calling, fmt.Sprint("caller-", i), api.AgentEdit{})
	return err
}

// newTarget makes or replaces a target, which grants its caller the capability.
func (r *relay) newTarget(l *lab, i int, name string, edit api.AgentEdit) (err error) {
	if r.targets[i], err = newMember(l.ctx, r.serving, fmt.Sprint(name, "-", i), edit); err != nil {
		return err
	}
	return r.connect(l.ctx, r.callers[i%callers], &r.targets[i])
}

func inParallel(n int, fn func(i int) error) error {
	var group errgroup.Group
	group.SetLimit(64)
	for i := range n {
		group.Go(func() error { return fn(i) })
	}
	return group.Wait()
}

func newMember(ctx context.Context, owner *client.Client, slug string, edit api.AgentEdit) (member, error) {
	edit.Visibility = new(api.Network)
	agent, err := owner.CreateAgent(ctx, api.AgentRequest{Slug: slug, AgentEdit: edit})
	if err != nil {
		return member{}, err
	}
	key, err := owner.CreateAgentKey(ctx, agent.ID, api.KeyRequest{})
	return member{Agent: agent, key: key.Plaintext, client: client.New(owner.URL(), key.Plaintext)}, err
}

func (r *relay) connect(ctx context.Context, caller member, target *member) error {
	schemas := api.CapabilityEdit{InputSchema: json.RawMessage(payloadSchema), OutputSchema: json.RawMessage(payloadSchema)}
	if _, err := r.serving.AddCapability(ctx, target.ID, api.CapabilityRequest{Name: capability, CapabilityEdit: schemas}); err != nil {
		return err
	}
	proposal, err := caller.client.ProposeFriendship(ctx, api.FriendshipRequest{Target: target.ID})
	if err != nil {
		return err
	}
	if _, err := r.serving.MoveFriendship(ctx, proposal.ID, client.Accept, api.FriendshipReply{}); err != nil {
		return err
	}
	target.grant, err = r.serving.CreateGrant(ctx, api.GrantRequest{Granter: target.ID, Grantee: caller.ID, Capability: capability})
	return err
}

// request returns who calls a target, and how.
func (r *relay) request(target int, input []byte) (member, api.InvokeRequest) {
	target %= len(r.targets)
	return r.callers[target%callers], api.InvokeRequest{Agent: r.targets[target].Ref(), Capability: capability, Input: input}
}

func (r *relay) roundTrip(ctx context.Context, target int, input []byte) ([]byte, error) {
	caller, req := r.request(target, input)
	answer, err := caller.client.Invoke(ctx, req, api.MaxWait)
	if err == nil && answer.Status != api.Succeeded {
		err = fmt.Errorf("the call is %s: %s", answer.Status, api.OrZero(answer.Error))
	}
	return answer.Output, err
}

// overSockets returns the same relay with one socket for its callers and one for its
// workers, as NATS has a connection for each side.
func (r *relay) overSockets(l *lab) *relay {
	shared := *r
	shared.targets = slices.Clone(r.targets)
	for _, side := range [][]member{shared.callers[:], shared.targets} {
		socket := client.NewSocket(r.URL)
		for i := range side {
			side[i].client = socket.Client(side[i].key)
		}
		l.cleanup(func() error {
			socket.Close()
			return nil
		})
	}
	return &shared
}

func (r *relay) onlyTo(target int) roundTrip {
	return func(ctx context.Context, _ int, input []byte) ([]byte, error) { return r.roundTrip(ctx, target, input) }
}

// work runs the stock worker for each target, each on a long poll of its own.
func (r *relay) work(ctx context.Context) error {
	handler := func(_ context.Context, call api.Invocation) (json.RawMessage, error) { return call.Input, nil }
	var workers errgroup.Group
	for _, target := range r.targets {
		workers.Go(func() error { return (&client.Worker{Client: target.client, Handler: handler}).Run(ctx) })
	}
	return workers.Wait()
}

func (r *relay) pull() *contender { return &contender{trip: r.roundTrip, work: r.work} }

// pullRelay returns the one relay of pull agents on bbolt that a run's systems share.
func (l *lab) pullRelay() (_ *relay, err error) {
	if l.shared == nil {
		l.shared, err = startRelay(l, api.AgentEdit{}, "--data", filepath.Join(l.dir, "pull"))
	}
	return l.shared, err
}

func startPull(l *lab) (*contender, error) {
	r, err := l.pullRelay()
	if err != nil {
		return nil, err
	}
	return r.overSockets(l).pull(), nil
}

func startPostgresPull(l *lab) (*contender, error) {
	url, err := l.database("parley")
	if err != nil {
		return nil, err
	}
	r, err := startRelay(l, api.AgentEdit{}, "--database-url", url)
	if err != nil {
		return nil, err
	}
	return r.overSockets(l).pull(), nil
}

func startPush(l *lab) (*contender, error) {
	r, err := startRelay(l, api.AgentEdit{CardURL: new(startGateway(l))}, "--data", filepath.Join(l.dir, "push"))
	if err != nil {
		return nil, err
	}
	return &contender{trip: r.roundTrip}, nil
}
