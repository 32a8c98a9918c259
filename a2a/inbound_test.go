package a2a

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"testing"
)

func sending(message string) string {
	return `{"jsonrpc":"2.0","id":"x","method":"message/send","params":{"message":` + message + `}}`
}

// Each request, and the code that it is refused with.
var requests = map[string]int{
	sending(`{"messageId":"m","role":"user","parts":[{"kind":"file","file":{"uri":"https://a.test"}}],"metadata":{"parley":{"hops":2}}}`): 0,
	`{"jsonrpc":"2.0","id":1.10,"method":"CreateTaskPushNotificationConfig","params":{"task_id":"t","url":"u"}}`:                          0,
	`{"jsonrpc":"2.0","method":"GetExtendedAgentCard"}`:                                                                                   0,

	`{"jsonrpc":"2.0"`:                     CodeParse,
	``:                                     CodeParse,
	"{\"method\":\"caf\xe9\"}":             CodeParse,
	`[]`:                                   CodeInvalidRequest,
	`{"jsonrpc":"1.0","method":"GetTask"}`: CodeInvalidRequest,
	`{"jsonrpc":"2.0","method":7}`:         CodeInvalidRequest,
	`{"jsonrpc":"2.0","method":"GetTask","id":{}}`: CodeInvalidRequest,

	`{"jsonrpc":"2.0","method":"tasks/send","params":7}`:                              CodeMethodNotFound,
	`{"jsonrpc":"2.0","method":"GetTask","params":"t"}`:                               CodeInvalidParams,
	`{"jsonrpc":"2.0","method":"GetTask","params":{}}`:                                CodeInvalidParams,
	sending(`{"messageId":"m","role":"user","parts":[]}`):                             CodeInvalidParams,
	sending(`{"messageId":"m","role":"user","parts":[{}]}`):                           CodeInvalidParams,
	sending(`{"messageId":"m","parts":[{"text":""}]}`):                                CodeInvalidParams,
	sending(`{"role":"user","parts":[{"text":""}]}`):                                  CodeInvalidParams,
	sending(`{"messageId":"m","role":"user","parts":[{"data":{"a":1,"a":2}}]}`):       CodeInvalidParams,
	sending(`{"messageId":"m","message_id":"n","role":"user","parts":[{"text":""}]}`): CodeInvalidParams,
}

func codeOf(err error) int {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Code
	}
	return 0
}

func TestBadRequestsGetJSONRPCsOwnCodes(t *testing.T) {
	for body, want := range requests {
		if _, err := ReadJSONRPC(&http.Request{URL: new(url.URL)}, []byte(body)); codeOf(err) != want {
			t.Errorf("%s: got %d (%v), want %d", body, codeOf(err), err, want)
		}
	}
}

func FuzzInbound(f *testing.F) {
	for body := range requests {
		f.Add(http.MethodPost, "/message:send", body)
	}
	f.Add(http.MethodGet, "/tasks/t/pushNotificationConfigs/%zz", "pageSize=1&history_length=x")
	f.Fuzz(func(t *testing.T, verb, path, body string) {
		r := &http.Request{Method: verb, URL: &url.URL{RawQuery: body}}
		for _, read := range []func() (*Inbound, error){
			func() (*Inbound, error) { return ReadJSONRPC(r, []byte(body)) },
			func() (*Inbound, error) { return ReadHTTPJSON(r, path, []byte(body)) },
		} {
			in, err := read()
			var answer []byte
			if e, refused := errors.AsType[*Error](err); refused {
				_, answer = in.Refuse(e)
			} else {
				answer = in.Answer(in.Sent(&Task{State: Completed, Artifacts: []Artifact{{Parts: in.Message.Parts}}}))
			}
			if !json.Valid(answer) || strings.Contains(string(answer), "\n") {
				t.Errorf("the answer is not one line of JSON: %s", answer)
			}
		}
	})
}
