package a2a

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/parley-relay/parley/internal/format/wire"
)

// request is an operation and its arguments, in no dialect.
type request struct {
	op      *Operation
	message *Message
	taskID  string
	atOnce  bool // ask for the task at once, without its result
}

type wireParams struct {
	Tenant        string             `json:"tenant,omitempty"`
	ID            string             `json:"id,omitempty"`
	Message       *wireMessage       `json:"message,omitzero"`
	Configuration *wireConfiguration `json:"configuration,omitzero"`
}

type wireConfiguration struct {
	Blocking          *bool `json:"blocking,omitzero"` // before 1.0, where it has no default
	ReturnImmediately bool  `json:"returnImmediately,omitzero"`
}

// encode returns the request as HTTP.
func (r request) encode(to Interface) (verb, address string, body []byte) {
	params := wireParams{ID: r.taskID}
	if to.Dialect == V10 {
		params.Tenant = to.Tenant
	}
	if r.message != nil {
		params.Message = new(r.message.encode(to.Dialect))
		if r.op == OpSend && to.Dialect.tagged() {
			params.Configuration = &wireConfiguration{Blocking: new(!r.atOnce)}
		} else if r.atOnce && to.Dialect == V10 {
			params.Configuration = &wireConfiguration{ReturnImmediately: true}
		}
	}
	if to.Binding == JSONRPC {
		return http.MethodPost, to.Endpoint, wire.MustMarshal(struct {
			JSONRPC string     `json:"jsonrpc"`
			ID      int        `json:"id"`
			Method  string     `json:"method"`
			Params  wireParams `json:"params"`
		}{"2.0", 1, r.op.method(to.Dialect), params})
	}
	address = strings.TrimSuffix(to.Endpoint, "/")
	if to.Tenant != "" {
		address += "/" + url.PathEscape(to.Tenant)
	}
	address += strings.Replace(r.op.path, "{id}", url.PathEscape(r.taskID), 1)
	if r.op.verb == http.MethodPost {
		body = wire.MustMarshal(params)
	}
	return r.op.verb, address, body
}
