package a2adoor_test

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/server"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
)

func streamParams() string { return "{" + message(`{"text":"go"}`) + "}" }

func taskIn(events string) string {
	_, rest, _ := strings.Cut(events, `"task":{"id":"`)
	return rest[:36]
}

func TestEventsCrossAtOnceAndOutliveTheCaller(t *testing.T) {
	w := newWorld(t)
	file, release := base64.StdEncoding.EncodeToString(bytes.Repeat([]byte("0123456789"), 500_000)), make(chan struct{})
	g := NewGateway(t, Card03Streams, func(c *RPC) {
		c.Stream(saying("working", "first"))
		c.Hold(release)
		c.Stream(`{"kind":"artifact-update","taskId":"t1","artifact":{"artifactId":"f","parts":[{"kind":"file","file":{"bytes":"` + file + `"}}]}}`)
		c.Stream(Task("completed"))
	})
	ada, bob := w.PushPair(g.URL, api.CapabilityEdit{})
	l := dial(w, ada, bob)
	s := l.stream("SendStreamingMessage", streamParams())
	id := taskIn(s.until("first"))
	Equal(t, s.header.Get("X-Accel-Buffering"), "no")
	w.Clock.Advance(9 * time.Second)
	s.until(": waiting")
	s.hangUp()

	second := l.stream("tasks/resubscribe", byID(id))
	Contains(t, second.until(`"kind":"task"`), "first")
	close(release)
	Contains(t, second.until(""), `"bytes":"`+file+`"`, `"final":true`)
	Contains(t, l.call("GetTask", byID(id)).Body, "TASK_STATE_COMPLETED", `"raw":"`+file+`"`)
}

func TestStreamResumesAfterARestart(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		var finished atomic.Bool
		g := NewGateway(t, Card03Streams, func(c *RPC) {
			switch {
			case c.Method == "message/stream":
				c.Stream(chunk("one ", false))
				c.Hold(nil)
			case finished.Load():
				c.Reply(`{"id":"t1","status":{"state":"completed"},"artifacts":[{"artifactId":"a","parts":[{"text":"one "},{"text":"two"}]}]}`)
			default:
				c.Reply(Task("working"))
			}
		})
		ada, bob := w.PushPair(g.URL, api.CapabilityEdit{})
		s := dial(w, ada, bob).stream("SendStreamingMessage", streamParams())
		id := taskIn(s.until("one "))
		w.Restart()
		Contains(t, s.until(""), `"error"`, "subscribe")

		s = dial(w, ada, bob).stream("SubscribeToTask", byID(id))
		Contains(t, s.until(`"task"`), "one ")
		finished.Store(true)
		rest := s.until("")
		Contains(t, rest, `"parts":[{"text":"two"}]},"append":true`, "TASK_STATE_COMPLETED")
		Lacks(t, rest, "one ")
		Equal(t, string(ada.Get(id).Output), `{"text":"one two"}`)
	})
}

func TestGatewayThatCannotStreamIsPolled(t *testing.T) {
	w := newWorld(t)
	var polls atomic.Int32
	g := NewGateway(t, Card03, func(c *RPC) {
		if polls.Add(1) < 4 {
			c.Reply(saying("working", "halfway"))
		} else {
			c.Reply(Completed(`{"n":1}`))
		}
	})
	ada, bob := w.PushPair(g.URL, api.CapabilityEdit{})
	events := dial(w, ada, bob).stream("SendStreamingMessage", streamParams()).until("")
	Equal(t, []int{strings.Count(events, "halfway"), strings.Count(events, `{"n":1}`)}, []int{1, 1})
	Equal(t, *Receive(t, g.Requests).Params.Configuration.Blocking, false)
}

func TestReplyResumesTheSameUpstreamTask(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		g := NewGateway(t, Card03Streams, func(c *RPC) {
			if c.Params.Message.TaskID == "" {
				c.Stream(saying("input-required", "How many?"))
				return
			}
			c.Stream(Task("input-required")) // as it was before the reply
			c.Stream(Completed(string(c.Params.Message.Parts[0].Data)))
		})
		ada, bob := w.PushPair(g.URL, api.CapabilityEdit{})
		asked := dial(w, ada, bob).stream("SendStreamingMessage", streamParams()).until("")
		Contains(t, asked, "TASK_STATE_INPUT_REQUIRED", "How many?")
		w.Restart()

		l, id := dial(w, ada, bob), taskIn(asked)
		watcher, reply := l.stream("SubscribeToTask", byID(id)), "{"+message(`{"data":`+exactNumbers+`}`, `"taskId":"`+id+`"`)+"}"
		watcher.until("How many?")
		Contains(t, l.stream("SendStreamingMessage", reply).until(""), exactNumbers, "TASK_STATE_COMPLETED")
		Contains(t, l.call("SendMessage", reply).Body+watcher.until(""), exactNumbers, `"statusUpdate"`)
		Equal(t, len(g.Requests), 2)
		Receive(t, g.Requests)
		sent := Receive(t, g.Requests).Params.Message
		Equal(t, []string{sent.TaskID, sent.ContextID}, []string{"t1", "c"})
		for length, want := range map[string]int{"": 3, `,"history_length":1`: 1, `,"historyLength":0`: 0} {
			Equal(t, strings.Count(l.call("GetTask", `{"id":"`+id+`"`+length+`}`).Body, `"role"`), want)
		}
	})
}

func TestMessageJoinsATaskThatIsStillRunning(t *testing.T) {
	w := newWorld(t)
	g := NewGateway(t, Card03, func(c *RPC) {
		if c.Params.Message.TaskID == "t1" {
			c.Echo()
		} else {
			c.Reply(Task("working"))
		}
	})
	ada, bob := w.PushPair(g.URL, api.CapabilityEdit{})
	l := dial(w, ada, bob)
	Contains(t, l.send(`{"data":{"also":1}}`, `"taskId":"`+l.start(`{"text":"go"}`)+`"`).Body, "TASK_STATE_COMPLETED", `{"also":1}`)
}

func TestRevokeEndsAStreamAndWithholdsItsEvents(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		ada, bob := w.Friends("ada", "bob")
		grant, l := bob.Allow(ada, "work"), dial(w, ada, bob)
		s, claim := l.stream("SendStreamingMessage", streamParams()), bob.Next(60)
		Must(bob.Report(t.Context(), claim.ID, api.Progress{Artifact: JSON(`"secret"`)}))(t)
		s.until("secret")
		Must(bob.Via(w.SecondNode()).Owner.RevokeGrant(t.Context(), grant.ID, ""))(t)
		Refused(t, Err(bob.Report(t.Context(), claim.ID, api.Progress{Message: "late"})), api.AlreadySettled)
		Contains(t, s.until(""), "TASK_STATE_FAILED", "revoked")
		Lacks(t, l.call("GetTask", byID(claim.ID)).Body+w.HTTP(ada.Key, "GET /v1/invocations/"+claim.ID+"/events", "").Body, "secret")
		Contains(t, l.send(`{"text":"again"}`).Body, "grant_revoked")
	})
}

func TestWebhooksHearOfATaskAcrossARestart(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		early, current := NewGateway(t, "", func(*RPC) {}), NewGateway(t, "", func(*RPC) {})
		ada, bob := w.Friends("ada", "bob")
		bob.Allow(ada, "work")
		l := dial(w, ada, bob)
		hook := fmt.Sprintf(`{"id":"h","url":%q,"authentication":{"scheme":"Bearer","credentials":"sesame"}}`, current.URL)
		id := l.call("SendMessage", `{"configuration":{"returnImmediately":true,"taskPushNotificationConfig":`+hook+`},`+message(`{"data":1}`)+"}").taskID()
		Contains(t, l.call("tasks/pushNotificationConfig/set", fmt.Sprintf(`{"taskId":%q,"pushNotificationConfig":{"url":%q,"token":"tok"}}`, id, early.URL)).Body, `"token":"tok"`)
		w.Restart()

		claim := bob.Next(0)
		Must(bob.Report(t.Context(), id, api.Progress{Artifact: JSON(`"draft"`)}))(t)
		OK(t, bob.Answer(claim, exactNumbers))
		whole := Receive(t, early.Requests)
		Contains(t, whole.Body+whole.Request.Header.Get("X-A2A-Notification-Token"), `"kind":"task"`, `"completed"`, "draft", exactNumbers, "}tok")
		for _, want := range []string{"draft", exactNumbers, "TASK_STATE_COMPLETED"} {
			post := Receive(t, current.Requests)
			Contains(t, post.Body+post.Request.Header.Get("Authorization"), want, "Bearer sesame")
		}

		one, listed := `{"task_id":"`+id+`","id":"h"}`, l.call("ListTaskPushNotificationConfigs", `{"taskId":"`+id+`"}`).Body
		Contains(t, listed, early.URL, current.URL)
		Lacks(t, listed, "sesame")
		for range 2 {
			Equal(t, l.call("DeleteTaskPushNotificationConfig", one).Error.Code, 0)
		}
		Equal(t, l.call("GetTaskPushNotificationConfig", one).Error.Code, -32001)
	})
}

func TestWebhookCannotPointInward(t *testing.T) {
	w := newWorld(t, func(c *server.Config) { c.AllowNets = []netip.Prefix{} })
	mock := NewGateway(t, "", func(*RPC) {})
	ada, bob := w.Friends("ada", "bob")
	bob.Allow(ada, "work")
	refusal := dial(w, ada, bob).call("message/send", `{"configuration":{"pushNotificationConfig":{"url":"`+mock.URL+`"}},`+message(`{"data":1}`)+"}")
	Contains(t, refusal.Body, "-32602", "--allow-net")
	Equal(t, []int{len(mock.Requests), len(bob.Pending())}, []int{0, 0})
}
