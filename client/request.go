package client

import (
	"fmt"
	"net/http"
	"net/url"
	"reflect"
	"strings"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/wire"
)

// request is one request to the REST API. Each {} in its path takes one of args.
type request struct {
	method, path string
	args         []string
	query        any // a struct with query tags
	body         any // sent as JSON, unless it is bytes
	headers      api.Headers
	socketRoute  bool
}

func get(path string, query any, args ...string) request {
	return request{method: http.MethodGet, path: path, args: args, query: query}
}

func send(method, path string, body any, args ...string) request {
	return request{method: method, path: path, args: args, body: body}
}

func post(path string, body any, args ...string) request {
	return send(http.MethodPost, path, body, args...)
}

// onSocket marks a request to a route that sockets carry.
func (r request) onSocket() request {
	r.socketRoute = true
	return r
}

// encode returns the path, with its query, and the body.
func (r request) encode() (path string, body []byte, err error) {
	path = r.path
	for _, arg := range r.args {
		if arg == "" {
			return "", nil, api.Errorf(api.InvalidRequest, "an id or a name is empty")
		}
		path = strings.Replace(path, "{}", url.PathEscape(arg), 1)
	}
	if r.query != nil {
		path += encodeQuery(reflect.ValueOf(r.query))
	}
	body, verbatim := r.body.([]byte)
	if r.body != nil && !verbatim {
		if body, err = wire.MarshalExactly(r.body); err != nil {
			return "", nil, api.Errorf(api.InvalidRequest, "the request is not valid JSON: %v", err)
		}
	}
	return path, body, nil
}

func encodeQuery(query reflect.Value) string {
	values := url.Values{}
	if addQuery(values, query); len(values) == 0 {
		return ""
	}
	return "?" + values.Encode()
}

func addQuery(values url.Values, query reflect.Value) {
	for field, value := range query.Fields() {
		if field.Anonymous {
			addQuery(values, value)
		} else if name := field.Tag.Get("query"); name != "" && !value.IsZero() {
			values.Set(name, fmt.Sprint(value))
		}
	}
}
