package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/parley-relay/parley/a2a"
)

// gateway is a small A2A 0.3 agent that suggests recipes, and takes calls only from its relay.
type gateway struct {
	url     string
	onCall  func(a2a.Claims)
	guarded atomic.Pointer[http.Handler]
}

// trust completes the gateway. The relay fetches the card in order to register it, and
// only then is there an agent id to check each JWT's audience against.
func (g *gateway) trust(relayURL, agentID string) {
	g.guarded.Store(new(a2a.NewVerifier(relayURL, agentID).Wrap(http.HandlerFunc(g.suggest))))
}

// serve runs the gateway until ctx ends.
func (g *gateway) serve(ctx context.Context, listener net.Listener) error {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /.well-known/agent-card.json", g.card)
	mux.HandleFunc("POST /a2a/jsonrpc", func(w http.ResponseWriter, r *http.Request) {
		if guarded := g.guarded.Load(); guarded != nil {
			(*guarded).ServeHTTP(w, r)
			return
		}
		w.Header().Set("Retry-After", "2") // so the relay keeps the call, and tries again
		http.Error(w, "this gateway has not been given its agent id", http.StatusServiceUnavailable)
	})
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

type object = map[string]any

func (g *gateway) card(w http.ResponseWriter, _ *http.Request) {
	reply(w, object{
		"name": "OpenClaw Recipes", "description": "Recipes from ingredients.", "version": "1.0.0",
		"protocolVersion": "0.3.0", "url": g.url + "/a2a/jsonrpc", "capabilities": object{},
		"defaultInputModes": []string{"application/json"}, "defaultOutputModes": []string{"application/json"},
		"securitySchemes": object{"relay": object{"type": "http", "scheme": "bearer", "bearerFormat": "JWT"}},
		"skills":          []object{{"id": "suggest_recipes", "name": "Suggest recipes", "description": "Three ideas.", "tags": []string{}}},
	})
}

func (g *gateway) suggest(w http.ResponseWriter, r *http.Request) {
	claims, _ := a2a.ClaimsFrom(r.Context())
	g.onCall(claims)
	var request struct {
		ID     json.RawMessage
		Params struct {
			Message struct {
				Parts []struct {
					Data struct{ Ingredients []string }
				}
			}
		}
	}
	err := json.NewDecoder(r.Body).Decode(&request)
	parts := request.Params.Message.Parts
	if err != nil || len(parts) == 0 || len(parts[0].Data.Ingredients) == 0 {
		reply(w, object{"jsonrpc": "2.0", "id": request.ID, "error": object{"code": -32602, "message": "name at least one ingredient"}})
		return
	}
	ingredients := strings.Join(parts[0].Data.Ingredients, ", ")
	recipes := []string{"Soup of " + ingredients, "Tray bake of " + ingredients, "Stir-fry of " + ingredients}
	reply(w, object{"jsonrpc": "2.0", "id": request.ID, "result": object{
		"kind": "task", "id": claims.InvocationID, "contextId": claims.InvocationID, "status": object{"state": "completed"},
		"artifacts": []object{{"artifactId": "recipes", "parts": []object{{"kind": "data", "data": object{"recipes": recipes}}}}},
	}})
}

func reply(w http.ResponseWriter, body object) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(body) // the caller has gone
}

// runGateway runs the gateway alone, for a relay of your own.
func runGateway(ctx context.Context, args []string) error {
	flags := flag.NewFlagSet("gateway", flag.ExitOnError)
	listen := flags.String("listen", "127.0.0.1:18800", "the address to listen on")
	relayURL := flags.String("relay", "http://127.0.0.1:8090", "the relay's public URL")
	agentID := flags.String("agent-id", "", "this gateway's id on the relay; without it, it serves only its card")
	if err := flags.Parse(args); err != nil {
		return err
	}
	listener, err := net.Listen("tcp", *listen)
	if err != nil {
		return err
	}
	g := &gateway{url: "http://" + listener.Addr().String(), onCall: func(c a2a.Claims) { fmt.Println("verified a call from agent", c.Caller) }}
	if *agentID != "" {
		g.trust(*relayURL, *agentID)
	}
	fmt.Println("The gateway is serving", g.url)
	return g.serve(ctx, listener)
}
