package a2a

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"
)

// Each key is a stream of results, one a line.
var outputs = map[string]string{
	`{"kind":"message","role":"agent","parts":[{"kind":"text","text":"a"},{"kind":"text","text":"b"}]}`:                           `{"text":"a\nb"}`,
	`{"message":{"role":"ROLE_AGENT","parts":[{"data":1.10},{"text":"ignored"},{"data":{"n":9007199254740993}}]}}`:                `[1.10,{"n":9007199254740993}]`,
	`{"task":{"id":"t","status":{"state":"TASK_STATE_COMPLETED","message":{"parts":[{"text":" [1, 2] "}]}}}}`:                     `[1,2]`,
	`{"id":"t","status":{"state":"completed","message":{"parts":[{"text":"twice"}]}},"artifacts":[{"parts":[{"text":"twice"}]}]}`: `{"text":"twice"}`,
	`{"id":"t","status":{"state":"completed","message":"` + "```json\\n{}\\n```" + `"}}`:                                          `{}`,
	`{"id":"t","status":{"state":"completed"},"artifacts":[{"parts":[{"url":"https://a.test/f","mediaType":"image/png"}]}]}`:      `{"text":"","files":[{"media_type":"image/png","url":"https://a.test/f"}]}`,
	`{"artifactUpdate":{"artifact":{"artifactId":"a","parts":[{"text":"draft"}]}}}
	 {"artifactUpdate":{"artifact":{"artifactId":"a","parts":[{"text":"{\"a\""}]}}}
	 {"artifactUpdate":{"append":true,"artifact":{"artifactId":"a","parts":[{"text":":1}"}]}}}
	 {"statusUpdate":{"taskId":"t","status":{"state":"TASK_STATE_COMPLETED"}}}`: `{"a":1}`,
}

func hear(task *Task, result string) error {
	event, _, err := decodeReply(HTTPJSON, []byte(result))
	if err == nil {
		_, err = task.apply(event)
	}
	return err
}

func TestNullMetadataErasesNoCommitment(t *testing.T) {
	var task Task
	err := errors.Join(
		hear(&task, `{"id":"t","status":{"state":"working"},"metadata":{"parley":{"commitment":{"tier":"T2"}}}}`),
		hear(&task, `{"taskId":"t","status":{"state":"completed"},"metadata":null}`))
	if result := task.Result(); err != nil || result.Commitment == nil {
		t.Errorf("got %+v, %v", result, err)
	}
}

func TestOutputIsReadByShape(t *testing.T) {
	for stream, want := range outputs {
		var task Task
		for result := range strings.Lines(stream) {
			if err := hear(&task, result); err != nil {
				t.Fatalf("%s: %v", result, err)
			}
		}
		if got := string(task.Output()); got != want || task.State != Completed {
			t.Errorf("%s: %s with %s, want %s", stream, task.State, got, want)
		}
	}
}

func TestInputThatIsNoObjectTravelsAsTextBefore10(t *testing.T) {
	message := Message{ID: "m", Parts: []Part{{Data: json.RawMessage(`[1.10]`)}}}
	for dialect, want := range map[Dialect]string{V03: `[{"kind":"text","text":"[1.10]"}]`, V10: `[{"data":[1.10]}]`} {
		if _, _, body := (request{op: OpSend, message: &message}).encode(Interface{Binding: JSONRPC, Dialect: dialect}); !strings.Contains(string(body), want) {
			t.Errorf("%s: sent %s", dialect, body)
		}
	}
}

func FuzzTask(f *testing.F) {
	for stream := range outputs {
		f.Add(stream)
	}
	f.Fuzz(func(t *testing.T, stream string) {
		var task Task
		for result := range strings.Lines(stream) {
			if hear(&task, result) == nil && !json.Valid(task.Output()) {
				t.Errorf("the output %s is not JSON, with the reason %q", task.Output(), task.Reason())
			}
		}
	})
}

func TestAMisspeltCommitmentFailsTheCall(t *testing.T) {
	var task Task
	err := hear(&task, `{"id":"t","status":{"state":"completed"},"metadata":{"parley":{"comitment":{"tier":"T4"}}}}`)
	if result := task.Result(); err != nil || !strings.Contains(result.Error, "did you mean commitment?") {
		t.Errorf("got %+v, %v", result, err)
	}
}
