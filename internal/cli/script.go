package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/parley-relay/parley/a2a"
	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
	"github.com/parley-relay/parley/internal/wire"
)

const execHelp = `The command gets the call's input on stdin, as JSON. What it writes to stdout is the output:
JSON as it is, and any other text as {"text": ...}. A non-zero exit fails the call, and the
last line of stderr goes to the caller as the reason.

Its environment has PARLEY_CAPABILITY, PARLEY_CALLER, PARLEY_INVOCATION_ID, PARLEY_CONTEXT_ID,
PARLEY_DELIVERIES and, if the call has one, PARLEY_COMMITMENT. It has no credential. If the call is
cancelled or revoked, the command is killed.`

// parleySecret finds a key under any name, such as the variable that PARLEY_API_KEY was set from.
var parleySecret = regexp.MustCompile(`\b(ck|p[a-z])_[0-9a-f]{64}\b`)

var errOutputTooLarge = errors.New("the agent's output is larger than the limit of 16 MiB")

// script returns a handler that runs a shell command. Nothing from the call enters the command line.
func script(command string) client.Handler {
	return func(ctx context.Context, call api.Invocation) (json.RawMessage, error) {
		ctx, stop := context.WithCancelCause(ctx)
		defer stop(nil)
		stdout := &cappedBuffer{overflow: func() { stop(errOutputTooLarge) }}
		var stderr lastLine
		cmd := shell(ctx, command)
		cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(append(slices.Clip(call.Input), '\n')), stdout, &stderr
		cmd.Env, cmd.WaitDelay = scriptEnvironment(call), time.Second
		err := cmd.Run()
		switch {
		case ctx.Err() != nil:
			return nil, context.Cause(ctx)
		case cmd.ProcessState == nil || !cmd.ProcessState.Success():
			return nil, errors.New(strings.TrimSuffix(fmt.Sprintf("%v: %s", err, stderr.String()), ": "))
		}
		return a2a.TextAsOutput(strings.TrimRight(string(wire.FileText(stdout.data)), "\r\n")), nil
	}
}

func scriptEnvironment(call api.Invocation) []string {
	env := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(strings.ToUpper(variable), "=") // Windows ignores the case of names
		return (strings.HasPrefix(name, "PARLEY_") && name != "PARLEY_URL") || name == "CHAKRAMCP_API_KEY" || parleySecret.MatchString(variable)
	})
	if call.Commitment != nil {
		env = append(env, "PARLEY_COMMITMENT="+string(wire.MustMarshal(call.Commitment)))
	}
	return append(env,
		"PARLEY_CONFIG="+os.DevNull, // or a nested parley would find the saved login
		"PARLEY_CAPABILITY="+call.CapabilityName,
		"PARLEY_CALLER="+call.GranteeAgent,
		"PARLEY_INVOCATION_ID="+call.ID,
		"PARLEY_CONTEXT_ID="+printable(call.ContextID),
		"PARLEY_DELIVERIES="+strconv.Itoa(call.Deliveries),
		"TRACEPARENT="+call.Traceparent)
}

type cappedBuffer struct {
	data     []byte
	overflow func()
}

func (b *cappedBuffer) Write(p []byte) (int, error) {
	if len(b.data)+len(p) > api.MaxPayload+len("\r\n") {
		b.overflow()
		return 0, errOutputTooLarge
	}
	b.data = append(b.data, p...)
	return len(p), nil
}

// lastLine passes a script's stderr on to ours, and remembers its end.
type lastLine struct{ tail []byte }

func (l *lastLine) Write(p []byte) (int, error) {
	for line := range strings.Lines(string(p)) {
		say("%s", strings.TrimRight(line, "\r\n")) // it may be echoing the caller's input
	}
	l.tail = append(l.tail, p...)
	l.tail = l.tail[max(0, len(l.tail)-1000):]
	return len(p), nil
}

func (l *lastLine) String() string {
	text := strings.TrimSpace(string(l.tail))
	return text[strings.LastIndexByte(text, '\n')+1:]
}
