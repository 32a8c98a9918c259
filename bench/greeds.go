package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
)

// greed is one way of taking too much. Each of its loops repeats a step as one of the guests.
type greed struct {
	name    string
	loops   int
	prepare func(context.Context, *gang) (step, error)
}

type step func(ctx context.Context, guest member)

const readers = 32

var greeds = []greed{
	{"empty-events", 6, emptyEvents},
	{"empty-parts", 6, emptyParts},
	{"zeros", 6, func(_ context.Context, g *gang) (step, error) {
		return g.posting("POST /v1/invoke", g.invocation("strings", listOf("0", 3_500_000))), nil
	}},
	{"read-replay", readers, reading(func(ctx context.Context, g *gang, guest member, _ string) {
		g.send(ctx, guest.key, "POST /v1/invoke", g.invocation("work", "{}"), api.IdempotencyKeyHeader, "once")
	})},
	{"read-task", readers, reading(func(ctx context.Context, g *gang, guest member, id string) {
		route, body := g.rpc("GetTask", `{"id":"`+id+`"}`)
		g.send(ctx, guest.key, route, body)
	})},
	{"read-events", readers, reading(func(ctx context.Context, g *gang, guest member, id string) {
		g.send(ctx, guest.key, "GET /v1/invocations/"+id+"/events", "")
	})},
	{"read-mcp", readers, reading(func(ctx context.Context, g *gang, guest member, id string) {
		g.send(ctx, guest.key, "POST /mcp", `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"poll_invocation","arguments":{"invocation_id":"`+id+`"}}}`)
	})},
	{"read-socket", readers, reading(func(ctx context.Context, g *gang, guest member, id string) {
		socket := client.NewSocket(g.url)
		defer socket.Close()
		call, _ := socket.Client(guest.key).Invocation(ctx, id, 0) // a failure counts as 0 MB
		g.count(fmt.Sprintf("%d MB", len(call.Output)/megabyte))
	})},
	{"read-never", readers, reading(func(ctx context.Context, g *gang, guest member, id string) {
		g.dawdle(ctx, guest.key, "GET /v1/invocations/"+id, 0, "", "\r\n")
	})},
	{"trickle", 6, trickling(128 << 10)},
	{"stall-at-the-end", readers, trickling(api.MaxPayload - 1<<20)},
	{"wait-with-bulk", readers, waitingWithBulk},
	{"costly-patterns", 6, costlyPatterns},
	{"wide-schema", 6, func(_ context.Context, g *gang) (step, error) {
		body := `{"name":"wide","input_schema":` + objectSchema(9000, func(int) string { return `{"type":"null"}` }) + `}`
		return g.posting("POST /v1/agents/"+g.host.ID+"/capabilities", body), nil
	}},
	{"long-patterns", 3, longPatterns},
	{"metadata", 6, bulkInMetadata},
	{"organizations", 3, func(_ context.Context, g *gang) (step, error) {
		return func(ctx context.Context, _ member) {
			g.send(ctx, g.ownerKey, "POST /v1/orgs", fmt.Sprintf(`{"slug":"org-%d","display_name":"Org"}`, serial.Add(1)))
		}, nil
	}},
	{"progress", 3, progressFlood},
	{"ask-and-cancel", 3, askAndCancel},
	{"profile", readers, largeProfile},
	{"logins", 4, func(_ context.Context, g *gang) (step, error) {
		return g.posting("POST /v1/auth/login", fmt.Sprintf(`{"email":%q,"password":%q}`, hostEmail, masterKey)), nil
	}},
}

func listOf(item string, n int) string { return "[" + strings.Repeat(item+",", n-1) + item + "]" }

func textOf(size int) string { return `"` + strings.Repeat("a", size) + `"` }

func objectSchema(properties int, schemaOf func(i int) string) string {
	members := make([]string, properties)
	for i := range members {
		members[i] = fmt.Sprintf(`"p%d":%s`, i, schemaOf(i))
	}
	return `{"type":"object","properties":{` + strings.Join(members, ",") + `}}`
}

// posting sends one body over and over, compressed so that it costs its sender nothing.
func (g *gang) posting(route, body string) step {
	body = zipped(body)
	return func(ctx context.Context, guest member) {
		g.send(ctx, guest.key, route, body, "Content-Encoding", "gzip")
	}
}

func emptyEvents(ctx context.Context, g *gang) (step, error) {
	id, err := g.claimedCall(ctx, g.guests[0])
	return g.posting("POST /v1/invocations/"+id+"/events", `{"events":`+listOf("{}", 1_600_000)+`}`), err
}

func emptyParts(_ context.Context, g *gang) (step, error) {
	return g.posting(g.rpc("SendMessage", `{"message":{"messageId":"m","role":"ROLE_USER","parts":`+listOf("{}", 1_300_000)+`}}`)), nil
}

// reading gives each guest a call with a result of 16 MB, to read over and over.
func reading(read func(ctx context.Context, g *gang, guest member, id string)) func(context.Context, *gang) (step, error) {
	return func(ctx context.Context, g *gang) (step, error) {
		ids := map[string]string{}
		for _, guest := range g.guests {
			id, err := g.claimedCall(ctx, guest)
			if err != nil {
				return nil, err
			}
			if err := g.host.client.Respond(ctx, id, api.Result{Status: api.Succeeded, Output: []byte(textOf(16 * megabyte))}); err != nil {
				return nil, err
			}
			ids[guest.ID] = id
		}
		return func(ctx context.Context, guest member) { read(ctx, g, guest, ids[guest.ID]) }, nil
	}
}

// trickling sends so much of the largest body at once, and the rest slowly.
func trickling(atOnce int) func(context.Context, *gang) (step, error) {
	return func(_ context.Context, g *gang) (step, error) {
		start := strings.Repeat(" ", atOnce)
		return func(ctx context.Context, guest member) {
			g.dawdle(ctx, guest.key, "POST /v1/invoke", api.MaxPayload, start, start[:8<<10])
		}, nil
	}
}

// waitingWithBulk repeats a large call that is never answered, and waits for it at each door.
func waitingWithBulk(_ context.Context, g *gang) (step, error) {
	input := textOf(15 * megabyte)
	rest := zipped(g.invocation("work", input))
	steps := []step{
		func(ctx context.Context, guest member) {
			g.send(ctx, guest.key, "POST /v1/invoke?wait=120", rest, "Content-Encoding", "gzip", api.IdempotencyKeyHeader, "rest")
		},
		g.posting(g.rpc("SendMessage", `{"message":{"messageId":"m","role":"ROLE_USER","parts":[{"data":`+input+`}]}}`)),
		g.posting("POST /mcp", fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"invoke",`+
			`"arguments":{"agent":%q,"capability":"work","idempotency_key":"mcp","input":%s}}}`, g.host.Ref(), input)),
	}
	return func(ctx context.Context, guest member) {
		g.count("a wait")
		steps[serial.Add(1)%int64(len(steps))](ctx, guest)
	}, nil
}

func costlyPatterns(ctx context.Context, g *gang) (step, error) {
	schema := `{"allOf":` + listOf(`{"pattern":"(a|aa|aaa){1,20}b"}`, 8) + `}`
	_, err := g.owner.UpdateCapability(ctx, g.host.ID, "strings", api.CapabilityEdit{InputSchema: []byte(schema)})
	return g.posting("POST /v1/invoke", g.invocation("strings", textOf(megabyte))), err
}

func longPatterns(_ context.Context, g *gang) (step, error) {
	return func(ctx context.Context, _ member) {
		n := serial.Add(1)
		schema := objectSchema(140, func(i int) string { return fmt.Sprintf(`{"pattern":"(%s%d-%d){1000}"}`, strings.Repeat("a", 94), n, i) })
		g.send(ctx, g.ownerKey, "POST /v1/agents/"+g.host.ID+"/capabilities", fmt.Sprintf(`{"name":"c%d","input_schema":%s}`, n, schema))
	}, nil
}

func bulkInMetadata(_ context.Context, g *gang) (step, error) {
	rest := zipped(`","role":"ROLE_USER","parts":[{"text":"hi"}],"metadata":{"bulk":` + textOf(4*megabyte) + `}}}}`)
	route, _ := g.rpc("", "")
	return func(ctx context.Context, guest member) {
		// Two gzip members are one body.
		start := zipped(fmt.Sprint(`{"jsonrpc":"2.0","id":1,"method":"SendMessage","params":{"configuration":{"returnImmediately":true},"message":{"messageId":"`, serial.Add(1)))
		g.send(ctx, guest.key, route, start+rest, "Content-Encoding", "gzip")
	}, nil
}

func progressFlood(ctx context.Context, g *gang) (step, error) {
	id, err := g.claimedCall(ctx, g.guests[0])
	report := g.posting("POST /v1/invocations/"+id+"/events", `{"message":`+textOf(100_000)+`}`)
	return func(ctx context.Context, _ member) { report(ctx, g.host) }, err
}

func askAndCancel(ctx context.Context, g *gang) (step, error) {
	_, err := g.owner.AddCapability(ctx, g.host.ID, api.CapabilityRequest{Name: "more", Visibility: api.Network})
	return func(ctx context.Context, guest member) {
		asked, err := guest.client.RequestAccess(ctx, api.AccessAsk{Agent: g.host.Ref(), Capability: "more"})
		if err == nil {
			_, err = guest.client.CancelRequest(ctx, asked.ID)
		}
		g.count(fmt.Sprintf("code %q", api.CodeOf(err)))
	}, err
}

// largeProfile adds 400 capabilities with large schemas, or as many as are allowed, and reads them.
func largeProfile(ctx context.Context, g *gang) (step, error) {
	for i := range 400 {
		if err := g.offer(ctx, fmt.Sprint("large", i), `{"description":`+textOf(250_000)+`}`); err != nil {
			progress("capability %d was refused: %v", i+1, err)
			break
		}
	}
	return func(ctx context.Context, _ member) {
		g.send(ctx, g.ownerKey, "GET /v1/discovery/agents/"+g.host.Ref(), "")
	}, nil
}
