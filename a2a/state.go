package a2a

import (
	"fmt"
	"slices"
	"strings"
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
