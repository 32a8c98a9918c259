package mcp

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/format/wire"
	"github.com/parley-relay/parley/internal/server/door"
)

// toolResult is a JSON object, which goes out both as text and as structured content.
type toolResult struct {
	json   json.RawMessage
	failed bool
}

// runTool runs a tool. If it only reads, and there is no room for its result, it runs again when there is.
func (v *visit) runTool(name string, arguments []byte) (result toolResult, err error) {
	t, found := findTool(name, agentTools, managingTools, v.declared, unlistedTools)
	_, isOurs := v.tools.(networkBox)
	if !found || !isOurs || !t.Annotations.ReadOnlyHint || len(arguments) > door.SmallBody {
		return v.runOnce(name, arguments)
	}
	err = door.WithRoom(v.Context, func() error {
		made, err := v.runOnce(name, arguments)
		if err == nil {
			err = v.Fit(2 * len(made.json)) // it goes out twice
		}
		if err == nil {
			result = made
		}
		return err
	})
	return result, err
}

// runOnce turns a refusal into a result, since only a result reaches the model.
func (v *visit) runOnce(name string, arguments []byte) (result toolResult, err error) {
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

// refusal is an error as a model needs it.
type refusal struct {
	Error *api.Error `json:"error"`
	Next  string     `json:"next,omitempty"`
}

const askForAccess = "Ask for it with request_access. The other agent's owner decides, so tell your user that it may take a while."

// nextTools says which tool helps, since the domain's hints are worded for the command line.
var nextTools = map[api.Code]string{
	api.NotFriends:      askForAccess,
	api.GrantRequired:   askForAccess,
	api.GrantExpired:    askForAccess,
	api.GrantRevoked:    "Its owner took the access away. Tell your user; request_access can ask again.",
	api.InvalidInput:    "Call again with input that fits the input_schema, which get_agent_profile shows.",
	api.NotFound:        "Check the name or id: search_agents, get_agent_profile and the list_ tools show what there is.",
	api.GrantConstraint: "The grant allows only some inputs: list_grants shows its constraints.",
	api.NotClaimed:      "Take the call with pull_inbox first.",
}

func (v *visit) refused(err error) refusal {
	shown := refusal{Error: v.Refusal(v.Context, err)}
	if _, hasThem := v.tools.(networkBox); hasThem {
		shown.Next = nextTools[shown.Error.Code]
	}
	if shown.Error.RetryAfterSecs > 0 {
		shown.Next = "This will pass. Try again after retry_after_secs."
	}
	return shown
}
