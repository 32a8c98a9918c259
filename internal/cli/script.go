package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/parley-relay/parley/a2a"
	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
	"github.com/parley-relay/parley/internal/cli/kit"
	"github.com/parley-relay/parley/internal/format/wire"
)

const execHelp = `The command gets the call's input on stdin, as JSON. What it writes to stdout is the output:
JSON as it is, and any other text as {"text": ...}. A non-zero exit fails the call, and the
last line of stderr goes to the caller as the reason. Output that is not UTF-8 text fails it too.

Its environment has PARLEY_CAPABILITY, PARLEY_CALLER, PARLEY_INVOCATION_ID, PARLEY_CONTEXT_ID,
PARLEY_DELIVERIES and, if the call has one, PARLEY_COMMITMENT. It has no credential. The command and
what it has started are killed when the call ends or goes to another worker, or this process dies.`

// parleySecret finds a key under any name, such as the variable that PARLEY_API_KEY was set from.
var parleySecret = regexp.MustCompile(`\b(ck|p[a-z])_[0-9a-f]{64}\b`)

// outputDelay is how long a command's stdout may stay open after it has exited.
const outputDelay = time.Second

var (
	errOutputTooLarge   = errors.New("the agent's output is larger than the limit of 16 MiB")
	errOutputNotText    = errors.New("the agent's output is not UTF-8 text; its command should convert it, or encode it as base64")
	errOutputUnfinished = errors.New("the agent's command exited while its output was still being written; it should wait for what it starts")
)

// script returns a handler that runs a shell command. Nothing from the call enters the command line.
func script(command string) client.Handler {
	return func(ctx context.Context, call api.Invocation) (json.RawMessage, error) {
		ctx, stop := context.WithCancelCause(ctx)
		defer stop(nil)
		stdout := &cappedBuffer{overflow: func() { stop(errOutputTooLarge) }}
		var stderr lastLine
		cmd := shell(ctx, command)
		cmd.Stdin = bytes.NewReader(append(slices.Clip(call.Input), '\n'))
		cmd.Stdout, cmd.Stderr = stdout, &stderr
		cmd.Env, cmd.WaitDelay = scriptEnvironment(call), outputDelay
		err := runInGroup(cmd)
		leftOpen := errors.Is(err, exec.ErrWaitDelay) // by a process that the command left behind
		switch {
		case ctx.Err() != nil:
			return nil, context.Cause(ctx)
		case leftOpen && time.Since(stdout.lastWrite) < outputDelay/2:
			return nil, errOutputUnfinished
		case err != nil && !leftOpen:
			return nil, errors.New(strings.TrimSuffix(fmt.Sprintf("%v: %s", err, stderr.String()), ": "))
		}
		text, err := outputText(stdout.data)
		if err != nil {
			return nil, err
		}
		return a2a.TextAsOutput(strings.TrimRight(text, "\r\n")), nil
	}
}

// outputText returns what a command wrote, if that is text beyond doubt: UTF-8, or UTF-16
// with a byte order mark, as PowerShell writes.
func outputText(stdout []byte) (string, error) {
	text := wire.FileText(stdout)
	if !utf8.Valid(text) {
		return "", errOutputNotText
	}
	// Most bytes that happen to begin like UTF-16 also decode, but to nothing like a line of text.
	if !utf8.Valid(stdout) && (!bytes.ContainsFunc(text, isASCII) || bytes.ContainsRune(text, 0)) {
		return "", errOutputNotText
	}
	// With no mark, UTF-16 can pass for UTF-8 in which every other byte is zero.
	if zeros := bytes.Count(text, []byte{0}); zeros > 1 && zeros*3 > len(text) {
		return "", errOutputNotText
	}
	return string(text), nil
}

func isASCII(r rune) bool { return r < utf8.RuneSelf }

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
		"PARLEY_CONTEXT_ID="+kit.Printable(call.ContextID),
		"PARLEY_DELIVERIES="+strconv.Itoa(call.Deliveries),
		"TRACEPARENT="+call.Traceparent)
}

type cappedBuffer struct {
	data      []byte
	lastWrite time.Time
	overflow  func()
}

func (b *cappedBuffer) Write(p []byte) (int, error) {
	if len(b.data)+len(p) > api.MaxPayload+len("\r\n") {
		b.overflow()
		return 0, errOutputTooLarge
	}
	b.data = append(b.data, p...)
	b.lastWrite = time.Now()
	return len(p), nil
}

// lastLine passes a script's stderr on to ours, and remembers its end.
type lastLine struct{ tail []byte }

func (l *lastLine) Write(p []byte) (int, error) {
	for line := range strings.Lines(string(p)) {
		kit.Say("%s", strings.TrimRight(line, "\r\n")) // it may be echoing the caller's input
	}
	l.tail = append(l.tail, p...)
	l.tail = l.tail[max(0, len(l.tail)-1000):]
	return len(p), nil
}

func (l *lastLine) String() string {
	text := strings.TrimSpace(string(l.tail))
	return text[strings.LastIndexByte(text, '\n')+1:]
}
