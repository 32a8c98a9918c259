package client

import (
	"fmt"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strings"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/api/op"
	"github.com/parley-relay/parley/internal/format/wire"
)

func encodeQuery(query reflect.Value) string {
	values := url.Values{}
	addQuery(values, query)
	if len(values) == 0 {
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

// request is one request to the REST API.
type request struct {
	op.Spec
	ids     []string // for the parameters of the path
	query   any      // a struct with query tags
	body    any      // sent as JSON, unless it is a file
	headers api.Headers
}

func newRequest(spec op.Spec, in any, ids ...string) request {
	r := request{Spec: spec, ids: ids}
	if spec.Method == http.MethodGet {
		r.query = in
	} else if _, none := in.(op.None); !none {
		r.body = in
	}
	return r
}

// encode returns the path, with its query, and the body.
func (r request) encode() (path string, body []byte, err error) {
	if len(r.ids) != strings.Count(r.Path, ":") || slices.Contains(r.ids, "") {
		return "", nil, api.Errorf(api.InvalidRequest, "an id or a name is empty")
	}
	rest := r.Path
	for _, id := range r.ids {
		before, parameter, _ := strings.Cut(rest, ":")
		path += before + url.PathEscape(id)
		rest = strings.TrimLeft(parameter, "abcdefghijklmnopqrstuvwxyz")
	}
	path += rest
	if r.query != nil {
		path += encodeQuery(reflect.ValueOf(r.query))
	}
	body, verbatim := r.body.(op.File)
	if r.body != nil && !verbatim {
		body, err = wire.MarshalExactly(r.body)
		if err != nil {
			return "", nil, api.Errorf(api.InvalidRequest, "the request is not valid JSON: %v", err)
		}
	}
	return path, body, nil
}
