package a2a

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/parley-relay/parley/api"
)

// The JSON-RPC error codes.
const (
	CodeRefused        = -32000 // for what A2A has no code, such as a missing grant
	CodeTaskNotFound   = -32001
	CodeNotCancelable  = -32002
	CodeUnsupported    = -32004
	CodeContentType    = -32005
	CodeWrongVersion   = -32009
	CodeInvalidRequest = -32600
	CodeMethodNotFound = -32601
	CodeInvalidParams  = -32602
	CodeInternal       = -32603
	CodeParse          = -32700
)

// errorKinds gives each code its reason, and its status in HTTP+JSON.
var errorKinds = map[int]struct {
	reason string
	status int
	rpc    string // google.rpc.Code
}{
	CodeTaskNotFound:   {"TASK_NOT_FOUND", http.StatusNotFound, "NOT_FOUND"},
	CodeNotCancelable:  {"TASK_NOT_CANCELABLE", http.StatusBadRequest, "FAILED_PRECONDITION"},
	CodeUnsupported:    {"UNSUPPORTED_OPERATION", http.StatusBadRequest, "FAILED_PRECONDITION"},
	CodeContentType:    {"CONTENT_TYPE_NOT_SUPPORTED", http.StatusBadRequest, "INVALID_ARGUMENT"},
	CodeWrongVersion:   {"VERSION_NOT_SUPPORTED", http.StatusBadRequest, "FAILED_PRECONDITION"},
	CodeInvalidRequest: {"INVALID_REQUEST", http.StatusBadRequest, "INVALID_ARGUMENT"},
	CodeMethodNotFound: {"METHOD_NOT_FOUND", http.StatusNotFound, "NOT_FOUND"},
	CodeInvalidParams:  {"INVALID_PARAMS", http.StatusBadRequest, "INVALID_ARGUMENT"},
	CodeInternal:       {"INTERNAL_ERROR", http.StatusInternalServerError, "INTERNAL"},
	CodeParse:          {"PARSE_ERROR", http.StatusBadRequest, "INVALID_ARGUMENT"},
}

var rpcStatuses = map[int]string{
	http.StatusUnauthorized:          "UNAUTHENTICATED",
	http.StatusForbidden:             "PERMISSION_DENIED",
	http.StatusNotFound:              "NOT_FOUND",
	http.StatusRequestEntityTooLarge: "INVALID_ARGUMENT",
	http.StatusTooManyRequests:       "RESOURCE_EXHAUSTED",
	http.StatusServiceUnavailable:    "UNAVAILABLE",
}

// Error is a refusal in the protocol's terms.
type Error struct {
	Code    int
	Message string
	Status  int        // HTTP, where it is the same for every binding
	Refusal *api.Error // the relay's own account, if it has one
}

// Errorf returns a refusal with a formatted message.
func Errorf(code int, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string { return e.Message }

// Recode gives a refusal of the relay with one code a code of the protocol. Other errors pass.
func Recode(err error, from api.Code, to int) error {
	if refusal, ok := errors.AsType[*api.Error](err); ok && refusal.Code == from {
		return &Error{Code: to, Message: refusal.Error(), Refusal: refusal}
	}
	return err
}

// ErrorOf translates a refusal of the relay. The protocol leaves authority and limits to
// HTTP, so those keep a status of their own.
func ErrorOf(refusal *api.Error) *Error {
	e := &Error{Code: CodeRefused, Message: refusal.Error(), Status: refusal.Code.HTTPStatus(), Refusal: refusal}
	switch {
	case e.Status == http.StatusBadRequest, refusal.Code == api.IdempotencyConflict:
		e.Code, e.Status = CodeInvalidParams, 0
	case e.Status == http.StatusConflict:
		e.Status = http.StatusForbidden
	case e.Status == http.StatusRequestEntityTooLarge:
		e.Code = CodeInvalidRequest
	case e.Status >= http.StatusInternalServerError:
		e.Code = CodeInternal
	}
	return e
}

// errorDomain marks a reason as one of the protocol's own.
const errorDomain = "a2a-protocol.org"

type errorInfo struct {
	Type     string            `json:"@type"`
	Reason   string            `json:"reason"`
	Domain   string            `json:"domain"`
	Metadata map[string]string `json:"metadata,omitempty"`
}

func (e *Error) facts() map[string]string {
	if e.Refusal == nil {
		return nil
	}
	facts := map[string]string{"code": string(e.Refusal.Code)}
	if id := e.Refusal.InvocationID; id != "" {
		facts["invocation_id"] = id
	}
	return facts
}

func (e *Error) details() []errorInfo {
	info := errorInfo{"type.googleapis.com/google.rpc.ErrorInfo", errorKinds[e.Code].reason, errorDomain, e.facts()}
	switch {
	case e.Code != CodeRefused:
	case e.Status == http.StatusUnauthorized:
		info.Reason = "UNAUTHENTICATED"
	case e.Status == http.StatusForbidden:
		info.Reason = "UNAUTHORIZED"
	default:
		info.Reason, info.Domain = strings.ToUpper(info.Metadata["code"]), "parley"
	}
	return []errorInfo{info}
}
