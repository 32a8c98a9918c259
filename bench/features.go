package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
)

// pushTarget replaces one of the relay's targets with a push agent.
func (r *relay) pushTarget(l *lab, i int, gatewayURL string) error {
	return r.newTarget(l, i, "gateway", api.AgentEdit{CardURL: &gatewayURL})
}

func stalledGateway(l *lab, o options, r *relay) ([]figure, error) {
	release := make(chan struct{})
	stalled := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if req.Method == http.MethodPost {
			<-release
		}
		echo(w, req)
	}))
	defer stalled.Close()
	defer close(release)
	if err := errors.Join(r.pushTarget(l, 0, stalled.URL), r.pushTarget(l, 1, startGateway(l))); err != nil {
		return nil, err
	}
	healthy := func() (sample, error) { return measure(l.ctx, r.onlyTo(1), 8, o.round) }
	_, _ = healthy() // to warm up; a failure will come again
	before, err := healthy()
	err = errors.Join(err, inParallel(1000, func(int) error {
		caller, req := r.request(0, newPayload(payloadSize))
		_, err := caller.client.Invoke(l.ctx, req, 0)
		return err
	}))
	after, afterErr := healthy()
	return []figure{{"p99 of a gateway beside one stalled with 1000 calls, against alone", after.P99 / before.P99, "≤ 2"}}, errors.Join(err, afterErr)
}

func streamEvents(l *lab, o options, r *relay) ([]figure, error) {
	caller, req := r.request(0, newPayload(payloadSize))
	var id string
	commit, err := medianTime(200, func() error {
		ack, err := caller.client.Invoke(l.ctx, req, 0)
		id = cmp.Or(id, ack.InvocationID)
		return err
	})
	worker := r.targets[0].client
	if _, claimErr := worker.Claim(l.ctx, api.ClaimRequest{Limit: 1}); cmp.Or(err, claimErr) != nil {
		return nil, cmp.Or(err, claimErr)
	}
	events, arrived := o.size(10_000), make(chan error)
	go func() {
		arrived <- caller.client.Follow(l.ctx, id, 0, func(event api.Event) bool {
			if event.Kind == api.EventProgress {
				arrived <- nil
			}
			return event.Seq < events
		})
	}()
	var tenths [10]float64
	for i := range tenths {
		if tenths[i], err = medianTime(events/len(tenths), func() error {
			if _, err := worker.Report(l.ctx, id, api.Progress{Message: "a step"}); err != nil {
				return err
			}
			return <-arrived
		}); err != nil {
			return nil, err
		}
	}
	return []figure{
		{"an event from worker to caller, against a call that is only accepted", tenths[0] / commit, "< 5"},
		{fmt.Sprintf("the last tenth of %d events, against the first", events), tenths[9] / tenths[0], "≈ 1"},
	}, <-arrived
}

// growth times each request before and after grow, and returns the ratios.
func growth(size string, grow func() error, requests map[string]func() error) (figures []figure, err error) {
	names := slices.Sorted(maps.Keys(requests))
	before := make([]float64, len(names))
	for i, name := range names {
		_, _ = times(20, requests[name]) // to warm up; a failure will come again
		if before[i], err = medianTime(200, requests[name]); err != nil {
			return nil, err
		}
	}
	if err := grow(); err != nil {
		return nil, err
	}
	for i, name := range names {
		after, err := medianTime(200, requests[name])
		if err != nil {
			return nil, err
		}
		progress("%s: %.2f ms, then %.2f", name, before[i], after)
		figures = append(figures, figure{fmt.Sprintf("%s with %s, against few", name, size), after / before[i], "≈ 1"})
	}
	return figures, nil
}

func manyGrants(l *lab, o options, r *relay) ([]figure, error) {
	caller, req := r.request(0, newPayload(payloadSize))
	target, granted := r.targets[0], 0
	grant := func(count int) error {
		defer func() { granted += count }()
		return inParallel(count, func(i int) error {
			friend, err := r.calling.CreateAgent(l.ctx, api.AgentRequest{Slug: fmt.Sprint("friend-", granted+i)})
			if err != nil {
				return err
			}
			proposal, err := r.calling.ProposeFriendship(l.ctx, api.FriendshipRequest{Proposer: friend.ID, Target: target.ID})
			if err == nil {
				_, err = r.serving.MoveFriendship(l.ctx, proposal.ID, client.Accept, api.FriendshipReply{})
			}
			if err == nil {
				_, err = r.serving.CreateGrant(l.ctx, api.GrantRequest{Granter: target.ID, Grantee: friend.ID, Capability: capability})
			}
			return err
		})
	}
	if err := grant(50); err != nil {
		return nil, err
	}
	requests, err := r.withConsole(l, map[string]func() error{
		"accepting a call":        func() error { return errorOf(caller.client.Invoke(l.ctx, req, 0)) },
		"a page of grants":        func() error { return fullPage(target.client.Grants(l.ctx, api.Filter{Limit: 50})) },
		"a page of grants by MCP": r.rpcNaming(l.ctx, capability, target, "/mcp", "tools/call", `{"name":"list_grants","arguments":{}}`),
		"the MCP tool list":       r.rpcNaming(l.ctx, capability, caller, "/agents/"+req.Agent+"/mcp", "tools/list", `{}`),
		"the extended A2A card":   r.rpcNaming(l.ctx, capability, caller, "/agents/"+req.Agent+"/a2a/jsonrpc", "GetExtendedAgentCard", `{}`),
	}, map[string]string{"sharing page": "/sharing", "map": "/map", "page of the agent": "/agent/" + target.ID})
	if err != nil {
		return nil, err
	}
	return growth(fmt.Sprint(o.size(10_000), " grants"), func() error { return grant(o.size(10_000)) }, requests)
}

func fullPage[T any](page api.List[T], err error) error {
	return cmp.Or(err, expect(len(page.Items), 50))
}

func errorOf[T any](_ T, err error) error { return err }

func manyAgents(l *lab, o options, r *relay) ([]figure, error) {
	caller, req := r.request(0, newPayload(payloadSize))
	word := func(n int) string { return "w" + strings.ToLower(noise[n%5000*7:][:7]) }
	lookUp := func() error { return errorOf(caller.client.Agent(l.ctx, r.targets[1].ID)) }
	requests, err := r.withConsole(l, map[string]func() error{
		"accepting a call":              func() error { return errorOf(caller.client.Invoke(l.ctx, req, 0)) },
		"a search by MCP":               r.rpcNaming(l.ctx, "target-1", caller, "/mcp", "tools/call", `{"name":"search_agents","arguments":{"q":"target-1"}}`),
		"a page of their owner's calls": func() error { return errorOf(r.serving.Invocations(l.ctx, api.Filter{Limit: 1})) },
		"a page of the network":         func() error { return fullPage(caller.client.Network(l.ctx, api.Page{Limit: 50})) },
	}, map[string]string{"directory, to their owner": "/directory", "home page, to their owner": "/"})
	if err != nil {
		return nil, err
	}
	figures, err := growth(fmt.Sprint(o.size(100_000), " agents"), func() error {
		return inParallel(o.size(100_000), func(i int) error {
			return errorOf(r.serving.CreateAgent(l.ctx, api.AgentRequest{Slug: fmt.Sprint("agent-", i),
				Visibility: new(api.Network), Description: new("an assistant for " + word(i) + " and " + word(i/20))}))
		})
	}, requests)
	for i, f := range figures {
		if strings.Contains(f.Name, "their owner") { // whose lists span all of them, and who had a hundredth as many
			figures[i].Target = "≤ 100"
		}
	}
	n := 0
	search := func() error {
		n++
		page, err := caller.client.Discover(l.ctx, api.DiscoveryQuery{Text: []string{"assistant", word(n), "assistant " + word(n)}[n%3]})
		return cmp.Or(err, expect(min(len(page.Agents), 1), 1))
	}
	searches, searchErr := times(1000, search)
	lookUps, lookUpErr := times(1000, lookUp)
	if err := errors.Join(err, searchErr, lookUpErr); err != nil {
		return nil, err
	}
	return append(figures, figure{"p99 of a search, against p99 of a lookup by id", quantile(searches, 0.99) / quantile(lookUps, 0.99), "< 20"}), nil
}

func cliStart(l *lab, _ options, r *relay) ([]figure, error) {
	ms, err := medianTime(50, func() error {
		cmd := exec.Command(l.parley, "whoami")
		cmd.Env = []string{"PARLEY_URL=" + r.URL, "PARLEY_API_KEY=" + r.callers[0].key}
		return cmd.Run()
	})
	return []figure{{"ms for all of `parley whoami`", ms, "< 30"}}, err
}

func medianTime(runs int, fn func() error) (float64, error) {
	all, err := times(runs, fn)
	if err != nil {
		return 0, err
	}
	return quantile(all, 0.5), nil
}

// times returns how many milliseconds each run took. It makes fewer if they are very slow.
func times(runs int, fn func() error) (all []float64, _ error) {
	for end := time.Now().Add(20 * time.Second); len(all) < runs && time.Now().Before(end); {
		began := time.Now()
		if err := fn(); err != nil {
			return nil, err
		}
		all = append(all, milliseconds(time.Since(began)))
	}
	return all, nil
}
