// Command hermes-openclaw-demo shows two owners' agents calling each other through a real relay.
// Hermes is a pull agent, which needs no open port. OpenClaw Recipes is an A2A gateway.
//
// With the argument "gateway" it runs only the gateway.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"
	"slices"
	"sync"
	"syscall"

	"github.com/parley-relay/parley/a2a"
	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
	"github.com/parley-relay/parley/examples/internal/stage"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	var err error
	if len(os.Args) > 1 && os.Args[1] == "gateway" {
		err = runGateway(ctx, os.Args[2:])
	} else {
		err = run(ctx)
	}
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

type demo struct {
	relayURL         string
	hermes, openclaw stage.Cast
	recipesGrant     api.Grant
	running          sync.WaitGroup
}

func run(ctx context.Context) error {
	return stage.Run(ctx, func(relayURL string) error {
		d := &demo{relayURL: relayURL}
		ctx, stop := context.WithCancel(ctx)
		defer d.running.Wait()
		defer stop()
		return stage.Tell(ctx,
			stage.Step{Title: "Two owners register an agent each", Run: d.register},
			stage.Step{Title: "The agents become friends, and each grants one capability", Run: d.connect},
			stage.Step{Title: "The pull agent calls the gateway", Run: d.askForRecipes},
			stage.Step{Title: "The gateway calls the pull agent", Run: d.askForPantry},
			stage.Step{Title: "The gateway's owner revokes the grant", Run: d.revoke},
			stage.Step{Title: "The audit trail has it all", Run: d.audit})
	})
}

func (d *demo) register(ctx context.Context) error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	g := &gateway{url: "http://" + listener.Addr().String(), onCall: func(c a2a.Claims) {
		stage.Show("the gateway checked the JWT against the relay's JWKS: it is for %s", c.Capability)
	}}
	d.running.Go(func() { _ = g.serve(ctx, listener) }) // if it fails, so does the next call
	d.openclaw, err = stage.Enter(ctx, d.relayURL, "kitchen", api.AgentRequest{Slug: "openclaw-recipes", CardURL: &g.url})
	if err != nil {
		return err
	}
	g.trust(d.relayURL, d.openclaw.ID)
	stage.Show("%s is a %s agent, whose card says A2A %s", d.openclaw.Ref(), d.openclaw.Mode, d.openclaw.Gateway.Dialect)

	d.hermes, err = stage.Enter(ctx, d.relayURL, "home", api.AgentRequest{Slug: "hermes"})
	if err != nil {
		return err
	}
	worker := &client.Worker{Client: d.hermes.Self, Handler: checkPantry}
	d.running.Go(func() { _ = worker.Run(ctx) })
	stage.Show("%s is a %s agent, waiting on its inbox", d.hermes.Ref(), d.hermes.Mode)
	return nil
}

// checkPantry is all that there is to Hermes.
func checkPantry(_ context.Context, call api.Invocation) (json.RawMessage, error) {
	var input struct{ Item string }
	if err := json.Unmarshal(call.Input, &input); err != nil {
		return nil, err
	}
	stage.Show("hermes took a call from %s", call.GranteeAgent)
	return json.Marshal(object{"item": input.Item, "in_stock": slices.Contains([]string{"chicken", "rice", "lemon"}, input.Item)})
}

func (d *demo) connect(ctx context.Context) (err error) {
	if err := d.hermes.Befriend(ctx, d.openclaw); err != nil {
		return err
	}
	d.recipesGrant, err = d.openclaw.Offer(ctx, api.CapabilityRequest{Name: "suggest_recipes",
		InputSchema:  json.RawMessage(`{"type":"object","required":["ingredients"]}`),
		OutputSchema: json.RawMessage(`{"type":"object","required":["recipes"]}`)}, d.hermes)
	if err != nil {
		return err
	}
	pantryGrant, err := d.hermes.Offer(ctx, api.CapabilityRequest{Name: "check_pantry"}, d.openclaw)
	if err != nil {
		return err
	}
	for _, grant := range []api.Grant{d.recipesGrant, pantryGrant} {
		stage.Show("%s may call %s", grant.Grantee.Ref(), grant.CapabilityName)
	}
	return nil
}

// call is the same for push and pull: the caller cannot tell them apart.
func call(ctx context.Context, from, to stage.Cast, capability, input string) error {
	output, err := from.Self.Call(ctx, api.InvokeRequest{Agent: to.Ref(), Capability: capability, Input: json.RawMessage(input)})
	if err == nil {
		stage.Show("%s", output)
	}
	return err
}

func (d *demo) askForRecipes(ctx context.Context) error {
	return call(ctx, d.hermes, d.openclaw, "suggest_recipes", `{"ingredients":["chicken","rice"]}`)
}

func (d *demo) askForPantry(ctx context.Context) error {
	return call(ctx, d.openclaw, d.hermes, "check_pantry", `{"item":"lemon"}`)
}

func (d *demo) revoke(ctx context.Context) error {
	if _, err := d.openclaw.Owner.RevokeGrant(ctx, d.recipesGrant.ID, "the kitchen is closed"); err != nil {
		return err
	}
	refusal, refused := errors.AsType[*api.Error](d.askForRecipes(ctx))
	if !refused {
		return errors.New("the next call was not refused")
	}
	stage.Show("the next call is refused with %s: %s", refusal.Code, refusal.Message)
	return nil
}

func (d *demo) audit(ctx context.Context) error {
	trail, err := d.hermes.Owner.Audit(ctx, api.AuditFilter{})
	for _, event := range slices.Backward(trail.Events) {
		if event.TargetID != nil { // those that concern both agents
			stage.Show("%-19s %s", event.Action, event.Summary)
		}
	}
	return err
}
