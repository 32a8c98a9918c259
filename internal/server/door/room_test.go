package door_test

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"golang.org/x/sync/errgroup"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
	"github.com/parley-relay/parley/internal/domain/room"
	"github.com/parley-relay/parley/internal/server"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
	"github.com/parley-relay/parley/internal/testing/storetest"
)

const mebibyte = 1 << 20

// patient leaves slow clients to the room, and not to the time-out.
func patient(c *server.Config) { c.ClientTimeout = time.Hour }

// text returns a JSON string of about a size.
func text(size int) string { return `"` + strings.Repeat("x", size) + `"` }

// awaitRoom returns once the room's usage is as wanted.
func awaitRoom(t *testing.T, w *World, wanted func(held, waiting int) bool) {
	t.Helper()
	Eventually(t, "the room's usage is as expected", func() bool { return wanted(w.Server.Room.Usage()) })
}

func empty(held, waiting int) bool { return held == 0 && waiting == 0 }

// guestsOf returns the keys of guests who may call an agent's capability "work".
func guestsOf(t *testing.T, w *World, host *Agent, n int) (keys []string) {
	t.Helper()
	for range n {
		link := Must(host.Owner.CreateShare(t.Context(), api.ShareRequest{Agent: host.ID, Capabilities: []string{"work"}}))(t)
		keys = append(keys, Must(client.New(w.URL, "").AcceptShare(t.Context(), link.Token, api.ShareReply{}))(t).Key)
	}
	return keys
}

// request is a whole request as it goes on the wire.
func request(credential, line, body string) string {
	return fmt.Sprintf("%s HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer %s\r\nIdempotency-Key: once\r\nContent-Length: %d\r\n\r\n%s", line, credential, len(body), body)
}

func toolCall(name, arguments string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":%q,"arguments":%s}}`, name, arguments)
}

// onSocket sends one request on a socket of its own, and reads nothing.
func onSocket(t *testing.T, w *World, credential, path string) (hangUp func()) {
	t.Helper()
	header := http.Header{"Authorization": {"Bearer " + credential}}
	ws, _, err := websocket.Dial(t.Context(), w.URL+api.SocketPath, &websocket.DialOptions{HTTPHeader: header}) //nolint:bodyclose // the socket owns it
	OK(t, err)
	hangUp = func() { _ = ws.CloseNow() }
	t.Cleanup(hangUp)
	item := fmt.Sprintf(`{"id":1,"method":"GET","path":%q,"authorization":"Bearer %s"}`+"\n\n", path, credential)
	OK(t, ws.Write(t.Context(), websocket.MessageText, []byte(item)))
	return hangUp
}

func TestEveryDoorWaitsForRoomBeforeItLoadsAPayload(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		ada, bob := w.Friends("ada", "bob")
		bob.Allow(ada, "work")
		const invoke = `{"agent":"bob/bob-bot","capability":"work","input":{}}`
		w.HTTP(ada.Key, "POST /v1/invoke", invoke, "Idempotency-Key", "once")
		call, large := bob.Next(0), text(room.Modest)
		OK(t, bob.Answer(call, large))
		ada.Send(bob.Request("work", large))
		task := func(method, params string) string {
			return request(ada.Key, "POST /agents/bob/bob-bot/a2a/jsonrpc", fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":%q,"params":%s}`, method, params))
		}
		readers := []string{
			request(ada.Key, "GET /v1/invocations/"+call.ID, ""),
			request(ada.Key, "GET /v1/invocations/"+call.ID+"/events", ""),
			request(ada.Key, "POST /v1/invoke", invoke),
			request(ada.Key, "POST /v1/invoke?wait=5", invoke),
			request(ada.Key, "POST /mcp", toolCall("poll_invocation", `{"invocation_id":"`+call.ID+`"}`)),
			task("GetTask", `{"id":"`+call.ID+`"}`),
			task("ListTasks", `{"includeArtifacts":true}`),
			task("tasks/resubscribe", `{"id":"`+call.ID+`"}`),
			request(bob.Key, "GET /v1/inbox", ""),
		}
		awaitRoom(t, w, empty)
		everything := w.Server.Room.NewTicket(w.Server.Room.NewLink(), func() room.Party { return room.Party{ID: "someone else"} })
		OK(t, everything.Reserve(t.Context(), 1<<30))

		var conns []net.Conn
		for _, reader := range readers {
			conns = append(conns, begin(t, w.URL, reader))
		}
		socket := client.NewSocket(w.URL)
		defer socket.Close()
		var reads errgroup.Group
		reads.Go(func() error { return Err(socket.Client(ada.Key).Invocation(t.Context(), call.ID, 0)) })
		awaitRoom(t, w, func(_, waiting int) bool { return waiting == len(readers)+1 })
		ada.Send(bob.Request("work", text(mebibyte))) // a modest call does not wait with them

		everything.Close()
		for i, conn := range conns {
			reads.Go(func() error {
				resp, err := http.ReadResponse(bufio.NewReader(conn), nil)
				if err != nil {
					return err
				}
				defer resp.Body.Close()
				body, err := io.ReadAll(resp.Body)
				if !bytes.Contains(body, []byte(strings.Trim(large, `"`))) {
					t.Errorf("%.40q got %.200q", readers[i], body)
				}
				return err
			})
		}
		OK(t, reads.Wait())
		awaitRoom(t, w, empty)
	})
}

func TestGuestsWhoTrickleBodiesTakeOnlyWhatTheyHaveSent(t *testing.T) {
	t.Parallel()
	w := New(t, storetest.Bolt, patient)
	ada, bob := w.Friends("ada", "bob")
	bob.Allow(ada, "work")
	guests := guestsOf(t, w, bob, 4)
	for _, key := range guests[:3] {
		for range 2 {
			begin(t, w.URL, upload(key, api.MaxPayload, room.Free+1))
		}
	}
	awaitRoom(t, w, func(held, _ int) bool { return held == 6*2*room.Free })

	ada.Send(bob.Request("work", text(mebibyte)))
	Must(client.New(w.URL, guests[3]).Invoke(t.Context(), bob.Request("work", text(3*mebibyte)), 0))(t)
}

func TestASlowClientGivesWayToWhoeverNeedsItsRoom(t *testing.T) {
	t.Parallel()
	w := New(t, storetest.Bolt, patient)
	bob := w.NewAgent("bob")
	bob.Offer("work", api.CapabilityEdit{})
	guests := guestsOf(t, w, bob, 3)
	for _, key := range guests[:2] {
		begin(t, w.URL, upload(key, api.MaxPayload, api.MaxPayload-1))
	}
	awaitRoom(t, w, func(held, _ int) bool { return held == 2*api.MaxPayload })

	sent := make(chan error, 1)
	go func() {
		sent <- Err(client.New(w.URL, guests[2]).Invoke(t.Context(), bob.Request("work", text(3*mebibyte)), 0))
	}()
	w.Clock.Advance(time.Minute)
	OK(t, Receive(t, sent))
}

func TestHalfReadBodiesAndWaitingCallersNeverDeadlock(t *testing.T) {
	t.Parallel()
	w := New(t, storetest.Bolt)
	owner := w.NewOwner("ada") // so that callers and worker draw on one share
	caller, target := owner.NewAgent("caller", api.AgentEdit{}), owner.NewAgent("target", api.AgentEdit{})
	caller.Befriend(target)
	target.Allow(caller, "work")
	const calls = 12 // which is half as much again as the share
	input := text(mebibyte)
	ctx, cancel := context.WithTimeout(t.Context(), Patience)
	defer cancel()
	var callers errgroup.Group
	for range calls {
		callers.Go(func() error {
			answer, err := caller.Invoke(ctx, target.Request("work", input), api.MaxWait)
			if err == nil && string(answer.Output) != input {
				t.Errorf("the call is %s, with %d bytes of output", answer.Status, len(answer.Output))
			}
			return err
		})
	}
	var claimed []api.Invocation
	for range calls {
		claimed = append(claimed, target.Next(0))
	}
	for _, call := range claimed {
		callers.Go(func() error { return target.Answer(call, string(call.Input)) })
	}
	OK(t, callers.Wait())
	awaitRoom(t, w, empty)
}

func zipped(t *testing.T, body string) string {
	var out bytes.Buffer
	zipper := gzip.NewWriter(&out)
	Must(io.WriteString(zipper, body))(t)
	OK(t, zipper.Close())
	return out.String()
}

func TestFloodsOfItemsAreRefusedAndStrangersBeforeDecoding(t *testing.T) {
	t.Parallel()
	w := New(t, storetest.Bolt)
	ada, bob := w.Friends("ada", "bob")
	eve := w.NewAgent("eve")
	bob.Allow(ada, "work")
	id := ada.Send(bob.Request("work", "{}"))
	bob.Next(0)
	flood := "[" + strings.Repeat("{},", 100_000) + "{}]"
	message := `{"message":{"messageId":"m","role":"ROLE_USER","parts":` + flood + `}}`
	rpc := `{"jsonrpc":"2.0","id":1,"method":"SendMessage","params":` + message + `}`
	var members strings.Builder
	for i := range 2 * api.MaxItems {
		fmt.Fprintf(&members, `"%d":0,`, i)
	}
	wide := "{" + members.String() + `"last":0}`
	const tooMany, endpoint = "too many items", "POST /agents/bob/bob-bot/a2a"

	for _, c := range []struct{ key, route, body, want string }{
		{eve.Key, "POST /v1/invocations/" + id + "/events", `{"events":` + flood + `}`, "not_found"},
		{eve.Key, "POST /v1/invocations/" + id + "/result", `{"ending":{"events":` + flood + `}}`, "not_found"},
		{ada.Key, "POST /v1/invocations/" + id + "/events", `{"events":` + flood + `}`, "forbidden"},
		{bob.Key, "POST /v1/invocations/" + id + "/reply", `{"input":` + flood + `,"unknown":1}`, "forbidden"},
		{eve.Key, endpoint + "/jsonrpc", rpc, "not_friends"},
		{bob.Key, "POST /v1/invocations/" + id + "/events", `{"events":` + flood + `}`, tooMany},
		{bob.Key, "POST /v1/invocations/" + id + "/events", `{"artifact":{"parts":` + flood + `}}`, tooMany},
		{bob.Key, "POST /v1/invocations/" + id + "/result", `{"ending":{"events":` + flood + `}}`, tooMany},
		{ada.Key, endpoint + "/jsonrpc", rpc, tooMany},
		{ada.Key, endpoint + "/jsonrpc", `{"jsonrpc":"2.0","id":1,"method":` + flood + `}`, tooMany},
		{ada.Key, endpoint + "/jsonrpc", strings.Replace(rpc, flood, `[{"text":"a"}],"metadata":`+wide, 1), tooMany},
		{ada.Key, "POST /mcp", toolCall("invoke", wide), tooMany},
		{ada.Key, "POST /mcp", `{"jsonrpc":"2.0","id":1,"method":"ping","params":{"_meta":{"a":` + flood + `}}}`, "payload_too_large"},
		{ada.Key, "POST /v1/invoke", `{"commitment":{"categories":` + strings.ReplaceAll(flood, "{}", `""`) + `}}`, "limit of 64 KiB"},
		{ada.Owner.Key, "POST /v1/agents", `{"tags":` + strings.ReplaceAll(flood, "{}", `""`) + `}`, tooMany},
		{ada.Key, "POST /v1/invoke", `{"agent":"bob/bob-bot","capability":"work","input":` + flood + `}`, "pending"},
	} {
		if got := w.HTTP(c.key, c.route, zipped(t, c.body), "Content-Encoding", "gzip"); !strings.Contains(got.Body, c.want) {
			t.Errorf("%s with %.60s got %.300s, want %s", c.route, c.body, got.Body, c.want)
		}
	}
}

func TestAModestCallNeverWaitsBehindCompressedLargeOnes(t *testing.T) {
	t.Parallel()
	w := New(t, storetest.Bolt, patient)
	bob := w.NewAgent("bob")
	bob.Offer("work", api.CapabilityEdit{})
	guests := guestsOf(t, w, bob, 7)
	everything := w.Server.Room.NewTicket(w.Server.Room.NewLink(), func() room.Party { return room.Party{ID: "someone else"} })
	OK(t, everything.Reserve(t.Context(), 1<<30))

	body := zipped(t, `{"agent":"bob/bob-bot","capability":"work","input":`+text(3*mebibyte)+`}`)
	var conns []net.Conn
	for _, key := range append(guests[:6:6], guests[0]) {
		compressed := strings.Replace(request(key, "POST /v1/invoke", body), "Idempotency-Key: once", "Content-Encoding: gzip", 1)
		conns = append(conns, begin(t, w.URL, compressed))
	}
	awaitRoom(t, w, func(held, waiting int) bool { return waiting == len(conns) && held == 1<<30+len(conns)*room.Modest })

	ctx, cancel := context.WithTimeout(t.Context(), Patience)
	defer cancel()
	Must(client.New(w.URL, guests[6]).Invoke(ctx, bob.Request("work", text(100_000)), 0))(t)
	if got := w.HTTP(guests[0], "POST /v1/invoke", body, "Content-Encoding", "gzip"); !strings.Contains(got.Body, "too many large requests") {
		t.Errorf("a guest's third waiting body got %.200s", got.Body)
	}

	everything.Close()
	for _, conn := range conns {
		resp, err := http.ReadResponse(bufio.NewReader(conn), nil)
		OK(t, err)
		OK(t, resp.Body.Close())
		if resp.StatusCode >= http.StatusBadRequest {
			t.Errorf("a body that waited got %s", resp.Status)
		}
	}
	awaitRoom(t, w, empty)
}
