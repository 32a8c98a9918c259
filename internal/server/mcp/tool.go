package mcp

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/wire"
)

var errNoSuchTool = errors.New("no such tool")

// effect is what a tool may do. Hosts go by it when they decide whether to ask their user first.
type effect int

const (
	reads effect = iota
	adds
	destroys
)

// tool is one of the relay's own tools.
type tool struct {
	*sdk.Tool
	run func(v *visit, arguments []byte) (any, error)
}

// newTool makes a tool whose arguments are the fields of In. A field is required unless its
// json tag lets it be omitted. The tags help and enum describe it; one with no help is taken, but not listed.
func newTool[In, Out any](name string, does effect, description string, run func(*visit, In) (Out, error)) tool {
	params := parametersOf(reflect.TypeFor[In]())
	return tool{
		Tool: &sdk.Tool{
			Name: name, Description: description, InputSchema: params.schema(),
			Annotations: &sdk.ToolAnnotations{ReadOnlyHint: does == reads, IdempotentHint: does == reads, DestructiveHint: new(does == destroys)},
		},
		run: func(v *visit, arguments []byte) (any, error) {
			var in In
			if err := params.decode(arguments, &in); err != nil {
				return nil, api.Errorf(api.InvalidRequest, "the arguments of %s cannot be used: %.300v", name, err).WithHint("it takes %s", params)
			}
			return run(v, in)
		},
	}
}

type parameter struct {
	name     string
	required bool
	field    reflect.StructField
}

type parameters []parameter

func parametersOf(t reflect.Type) (params parameters) {
	for _, field := range reflect.VisibleFields(t) {
		if name, options, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && name != "-" {
			params = append(params, parameter{name, options == "", field})
		}
	}
	return params
}

func (p parameter) listed() bool { return p.field.Tag.Get("help") != "" }

func (params parameters) String() string {
	var names []string
	for _, p := range params {
		if p.listed() {
			names = append(names, p.name)
		}
	}
	if names == nil {
		return "no arguments"
	}
	return strings.Join(names, ", ")
}

// schema gives each argument one plain type: hosts differ on unions, and some send an
// argument that has no type as a string. A payload is thus listed as an object, but may be any JSON.
func (params parameters) schema() json.RawMessage {
	properties, required := map[string]any{}, []string{}
	for _, p := range params {
		if !p.listed() {
			continue
		}
		property := map[string]any{"description": p.field.Tag.Get("help"), "type": jsonType(p.field.Type)}
		if choices := p.field.Tag.Get("enum"); choices != "" {
			property["enum"] = strings.Split(choices, ",")
		}
		if property["type"] == "array" {
			property["items"] = map[string]any{"type": jsonType(p.field.Type.Elem())}
		}
		if properties[p.name] = property; p.required {
			required = append(required, p.name)
		}
	}
	return wire.MustMarshal(map[string]any{"type": "object", "properties": properties, "required": required})
}

func jsonType(t reflect.Type) string {
	switch kind := t.Kind(); {
	case t == reflect.TypeFor[json.RawMessage](), kind == reflect.Struct && t != reflect.TypeFor[time.Time]():
		return "object"
	case kind == reflect.Pointer:
		return jsonType(t.Elem())
	case kind == reflect.Slice:
		return "array"
	case kind == reflect.Int:
		return "integer"
	case kind == reflect.Bool:
		return "boolean"
	}
	return "string"
}

// decode refuses a name that it does not know. A model that misspells a grant's limit must be told.
func (params parameters) decode(arguments []byte, into any) error {
	if wire.IsNull(arguments) {
		arguments = []byte("{}")
	}
	var given map[string]present
	if err := wire.UnmarshalEnvelope(arguments, &given); err != nil {
		return err
	}
	for name := range given {
		if !slices.ContainsFunc(params, func(p parameter) bool { return p.name == name }) {
			return fmt.Errorf("there is no argument %.60q", name)
		}
	}
	for _, p := range params {
		if p.required && !bool(given[p.name]) {
			return fmt.Errorf("%s is missing", p.name)
		}
	}
	return wire.UnmarshalEnvelope(arguments, into)
}

// present notes whether a value is more than null or "", without copying it.
type present bool

func (p *present) UnmarshalJSON(value []byte) error {
	*p = present(!wire.IsNull(value) && string(value) != `""`)
	return nil
}

func describe(tools ...[]tool) (described []*sdk.Tool) {
	for _, t := range slices.Concat(tools...) {
		described = append(described, t.Tool)
	}
	return described
}

func findTool(name string, lists ...[]tool) (tool, bool) {
	for _, tools := range lists {
		if i := slices.IndexFunc(tools, func(t tool) bool { return t.Name == name }); i >= 0 {
			return tools[i], true
		}
	}
	return tool{}, false
}

// toolResult is a JSON object, which goes out both as text and as structured content.
type toolResult struct {
	json   json.RawMessage
	failed bool
}

// runTool turns a refusal into a result, since only a result reaches the model.
func (v *visit) runTool(name string, arguments []byte) (result toolResult, err error) {
	value, err := v.tools.call(name, arguments)
	if errors.Is(err, errNoSuchTool) {
		return result, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: fmt.Sprintf("unknown tool %.80q; tools/list shows those that you can call", name)}
	}
	if err != nil {
		value, result.failed = v.refused(err), true
	} else if call, ok := value.(callState); ok {
		result.failed = call.failed
	}
	result.json, err = wire.Marshal(value)
	return result, err
}

func (v *visit) callTool(call *sdk.CallToolRequest) (sdk.Result, error) {
	result, err := v.runTool(call.Params.Name, call.Params.Arguments)
	if err != nil {
		return nil, err
	}
	shown := new(sdk.CallToolResult)
	if call.ProtocolVersion() >= perRequestVersion { // the SDK has no other way to set this field
		err = json.Unmarshal([]byte(`{"resultType":"complete"}`), shown)
	}
	shown.Content, shown.StructuredContent, shown.IsError = []sdk.Content{&sdk.TextContent{Text: string(result.json)}}, result.json, result.failed
	return shown, err
}
