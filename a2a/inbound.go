package a2a

import (
	"bytes"
	"cmp"
	"encoding/json"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/format/wire"
)

// The headers that a request may carry. ChakraMCP's mark it as the hybrid.
const (
	VersionHeader    = "A2A-Version"
	CallerHeader     = "X-ChakraMCP-Caller-Agent"
	CapabilityHeader = "X-ChakraMCP-Capability"
)

// maxID bounds the id of a JSON-RPC request, which is kept while it waits and repeated in each event.
const maxID = 1024

// Inbound is a client's request to an A2A server. Its methods word the answer in the
// request's own dialect, and work even if reading it failed.
type Inbound struct {
	Op      *Operation
	Dialect Dialect
	Binding Binding
	Params

	id json.RawMessage // of JSON-RPC
}

// ReadJSONRPC reads a request of any dialect. The method's name tells which, since many
// clients send no version. Errors are [*Error]s.
func ReadJSONRPC(r *http.Request, body []byte) (*Inbound, error) {
	in := &Inbound{Dialect: V03, Binding: JSONRPC}
	version, badVersion := versionOf(r)
	if version == V10 || badVersion != nil {
		in.Dialect = V10
	}
	var request struct {
		rpcEnvelope
		Params inboundParams `json:"params"`
	}
	badParams := wire.UnmarshalAnyCase(body, &request)
	if badParams != nil { // so read it again, to tell whose fault that is
		var err error
		request.rpcEnvelope, err = readEnvelope(body)
		if err != nil {
			return in, err
		}
	}
	if len(request.ID) > 0 && strings.ContainsRune("{[tf", rune(request.ID[0])) {
		return in, Errorf(CodeInvalidRequest, "id must be a string, a number or null")
	}
	if len(request.ID) > maxID {
		return in, Errorf(CodeInvalidRequest, "id is longer than the limit of %d bytes", maxID)
	}
	in.id = request.ID
	method, _ := request.Method.(string)
	if request.JSONRPC != "2.0" || method == "" {
		return in, Errorf(CodeInvalidRequest, `a request needs "jsonrpc": "2.0" and a method`)
	}
	for _, op := range operations {
		switch method {
		case op.current:
			in.Op, in.Dialect = op, V10
		case op.early:
			in.Op, in.Dialect = op, V03
		}
	}
	chakra := r.Header.Get(CallerHeader) != "" || r.Header.Get(CapabilityHeader) != ""
	switch {
	case badVersion != nil:
		return in, badVersion
	case in.Op == nil:
		return in, Errorf(CodeMethodNotFound, "there is no method %.80q; the agent speaks A2A 0.3 (message/send) and 1.0 (SendMessage)", method)
	case badParams != nil:
		return in, Errorf(CodeInvalidParams, "%.300v", badParams)
	case chakra && version != V10 && method == in.Op.method(Hybrid) && (in.Op == OpSend || in.Op == OpGet):
		in.Dialect = Hybrid
	}
	return in, in.read(request.Params, r.Header)
}

// rpcEnvelope is a JSON-RPC request without its params.
type rpcEnvelope struct {
	JSONRPC any             `json:"jsonrpc"`
	ID      json.RawMessage `json:"id"`
	Method  any             `json:"method"`
}

func readEnvelope(body []byte) (envelope rpcEnvelope, err error) {
	switch err := wire.UnmarshalLooselyWithin(body, &envelope, api.MaxItems); {
	case err == nil:
		return envelope, nil
	case json.Valid(body) && bytes.TrimSpace(body)[0] != '{':
		return envelope, Errorf(CodeInvalidRequest, "a request must be one JSON object; batches are not served")
	default:
		return envelope, Errorf(CodeParse, "the request cannot be read: %.200v", err)
	}
}

// versionOf returns "" if the request names none.
func versionOf(r *http.Request) (Dialect, error) {
	version := strings.TrimSpace(r.Header.Get(VersionHeader))
	if version == "" && r.URL.RawQuery != "" {
		version = r.URL.Query().Get(VersionHeader)
	}
	for _, served := range []Dialect{V10, V03, V02} {
		if strings.HasPrefix(version+".", string(served)+".") {
			return served, nil
		}
	}
	if version != "" {
		return "", Errorf(CodeWrongVersion, "A2A version %.20q is not served; use 1.0 or 0.3", version)
	}
	return "", nil
}

// routes match the paths of HTTP+JSON, and capture the ids of the task and the webhook.
var routes = func() map[*Operation]*regexp.Regexp {
	routes := map[*Operation]*regexp.Regexp{}
	for _, op := range operations {
		routes[op] = regexp.MustCompile("^" + strings.NewReplacer("{id}", "([^/:]+)", "{webhook}", "([^/]+)").Replace(op.path) + "/?$")
	}
	return routes
}()

// escapedVerbs is for clients that escape the colon in a path.
var escapedVerbs = strings.NewReplacer("%3Asend", ":send", "%3Astream", ":stream", "%3Acancel", ":cancel", "%3Asubscribe", ":subscribe")

// ReadHTTPJSON reads a request of 1.0's HTTP+JSON binding. The path is what follows the
// interface's URL, still escaped. Errors are [*Error]s.
func ReadHTTPJSON(r *http.Request, path string, body []byte) (*Inbound, error) {
	in := &Inbound{Dialect: V10, Binding: HTTPJSON}
	if _, err := versionOf(r); err != nil {
		return in, err
	}
	var named []string
	path = escapedVerbs.Replace(path)
	for _, op := range operations {
		// The specification's prose and its proto disagree on the verb that subscribes.
		if r.Method == op.verb || (op == OpSubscribe && r.Method == http.MethodGet) {
			named = routes[op].FindStringSubmatch(path)
			if named != nil {
				in.Op = op
				break
			}
		}
	}
	if in.Op == nil {
		return in, Errorf(CodeMethodNotFound, "there is no operation %.10s %.200s", r.Method, path)
	}
	if r.Method == http.MethodGet {
		body = queryAsJSON(r.URL.Query())
	}
	var params inboundParams
	if len(body) > 0 {
		if err := wire.UnmarshalAnyCase(body, &params); err != nil {
			return in, Errorf(CodeInvalidParams, "the request cannot be used: %.300v", err)
		}
	}
	for i, field := range []*string{&params.TaskID, &params.ConfigID}[:len(named)-1] {
		unescaped, _ := url.PathUnescape(named[i+1]) // it fails with "", and then the id is taken as written
		*field = cmp.Or(unescaped, named[i+1])
	}
	return in, in.read(params, r.Header)
}

// queryAsJSON lets a query be read as a body is.
func queryAsJSON(query url.Values) []byte {
	fields := map[string]any{}
	for name := range query {
		value := query.Get(name)
		fields[name] = value
		switch strings.ToLower(strings.ReplaceAll(name, "_", "")) {
		case "historylength", "pagesize":
			if n, err := strconv.Atoi(value); err == nil {
				fields[name] = n
			}
		case "includeartifacts":
			if yes, err := strconv.ParseBool(value); err == nil {
				fields[name] = yes
			}
		}
	}
	return wire.MustMarshal(fields)
}
