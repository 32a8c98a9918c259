package a2a

import (
	"fmt"
	"slices"
	"strings"
)

// Dialect is a version of the protocol, as a peer really speaks it.
type Dialect string

// The dialects. V02 and V03 are the same on the wire. Hybrid is ChakraMCP's: it claims
// 0.3, has snake_case cards, and mixes 1.0's SendMessage with 0.3's states.
const (
	V02    Dialect = "0.2"
	V03    Dialect = "0.3"
	V10    Dialect = "1.0"
	Hybrid Dialect = "hybrid"
)

// tagged reports whether the dialect marks each object with a "kind".
func (d Dialect) tagged() bool { return d == V02 || d == V03 }

// Binding is the way that requests travel.
type Binding string

// The bindings that Parley speaks.
const (
	JSONRPC  Binding = "JSONRPC"
	HTTPJSON Binding = "HTTP+JSON"
)

// State is the state of a task, in 0.3's spelling.
type State string

// The states of a task.
const (
	Submitted     State = "submitted"
	Working       State = "working"
	InputRequired State = "input-required"
	AuthRequired  State = "auth-required"
	Completed     State = "completed"
	Failed        State = "failed"
	Rejected      State = "rejected"
	Canceled      State = "canceled"
)

var states = []State{Submitted, Working, InputRequired, AuthRequired, Completed, Failed, Rejected, Canceled}

// Running reports whether the agent is still at work. The zero State is.
func (s State) Running() bool { return s == "" || s == Submitted || s == Working }

// Asking reports whether the agent has stopped until the caller sends another message.
func (s State) Asking() bool { return s == InputRequired || s == AuthRequired }

// Final reports whether the task has ended.
func (s State) Final() bool { return !s.Running() && !s.Asking() }

func (s State) encode(d Dialect) string {
	if d == V10 {
		return "TASK_STATE_" + strings.ToUpper(strings.ReplaceAll(string(s), "-", "_"))
	}
	return string(s)
}

var stateSpellings = strings.NewReplacer("task_state_", "", "_", "-", "cancelled", "canceled")

func parseState(name string) (State, error) {
	state := State(stateSpellings.Replace(strings.ToLower(name)))
	if !slices.Contains(states, state) {
		return "", fmt.Errorf("the task has the unknown state %.40q", name)
	}
	return state, nil
}
