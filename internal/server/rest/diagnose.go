package rest

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/parley-relay/parley/a2a"
	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/registry"
	"github.com/parley-relay/parley/store"
)

const probeTimeout = 10 * time.Second

// findings collects the results of checks.
type findings []api.Finding

func (f *findings) add(check string, status api.CheckStatus, fix, format string, args ...any) {
	*f = append(*f, api.Finding{Check: check, Status: status, Detail: fmt.Sprintf("%.8000s", fmt.Sprintf(format, args...)), Fix: fix})
}

// diagnose checks that calls can reach one of the actor's agents. It runs no capability, and records nothing.
func (a *API) diagnose(ctx context.Context, actor txn.Actor, ref string) ([]api.Finding, error) {
	var f findings
	var gateway *a2a.Gateway
	agent, err := a.Registry.Read(ctx, actor, func(v *txn.Viewer) (store.Agent, error) {
		agent, err := v.OwnAgent(ref)
		if err == nil && agent.Gateway != nil {
			gateway, err = a.Pusher.Gateway(v, agent), actor.RequireOwner() // the findings name its addresses
		}
		f = diagnoseRecord(v, agent)
		return agent, err
	})
	if err == nil && gateway != nil {
		a.diagnoseCard(ctx, &f, agent)
		a.diagnoseGateway(ctx, &f, agent, gateway)
	}
	return f, err
}

func diagnoseRecord(v *txn.Viewer, agent store.Agent) (f findings) {
	if n := len(registry.Capabilities(v, agent)); n > 0 {
		f.add("capabilities", api.CheckOK, "", "%s offers %d", agent.Ref(), n)
	} else {
		f.add("capabilities", api.CheckWarning, "if it is to be called: parley capabilities add --agent "+agent.Ref()+" --name NAME", "%s offers none", agent.Ref())
	}
	switch {
	case agent.Gateway != nil:
	case v.Presence(agent).Online:
		f.add("worker", api.CheckOK, "", "a worker has pulled the inbox lately")
	default:
		f.add("worker", api.CheckWarning, "parley inbox serve --agent "+agent.Ref()+" --exec COMMAND", "no worker has pulled the inbox lately, so calls will wait")
	}
	return f
}

func (a *API) diagnoseCard(ctx context.Context, f *findings, agent store.Agent) {
	stored := agent.Gateway
	reread := "parley agents update " + agent.Ref() + " --agent-card-url URL"
	switch card, err := a.Registry.FetchCard(ctx, agent); {
	case err != nil:
		f.add("card", api.CheckWarning, "start the gateway or, if it has moved: "+reread, "the relay cannot read %s, and uses the last good card: %v", stored.CardURL, err)
	case card.Endpoint != stored.Endpoint || string(card.Dialect) != stored.Dialect:
		f.add("card", api.CheckWarning, reread, "the card now says %s in A2A %s, and the relay has %s in %s", card.Endpoint, card.Dialect, stored.Endpoint, stored.Dialect)
	default:
		f.add("card", api.CheckOK, "", "the relay read %s", stored.CardURL)
	}
}

func (a *API) diagnoseGateway(ctx context.Context, f *findings, agent store.Agent, gateway *a2a.Gateway) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	update := "parley agents update " + agent.Ref()
	dialect, err := gateway.Probe(ctx)
	if err != nil && a2a.FailureOf(err).MayBeAuth() {
		f.add("endpoint", api.CheckOK, "", "%s answers", gateway.Endpoint)
		f.add("authentication", api.CheckFailed,
			fmt.Sprintf("if it checks JWTs, give it the issuer %s and the audience %s; if it takes a fixed token: %s --upstream-token TOKEN", a.Registry.PublicURL, agent.ID, update),
			"the gateway seems to refuse the relay's credentials: %v", err)
		return
	}
	if !spokeA2A(gateway, err) {
		f.add("endpoint", api.CheckFailed, "start the gateway or, if its card names the wrong address: "+update+" --endpoint-override URL", "%s: %v", gateway.Endpoint, err)
		return
	}
	f.add("endpoint", api.CheckOK, "", "%s answers", gateway.Endpoint)
	switch dialect {
	case gateway.Dialect:
		f.add("dialect", api.CheckOK, "", "it speaks A2A %s, as its card says", dialect)
	case "":
		f.add("dialect", api.CheckWarning, "have it answer requests for tasks, or calls that it does not finish at once will fail", "it cannot look up tasks, so only a call can show its dialect")
	default:
		f.add("dialect", api.CheckWarning, "correct the version in its card; meanwhile the relay tries both", "its card says A2A %s, and it speaks %s", gateway.Dialect, dialect)
	}

	gateway.Authorize = nil
	if _, err := gateway.Probe(ctx); err != nil && (a2a.FailureOf(err).MayBeAuth() || !spokeA2A(gateway, err)) {
		f.add("authentication", api.CheckOK, "", "it admits the relay, and refuses a request with no credentials")
	} else {
		f.add("authentication", api.CheckWarning, "have it check the relay's JWT or a fixed token, unless only the relay can reach it",
			"it answers a request with no credentials, so whoever can reach it may need no grant")
	}
}

// spokeA2A reports whether a probe's answer came from an A2A server. The right one is an error: there is no such task.
func spokeA2A(gateway *a2a.Gateway, err error) bool {
	if err == nil {
		return true
	}
	failure := a2a.FailureOf(err)
	return failure.Code != 0 || (gateway.Binding == a2a.HTTPJSON && failure.Status == http.StatusNotFound)
}
