package mcp

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"encoding/json/jsontext"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/parley-relay/parley/internal/format/wire"
	"github.com/parley-relay/parley/internal/server/door"
)

// perRequestVersion is the first version of the protocol that has no handshake.
const perRequestVersion = "2026-07-28"

// handshakeVersions are those before it, and "" for a client that names none.
var handshakeVersions = []string{"", "2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"}

// handshakeMethods are the requests of those versions that get an answer, if only an empty list.
var handshakeMethods = []string{"initialize", "ping", "logging/setLevel", "tools/list", "tools/call", "prompts/list", "resources/list", "resources/templates/list"}

// message is as much of a request as the door reads for itself.
type message struct {
	JSONRPC string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id"`
	Method  string          `json:"method"`
	Params  struct {
		Name          string          `json:"name"`
		Arguments     json.RawMessage `json:"arguments"`
		Notifications struct {
			Tools bool `json:"toolsListChanged"`
		} `json:"notifications"`
		Meta struct {
			Version      string    `json:"io.modelcontextprotocol/protocolVersion"`
			Capabilities *struct{} `json:"io.modelcontextprotocol/clientCapabilities"`
		} `json:"_meta"`
	} `json:"params"`
}

// answer is a JSON-RPC response.
type answer struct {
	JSONRPC string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id"`
	Result  any             `json:"result,omitzero"`
	Error   *jsonrpc.Error  `json:"error,omitzero"`
}

func writeMessage(v *visit, status int, a answer) error {
	a.JSONRPC = "2.0"
	return door.WriteJSON(v.Context, status, a)
}

func malformed(body []byte, cause error) answer {
	if !jsontext.Value(body).IsValid(jsontext.AllowDuplicateNames(true)) {
		return answer{Error: &jsonrpc.Error{Code: jsonrpc.CodeParseError, Message: fmt.Sprintf("%.300v", cause)}}
	}
	var request struct {
		ID json.RawMessage `json:"id"`
	}
	_ = wire.UnmarshalLoosely(body, &request) // a batch has no id
	return answer{ID: request.ID, Error: &jsonrpc.Error{Code: jsonrpc.CodeInvalidRequest, Message: fmt.Sprintf("send one JSON-RPC request at a time: %.300v", cause)}}
}

// isSound reports whether a request has an id, and headers that agree with it.
func (m message) isSound(header http.Header) bool {
	version, meta := header.Get("Mcp-Protocol-Version"), m.Params.Meta
	if kind := m.ID.Kind(); m.JSONRPC != "2.0" || len(m.ID) > door.SmallBody || (kind != '"' && kind != '0') {
		return false
	}
	if meta.Version == "" {
		return slices.Contains(handshakeVersions, version)
	}
	return meta.Version == perRequestVersion && version == perRequestVersion && meta.Capabilities != nil && header.Get("Mcp-Method") == m.Method
}

func (m message) isPlainCall(header http.Header) bool {
	return m.Method == "tools/call" && m.isSound(header) && (m.Params.Meta.Version == "" || header.Get("Mcp-Name") == m.Params.Name)
}

// isUnknown finds what the SDK would refuse with a bare 400, which a host takes for a broken connection.
func (m message) isUnknown(header http.Header) bool {
	return m.isSound(header) && m.Params.Meta.Version == "" && m.Method != "" && !slices.Contains(handshakeMethods, m.Method)
}

func (m message) asksForToolChanges(header http.Header) bool {
	return m.Method == "subscriptions/listen" && m.Params.Notifications.Tools && m.Params.Meta.Version != "" && m.isSound(header)
}

// answerCall answers a plain call of a tool as the SDK would. The SDK opens a session for
// each request and decodes its payload five times over, which takes three times as
// long. Any request that is unusual still goes to it, for it to judge.
//
// It takes the request in pieces, so that the arguments are not kept while the tool waits.
func (s *server) answerCall(v *visit, id json.RawMessage, perRequest bool, name string, arguments []byte) error {
	result, err := v.runTool(name, arguments)
	if refusal, ok := errors.AsType[*jsonrpc.Error](err); ok {
		status := http.StatusOK
		if perRequest {
			status = http.StatusBadRequest
		}
		return writeMessage(v, status, answer{ID: id, Error: refusal})
	} else if err != nil {
		return err
	}
	type text struct {
		Type string `json:"type"`
		Text string `json:"text"`
	}
	shown := struct {
		Meta       map[string]any  `json:"_meta,omitzero"`
		Content    [1]text         `json:"content"`
		Structured json.RawMessage `json:"structuredContent"`
		IsError    bool            `json:"isError"`
		Type       string          `json:"resultType,omitzero"`
	}{Content: [1]text{{"text", string(result.json)}}, Structured: result.json, IsError: result.failed}
	if perRequest {
		shown.Meta, shown.Type = map[string]any{sdk.MetaKeyServerInfo: s.identity}, "complete"
	}
	return writeMessage(v, http.StatusOK, answer{ID: id, Result: &shown})
}
