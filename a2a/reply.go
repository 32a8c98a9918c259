package a2a

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/format/wire"
)

// maxReplyItems bounds the parts and artifacts in one reply.
// It is above a request's limit, since a task that was streamed has a part for each chunk.
const maxReplyItems = api.MaxEvents

// wireError is an error of either binding. In HTTP+JSON its code only repeats the status.
type wireError struct {
	Code    int             `json:"code"`
	Message string          `json:"message"`
	Details json.RawMessage `json:"details"`
}

// protocolCode returns the error's JSON-RPC code, which HTTP+JSON gives as a reason.
func (e *wireError) protocolCode() int {
	var details []errorInfo
	_ = wire.UnmarshalWithin(e.Details, &details, api.MaxItems) // they are optional, and of any shape
	for _, detail := range details {
		for code, kind := range errorKinds {
			if detail.Domain == errorDomain && detail.Reason == kind.reason {
				return code
			}
		}
	}
	return e.Code
}

// decodeReply reads a reply, or one event of a stream, in a single pass.
func decodeReply(binding Binding, data []byte) (*wireEvent, *wireError, error) {
	if binding == HTTPJSON {
		var reply struct {
			wireEvent
			Error *wireError `json:"error"`
		}
		err := wire.UnmarshalWithin(data, &reply, maxReplyItems)
		return &reply.wireEvent, reply.Error, err
	}
	var reply struct {
		Result *wireEvent `json:"result"`
		Error  *wireError `json:"error"`
	}
	err := wire.UnmarshalWithin(data, &reply, maxReplyItems)
	return reply.Result, reply.Error, err
}

// resultOf returns the result in a reply, or the Failure that the reply amounts to.
func resultOf(resp *http.Response, binding Binding, data []byte) (*wireEvent, error) {
	result, refusal, malformed := decodeReply(binding, data)
	switch {
	case malformed == nil && refusal != nil:
		return nil, refusedWith(resp, refusal)
	case resp.StatusCode >= http.StatusMultipleChoices:
		return nil, refusedWith(resp, nil)
	case malformed != nil:
		return nil, invalidReply(malformed)
	case result == nil:
		return nil, invalidReply(errors.New("it has no result"))
	}
	return result, nil
}

// refusedWith tells a call's fate from the status of its reply, and from the error in that, if any.
func refusedWith(resp *http.Response, refusal *wireError) *Failure {
	status, retryAfter := resp.StatusCode, resp.Header.Get("Retry-After")
	failure := &Failure{Fate: Answered, Status: status, Reason: fmt.Sprintf("the gateway answered HTTP %d", status)}
	switch {
	case status == http.StatusTooManyRequests || (status == http.StatusServiceUnavailable && retryAfter != ""):
		failure.Fate, failure.RetryAfter = Deferred, parseRetryAfter(retryAfter)
	case status >= http.StatusBadGateway && (refusal == nil || refusal.protocolCode() >= 0):
		failure.Fate = Unknown // from a proxy, which may write JSON too, but cannot know what the agent did
	case refusal != nil:
		failure.Code = refusal.protocolCode()
		failure.Reason = fmt.Sprintf("the gateway answered error %d: %.500s", failure.Code, refusal.Message)
	case status >= http.StatusInternalServerError:
		failure.Fate = Crashed
	case status < http.StatusBadRequest:
		failure.Reason += ", and redirects are not followed"
	}
	return failure
}

func parseRetryAfter(value string) time.Duration {
	if at, err := http.ParseTime(value); err == nil {
		return time.Until(at)
	}
	seconds, _ := strconv.ParseInt(value, 10, 32)
	return time.Duration(seconds) * time.Second
}
