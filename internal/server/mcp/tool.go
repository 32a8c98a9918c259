package mcp

import (
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"slices"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/api/op"
	"github.com/parley-relay/parley/internal/format/wire"
	"github.com/parley-relay/parley/internal/server/rest"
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
	return toolTaking(reflect.TypeFor[In](), name, does, description, func(v *visit, in any) (any, error) { return run(v, *in.(*In)) })
}

// toolTaking gives run a pointer to the arguments, as a struct of the given type.
func toolTaking(in reflect.Type, name string, does effect, description string, run func(*visit, any) (any, error)) tool {
	params := parametersOf(in)
	return tool{
		Tool: &sdk.Tool{
			Name: name, Description: description, InputSchema: params.schema(),
			Annotations: &sdk.ToolAnnotations{ReadOnlyHint: does == reads, IdempotentHint: does == reads, DestructiveHint: new(does == destroys)},
		},
		run: func(v *visit, arguments []byte) (any, error) {
			decoded := reflect.New(in).Interface()
			if err := params.decode(arguments, decoded); err != nil {
				return nil, api.Errorf(api.InvalidRequest, "the arguments of %s cannot be used: %.300v", name, err).WithHint("it takes %s", params)
			}
			return run(v, decoded)
		},
	}
}

// declaredTool makes the tool that an operation declares.
func declaredTool(route *rest.Route) tool {
	declared, does := route.Tool, destroys
	if route.Method == http.MethodGet {
		does = reads
	}
	id := reflect.StructField{Name: "PathID", Type: reflect.TypeFor[string](), Tag: reflect.StructTag(fmt.Sprintf("json:%q help:%q", declared.ID, declared.IDHelp))}
	in := reflect.StructOf(slices.AppendSeq([]reflect.StructField{id}, route.In.Fields()))
	return toolTaking(in, declared.Name, does, declared.Description, func(v *visit, arguments any) (any, error) {
		out, err := route.Call(v.Visit, reflect.ValueOf(arguments).Elem().Field(0).String(), wire.MustMarshal(arguments))
		if _, none := out.(op.None); none {
			out = deleted{true}
		}
		return out, err
	})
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
