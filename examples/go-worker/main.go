// Command go-worker is a pull agent in Go. It counts the words of a text.
//
//	parley agents create --slug counter --visibility network
//	parley capabilities add --agent counter --name count_words
//	export PARLEY_API_KEY=$(parley api-keys create --agent counter | jq -r .plaintext)
//	PARLEY_URL=http://127.0.0.1:8090 go run ./examples/go-worker
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Getenv("PARLEY_URL"), os.Getenv("PARLEY_API_KEY"))
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

// run serves until ctx ends, and then finishes the calls in hand. The worker renews
// leases, and reconnects for as long as the relay is away.
func run(ctx context.Context, relayURL, agentKey string) error {
	if relayURL == "" || agentKey == "" {
		return errors.New("set PARLEY_URL, and PARLEY_API_KEY to a key from `parley api-keys create --agent AGENT`")
	}
	worker := client.Worker{Client: client.New(relayURL, agentKey), Handler: answer}
	return worker.Run(ctx)
}

// answer serves one call. The text of an error goes to the caller.
func answer(_ context.Context, call api.Invocation) (json.RawMessage, error) {
	if call.CapabilityName != "count_words" {
		return nil, fmt.Errorf("this agent cannot %s", call.CapabilityName)
	}
	var input struct{ Text *string }
	if json.Unmarshal(call.Input, &input) != nil || input.Text == nil {
		return nil, errors.New(`the input must be like {"text": "some words"}`)
	}
	return json.Marshal(map[string]int{"words": len(strings.Fields(*input.Text))})
}
