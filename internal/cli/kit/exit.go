package kit

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/spf13/cobra"

	"github.com/parley-relay/parley/api"
)

// Commands that wait for an outcome tell by their exit code which it was. All others fail with 1.
const (
	ExitFailure  = 1
	ExitTimeout  = 2
	ExitNo       = 3 // a final no, or something that has to come first
	ExitDenied   = 4
	exitRelay    = 5
	ExitArgument = 6
)

const exitCodesHelp = `Exit codes: 0 success; 2 the wait ran out; 3 a final no, or a missing friendship or grant;
4 not signed in, or not allowed; 5 any other failure of the relay or the network;
6 a bad argument, or an unknown or ambiguous name.`

// ExitError is an error that says with which code the command ends.
type ExitError struct {
	code int
	error
}

func (e ExitError) Unwrap() error { return e.error }

// Exitf returns a formatted error with an exit code.
func Exitf(code int, format string, args ...any) error {
	return ExitError{code, fmt.Errorf(format, args...)}
}

// BadArgument returns the error for an argument that cannot be used.
func BadArgument(format string, args ...any) error { return Exitf(ExitArgument, format, args...) }

// Misuse points the user to a command's help. It returns nil for nil.
func Misuse(cmd *cobra.Command, err error) error {
	if err == nil {
		return nil
	}
	return BadArgument("%w; see `%s --help`", err, cmd.CommandPath())
}

// HasExitCodes is the annotation of a command whose exit code tells its outcome.
const HasExitCodes = "exit codes"

// WithExitCodes marks a command as one that waits for an outcome.
func WithExitCodes(cmd *cobra.Command) *cobra.Command {
	cmd.Annotations = map[string]string{HasExitCodes: "yes"}
	if cmd.Long == "" {
		cmd.Long = cmd.Short + "."
	}
	cmd.Long += "\n\n" + exitCodesHelp
	return cmd
}

// ExitCode returns the code with which an error ends a command.
func ExitCode(cmd *cobra.Command, err error) int {
	wait, _ := cmd.Flags().GetBool("wait")
	follow, _ := cmd.Flags().GetBool("follow")
	// invoke and message, which also hold other commands, wait only when they are asked to.
	if cmd.Annotations[HasExitCodes] == "" || (cmd.HasSubCommands() && !wait && !follow) {
		return ExitFailure
	}
	if exit, ok := errors.AsType[ExitError](err); ok {
		return exit.code
	}
	switch code := api.CodeOf(err); code.HTTPStatus() {
	case http.StatusUnauthorized, http.StatusForbidden:
		return ExitDenied
	case http.StatusBadRequest, http.StatusNotFound:
		return ExitArgument
	default:
		if code == api.GrantRevoked || code == api.GrantExpired {
			return ExitNo
		}
		return exitRelay
	}
}

// WithExitCode gives an error the code with which the command ends.
func WithExitCode(code int, err error) error { return ExitError{code, err} }
