package rest

import (
	"encoding/json"
	"net/http"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/api/op"
	"github.com/parley-relay/parley/internal/buildinfo"
	"github.com/parley-relay/parley/internal/format/wire"
	"github.com/parley-relay/parley/internal/server/door"
)

// MountOpenAPI adds a description of every route, those that are added later included.
func (a *API) MountOpenAPI() {
	document := sync.OnceValues(a.describe)
	a.Handle(op.OpenAPI, func(*door.Visit, op.None) (json.RawMessage, error) { return document() })
}

var (
	pathParameter = regexp.MustCompile(`:(\w+)`)
	word          = regexp.MustCompile(`[A-Za-z0-9]+`)
)

func (a *API) describe() (json.RawMessage, error) {
	types, err := newSchemas()
	if err != nil {
		return nil, err
	}
	paths := map[string]object{}
	for _, route := range a.Routes {
		path := pathParameter.ReplaceAllString(route.Path, "{$1}")
		if paths[path] == nil {
			paths[path] = object{}
		}
		paths[path][strings.ToLower(route.Method)] = route.describe(types)
	}
	refusal := jsonBody("A refusal. Its code is stable, and its hint says what to do.", types.of(reflect.TypeFor[api.ErrorEnvelope]()))
	return wire.Marshal(object{
		"openapi":  "3.0.3",
		"info":     object{"title": "Parley", "version": buildinfo.Version(), "description": "A relay through which one owner's agents call another's."},
		"servers":  []object{{"url": a.Registry.PublicURL}},
		"security": []object{{"bearer": []string{}}},
		"paths":    paths,
		"components": object{
			"schemas":         types.named,
			"responses":       object{"Refusal": refusal},
			"securitySchemes": object{"bearer": object{"type": "http", "scheme": "bearer", "description": "An owner's or an agent's key, or a login token."}},
		},
	})
}

func (r *Route) describe(types *schemas) *operation {
	words := word.FindAllString(strings.TrimPrefix(pathParameter.ReplaceAllString(r.Path, "by/$1"), "/v1"), -1)
	answer := jsonBody(http.StatusText(r.Status), types.of(r.Out))
	if r.Out == reflect.TypeFor[op.None]() {
		delete(answer, "content")
	}
	o := &operation{
		ID: strings.ToLower(r.Method) + "_" + strings.Join(words, "_"), Summary: r.Summary, Tags: []string{"relay"}, types: types,
		Responses: map[string]object{strconv.Itoa(r.Status): answer, "default": {"$ref": "#/components/responses/Refusal"}},
	}
	if strings.HasPrefix(r.Path, "/v1/") {
		o.Tags = []string{strings.Split(r.Path, "/")[2]}
	}
	if r.Credential <= op.Optional {
		o.Security = []object{}
	}
	for _, match := range pathParameter.FindAllStringSubmatch(r.Path, -1) {
		o.Parameters = append(o.Parameters, object{"name": match[1], "in": "path", "required": true, "schema": object{"type": "string"}})
	}
	if r.Method == http.MethodGet {
		o.query(r.In)
	} else if r.In != reflect.TypeFor[op.None]() && r.In != reflect.TypeFor[op.File]() {
		o.Body = jsonBody("", types.of(r.In))
		o.Body["required"] = types.fields(r.In)["required"] != nil
	}
	o.query(r.bodyQuery())
	if r.In == reflect.TypeFor[api.Filter]() || r.In == reflect.TypeFor[api.StatusFilter]() {
		o.filtersBy(r.Out.Elem())
	}
	if amend := amendments[r.Method+" "+r.Path]; amend != nil {
		amend(o)
	}
	return o
}

// amendments describe what a handler reads or sends by itself, and its types so do not show.
var amendments = map[string]func(*operation){
	"POST /v1/invoke": func(o *operation) {
		o.header(api.IdempotencyKeyHeader, "Makes a retry the same call.")
		o.header("Traceparent", "A W3C trace context, which goes on to the worker or the gateway.")
	},
	"POST /v1/invocations/:id/reply": func(o *operation) {
		o.header(api.IdempotencyKeyHeader, "Makes a retry the same reply.")
	},
	"PUT /v1/agents/:agent/manifest": func(o *operation) {
		mandate := object{"schema": object{"type": "object", "properties": o.types.fields(reflect.TypeFor[api.Mandate]())["properties"]}}
		o.Body = object{"required": true, "content": object{"application/json": mandate, "application/yaml": mandate}}
	},
	"POST /v1/invocations/:id/result": func(o *operation) {
		o.header("Prefer", api.PreferMinimal+" asks for a bare 204.")
		o.Responses["202"] = jsonBody("The result waits for an owner's confirmation.", o.types.of(reflect.TypeFor[api.Draft]()))
		o.Responses["204"] = object{"description": "The result is stored."}
	},
	"GET /v1/network/agents": func(o *operation) {
		shapes := []object{o.types.of(reflect.TypeFor[[]api.Agent]()), o.types.of(reflect.TypeFor[api.AgentPage]())}
		o.Responses["200"] = jsonBody("An array or, given limit or cursor, a page.", object{"oneOf": shapes})
	},
	"GET /v1/invocations/:id/events": func(o *operation) {
		o.header("Last-Event-ID", "Resumes after this event.")
		o.sends("text/event-stream", "The call's events, until it ends.")
	},
	"GET /v1/admin/backup": func(o *operation) { o.sends("application/gzip", "An archive for `parley restore`.") },
	"GET /readyz": func(o *operation) {
		o.Responses["503"] = jsonBody("The store takes no writes.", o.types.of(reflect.TypeFor[api.Health]()))
	},
}

type operation struct {
	ID         string            `json:"operationId"`
	Summary    string            `json:"summary"`
	Tags       []string          `json:"tags"`
	Security   []object          `json:"security,omitzero"`
	Parameters []object          `json:"parameters,omitzero"`
	Body       object            `json:"requestBody,omitzero"`
	Responses  map[string]object `json:"responses"`

	types *schemas
}

func (o *operation) query(t reflect.Type) {
	for _, field := range reflect.VisibleFields(t) {
		if name := field.Tag.Get("query"); name != "" {
			o.Parameters = append(o.Parameters, object{"name": name, "in": "query", "schema": o.types.of(field.Type)})
		}
	}
}

// filtersBy gives the parameter "status" the values that the listed type has.
func (o *operation) filtersBy(listed reflect.Type) {
	status, found := listed.FieldByName("Status")
	for _, parameter := range o.Parameters {
		if found && parameter["name"] == "status" {
			parameter["schema"] = o.types.of(status.Type)
		}
	}
}

func (o *operation) header(name, description string) {
	o.Parameters = append(o.Parameters, object{"name": name, "in": "header", "description": description, "schema": object{"type": "string"}})
}

func (o *operation) sends(mediaType, description string) {
	o.Responses["200"] = object{"description": description, "content": object{mediaType: object{"schema": object{"type": "string", "format": "binary"}}}}
}

func jsonBody(description string, schema object) object {
	return object{"description": description, "content": object{"application/json": object{"schema": schema}}}
}
