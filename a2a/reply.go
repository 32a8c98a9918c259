package a2a

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/parley-relay/parley/internal/wire"
)

// unwrap returns the result in a reply, or the Failure that the reply amounts to.
func unwrap(resp *http.Response, binding Binding, data []byte) ([]byte, error) {
	var reply struct {
		Result json.RawMessage `json:"result"`
		Error  *struct {
			Code    int    `json:"code"`
			Message string `json:"message"`
		} `json:"error"`
	}
	malformed := wire.UnmarshalEnvelope(data, &reply)
	status, retryAfter := resp.StatusCode, resp.Header.Get("Retry-After")
	failure := &Failure{Fate: Answered, Status: status, Reason: fmt.Sprintf("the gateway answered HTTP %d", status)}
	switch {
	case status == http.StatusTooManyRequests || (status == http.StatusServiceUnavailable && retryAfter != ""):
		failure.Fate, failure.RetryAfter = Deferred, parseRetryAfter(retryAfter)
	case malformed == nil && reply.Error != nil:
		failure.Code = reply.Error.Code
		failure.Reason = fmt.Sprintf("the gateway answered error %d: %.500s", reply.Error.Code, reply.Error.Message)
	case status >= http.StatusBadGateway: // from a proxy, which cannot know what the agent did
		failure.Fate = Unknown
	case status >= http.StatusInternalServerError:
		failure.Fate = Crashed
	case status >= http.StatusBadRequest:
	case status >= http.StatusMultipleChoices:
		failure.Reason += ", and redirects are not followed"
	case malformed != nil:
		return nil, invalidReply(malformed)
	case binding == HTTPJSON:
		return data, nil
	case wire.IsNull(reply.Result):
		failure.Reason = "the gateway's reply is not valid A2A: it has no result"
	default:
		return reply.Result, nil
	}
	return nil, failure
}

func parseRetryAfter(value string) time.Duration {
	if at, err := http.ParseTime(value); err == nil {
		return time.Until(at)
	}
	seconds, _ := strconv.ParseInt(value, 10, 32)
	return time.Duration(seconds) * time.Second
}
