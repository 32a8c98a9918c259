package mcp

import (
	"errors"
	"reflect"
	"slices"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/parley-relay/parley/api"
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
