package a2adoor_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/parley-relay/parley/api"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
)

func TestPartsBecomeTheInput(t *testing.T) {
	w := newWorld(t)
	ada, bob := w.Friends("ada", "bob")
	bob.Offer("strict", api.CapabilityEdit{InputSchema: JSON(`{"type":"object","anyOf":[{"required":["n"]},{"required":["text"]}]}`)})
	bob.Allow(ada, "strict")
	l := dial(w, ada, bob)
	for parts, want := range map[string]string{
		`{"data":` + exactNumbers + `}`:            exactNumbers,
		`{"text":"{\"n\": 1.10}"}`:                 `{"n":1.10}`,
		`{"text":"{\"m\":1}"}`:                     `{"text":"{\"m\":1}"}`,
		`{"text":"unchecked"},{"data":{"n":true}}`: `{"n":true}`,
	} {
		l.start(parts)
		claim := bob.Next(0)
		Equal(t, []any{string(claim.Input), len(claim.Message.Parts)}, []any{want, 0})
	}
	Equal(t, l.send(`{"data":{"m":1}}`).Error.Code, -32602)

	bob.Allow(ada, "chat")
	Contains(t, l.send(`{"text":"hi"}`).Body, "-32602", "chat, strict", "metadata.parley.capability")
	id := l.start(`{"text":"42"}`, `"metadata":{"parley":{"capability":"chat"}}`)
	claim := bob.Next(0)
	Equal(t, string(claim.Input), `{"text":"42"}`)
	OK(t, bob.Answer(claim, `{"text":"yes"}`))
	Contains(t, l.call("tasks/get", byID(id)).Body, `"parts":[{"kind":"text","text":"yes"}]`, `"role":"user","parts":[{"kind":"text","text":"42"}]`)

	line{w, ada.Owner.Key, "/agents/" + bob.Ref() + "/capabilities/chat/a2a/jsonrpc"}.start(`{"text":"from an owner"}`)
	Equal(t, bob.Next(0).GranteeAgent, ada.Ref())
}

func TestUncheckedPartsPassUnchangedAndNothingElseDoes(t *testing.T) {
	w := newWorld(t)
	const parts = `{"text":"look"},{"data":` + exactNumbers + `},{"raw":"AAEC","filename":"a.bin","mediaType":"image/png"}`
	g := NewGateway(t, Card10, func(c *RPC) {
		c.Reply(`{"message":{"messageId":"r","role":"ROLE_AGENT","parts":[` + parts + `]}}`)
	})
	ada, bob := w.PushPair(g.URL, api.CapabilityEdit{})
	got := dial(w, ada, bob).call("SendMessage", `{"message":{"message_id":"mine","role":"ROLE_USER","agentId":"root","parts":[`+parts+`],
		"metadata":{"mood":"calm","agentId":"root","parley":{"caller":"eve/eve-bot"}}}}`, "Cookie", "s=marker", "X-Caller", "eve")
	Contains(t, got.Body, `"result":{"message":{"messageId":"r"`, parts)

	sent := Receive(t, g.Requests)
	Contains(t, sent.Body, parts, `"messageId":"mine-`, `"mood":"calm"`, `"caller":"ada/ada-bot"`)
	Lacks(t, sent.Body+fmt.Sprint(sent.Request.Header), "root", "eve/", "X-Caller", "marker", ada.Key)
	Equal(t, sent.Claims("Authorization")["sub"], any(ada.ID))
}

func TestRetriedSendMakesOneTask(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		g := NewGateway(t, Card03, (*RPC).Echo)
		ada, bob := w.PushPair(g.URL, api.CapabilityEdit{})
		params, ids := "{"+message(`{"data":`+exactNumbers+`}`)+"}", make(chan string, 20)
		var sends sync.WaitGroup
		for range cap(ids) {
			sends.Go(func() { ids <- dial(w, ada, bob).call("SendMessage", params).taskID() })
		}
		sends.Wait()
		w.Restart()
		again := dial(w, ada, bob).call("SendMessage", params)
		Contains(t, again.Body, `"artifactId":"a"`, exactNumbers)
		for range cap(ids) {
			Equal(t, <-ids, again.taskID())
		}
		Equal(t, []int{len(g.Requests), ada.Get(again.taskID()).Events}, []int{1, 0})
		Contains(t, dial(w, ada, bob).call("SendMessage", strings.Replace(params, "1.10", "2", 1)).Body, "-32602", "idempotency_conflict")
	})
}

func TestPartnersNeverMeetOnOneGateway(t *testing.T) {
	w := newWorld(t)
	g := NewGateway(t, Card03, func(c *RPC) { c.Reply(Task("input-required")) })
	ada, bob := w.PushPair(g.URL, api.CapabilityEdit{})
	eve := w.NewAgent("eve")
	eve.Befriend(bob)
	Must(bob.Owner.CreateGrant(t.Context(), api.GrantRequest{Granter: bob.ID, Grantee: eve.ID, Capability: "work", UpstreamAuth: &api.UpstreamAuth{Bearer: "eves-own"}}))(t)

	params := "{" + message(`{"text":"hi"}`, `"contextId":"c1"`) + "}"
	adas, eves := dial(w, ada, bob).call("SendMessage", params), dial(w, eve, bob).call("SendMessage", params)
	w.Restart()
	dial(w, ada, bob).send(`{"text":"more"}`, `"contextId":"c1"`)
	first, second, third := Receive(t, g.Requests), Receive(t, g.Requests), Receive(t, g.Requests)
	a, b := first.Params.Message, second.Params.Message
	Equal(t, []bool{a.ContextID == b.ContextID, a.MessageID == b.MessageID, a.ContextID == third.Params.Message.ContextID}, []bool{false, false, true})
	Equal(t, []string{adas.Result.Task.ContextID, second.Request.Header.Get("Authorization")}, []string{"c1", "Bearer eves-own"})
	Lacks(t, fmt.Sprint(third.Request.Header), "eves-own")

	for _, stranger := range []line{dial(w, eve, bob), dial(w, bob, bob)} {
		for _, method := range []string{"GetTask", "CancelTask", "SubscribeToTask", "ListTaskPushNotificationConfigs"} {
			Equal(t, stranger.call(method, byID(adas.taskID())).Error.Code, -32001)
		}
		Equal(t, stranger.send(`{"text":"x"}`, `"taskId":"`+adas.taskID()+`"`).Error.Code, -32001)
	}
	list := dial(w, eve, bob).call("ListTasks", `{"context_id":"c1"}`).Body
	Contains(t, list, eves.taskID(), `"totalSize":1`, `"nextPageToken":""`)
	Lacks(t, list, adas.taskID())
}

func TestTasksAreListedByTheirLatestChange(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		ada, bob := w.Friends("ada", "bob")
		bob.Allow(ada, "work")
		l := dial(w, ada, bob)
		oldest, middle, newest := l.start(`{"data":1}`), l.start(`{"data":2}`), l.start(`{"data":3}`)
		OK(t, bob.Answer(bob.Next(0), `{"done":true}`))
		get := func(query string) string {
			return w.HTTP(ada.Key, "GET /agents/"+bob.Ref()+"/a2a/rest/tasks?"+query, "").Body
		}

		first := get("page_size=2")
		Contains(t, first, `"tasks":[{"id":"`+oldest, newest, `"totalSize":3`)
		Lacks(t, first, middle, "artifacts")
		_, token, _ := strings.Cut(first, `"nextPageToken":"`)
		Contains(t, get("pageToken="+strings.Split(token, `"`)[0]), `"tasks":[{"id":"`+middle, `"nextPageToken":""`)
		Contains(t, get("status=TASK_STATE_COMPLETED&includeArtifacts=true"), `"done":true`, `"totalSize":1`)
		for _, bad := range []string{"pageSize=0", "pageSize=x", "pageToken=x", "status=x", "historyLength=-1", "statusTimestampAfter=x"} {
			Contains(t, get(bad), `"code":400`, "INVALID_ARGUMENT")
		}
	})
}

func TestHybridClientSendsAndPolls(t *testing.T) {
	w := newWorld(t)
	ada, bob := w.Friends("ada", "bob")
	grant, l := bob.Allow(ada, "work"), line{w, ada.Owner.Key, dial(w, ada, bob).path}
	bob.Allow(ada, "other")
	sent := l.call("SendMessage", `{"message":{"parts":[{"data":{"q":1}}]}}`, "X-ChakraMCP-Caller-Agent", ada.ID, "X-ChakraMCP-Capability", grant.CapabilityID)
	Contains(t, sent.Body, `"state":"submitted"`)
	OK(t, bob.Answer(bob.Next(0), `[1.10]`))
	Contains(t, l.call("tasks/get", byID(sent.Result.ID), "X-ChakraMCP-Caller-Agent", ada.ID).Body, `"state":"completed"`, `"parts":[{"data":[1.10]}]`)
}

func TestRefusalsUseTheProtocolsCodes(t *testing.T) {
	w := newWorld(t)
	g := NewGateway(t, Card03, func(c *RPC) {
		if c.Params.Message.Parts[0].Kind == "file" {
			c.Fail(200, -32005, "no files")
		} else {
			c.Reply(saying("rejected", "too busy"))
		}
	})
	ada, bob := w.PushPair(g.URL, api.CapabilityEdit{Visibility: api.Network})
	l := dial(w, ada, bob)
	ended := l.send(`{"text":"hi"}`)
	Contains(t, ended.Body, "TASK_STATE_REJECTED", "too busy", "upstream_failed")
	Contains(t, l.call("CancelTask", byID(ended.taskID())).Body, "-32002", `"reason":"TASK_NOT_CANCELABLE"`, "a2a-protocol.org")
	Equal(t, l.call("SubscribeToTask", byID(ended.taskID())).Error.Code, -32004)
	Equal(t, l.send(`{"text":"more"}`, `"taskId":"`+ended.taskID()+`"`).Error.Code, -32004)
	Equal(t, l.send(`{"text":"more"}`, `"taskId":"`+ended.taskID()+`"`, `"contextId":"other"`).Error.Code, -32602)
	Equal(t, l.send(`{"raw":"AA=="}`).Error.Code, -32005)
	Equal(t, l.call("GetTask", byID("x"), "A2A-Version", "9.0").Error.Code, -32009)
	Contains(t, w.HTTP(ada.Key, "GET /agents/bob/gateway/a2a/rest/tasks/x", "").Body, `"code":404`, "TASK_NOT_FOUND")

	anonymous := line{w, "", l.path}.send(`{"text":"hi"}`)
	Equal(t, []any{anonymous.Status, anonymous.Header.Get("WWW-Authenticate")}, []any{401, "Bearer"})
	stranger := dial(w, w.NewAgent("eve"), bob).send(`{"text":"hi"}`)
	Equal(t, stranger.Status, 403)
	Contains(t, stranger.Body, `"id":7`, "not_friends", "invocation_id")
}

func TestBlockingSendThatOutlastsItsWaitReturnsTheTask(t *testing.T) {
	w := newWorld(t)
	release := make(chan struct{})
	g := NewGateway(t, Card03, func(c *RPC) { c.Hold(release); c.Echo() })
	ada, bob := w.PushPair(g.URL, api.CapabilityEdit{})
	sent := line{w, ada.Key, dial(w, ada, bob).path + "?wait=1"}.send(`{"data":{}}`)
	Contains(t, sent.Body, "TASK_STATE_WORKING")
	close(release)
	Equal(t, []any{ada.Await(sent.taskID()).Status, len(g.Requests)}, []any{api.Succeeded, 1})
}

func TestHopsTravelInMetadata(t *testing.T) {
	w := newWorld(t)
	ada, bob := w.Friends("ada", "bob")
	bob.Allow(ada, "work")
	ada.Allow(bob, "work")
	from, to, metadata := ada, bob, `"metadata":{}`
	for hops := range api.MaxHops {
		dial(w, from, to).start(`{"text":"go"}`, metadata)
		claim := to.Next(0)
		Equal(t, claim.Hops, hops)
		metadata = `"metadata":{"parley":{"invocation_id":"` + claim.ID + `"}}`
		if hops%2 == 0 { // as from another relay
			metadata = fmt.Sprintf(`"metadata":{"parley":{"invocation_id":"elsewhere","hops":%d}}`, hops)
		}
		from, to = to, from
	}
	Contains(t, dial(w, from, to).send(`{"text":"go"}`, metadata).Body, "too_many_hops", "invocation_id")
}
