package cli

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/spf13/cobra"

	"github.com/parley-relay/parley/api"
)

// Commands that wait for an outcome tell by their exit code which it was. All others fail with 1.
const (
	exitFailure  = 1
	exitTimeout  = 2
	exitNo       = 3 // a final no, or something that has to come first
	exitDenied   = 4
	exitRelay    = 5
	exitArgument = 6
)

const exitCodesHelp = `Exit codes: 0 success; 2 the wait ran out; 3 a final no, or a missing friendship or grant;
4 not signed in, or not allowed; 5 any other failure of the relay or the network;
6 a bad argument, or an unknown or ambiguous name.`

type exitError struct {
	code int
	error
}

func (e exitError) Unwrap() error { return e.error }

func exitf(code int, format string, args ...any) error {
	return exitError{code, fmt.Errorf(format, args...)}
}

func badArgument(format string, args ...any) error { return exitf(exitArgument, format, args...) }

// misuse points the user to a command's help. It returns nil for nil.
func misuse(cmd *cobra.Command, err error) error {
	if err == nil {
		return nil
	}
	return badArgument("%w; see `%s --help`", err, cmd.CommandPath())
}

// hasExitCodes is the annotation of a command whose exit code tells its outcome.
const hasExitCodes = "exit codes"

// withExitCodes marks a command as one that waits for an outcome.
func withExitCodes(cmd *cobra.Command) *cobra.Command {
	cmd.Annotations = map[string]string{hasExitCodes: "yes"}
	if cmd.Long == "" {
		cmd.Long = cmd.Short + "."
	}
	cmd.Long += "\n\n" + exitCodesHelp
	return cmd
}

func exitCode(cmd *cobra.Command, err error) int {
	wait, _ := cmd.Flags().GetBool("wait")
	follow, _ := cmd.Flags().GetBool("follow")
	// invoke and message, which also hold other commands, wait only when they are asked to.
	if cmd.Annotations[hasExitCodes] == "" || (cmd.HasSubCommands() && !wait && !follow) {
		return exitFailure
	}
	if exit, ok := errors.AsType[exitError](err); ok {
		return exit.code
	}
	switch code := api.CodeOf(err); code.HTTPStatus() {
	case http.StatusUnauthorized, http.StatusForbidden:
		return exitDenied
	case http.StatusBadRequest, http.StatusNotFound:
		return exitArgument
	default:
		if code == api.GrantRevoked || code == api.GrantExpired {
			return exitNo
		}
		return exitRelay
	}
}
