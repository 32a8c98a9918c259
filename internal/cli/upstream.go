package cli

import (
	"net/http"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/net/http/httpguts"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/cli/kit"
)

// upstreamFlags give a gateway, or a local A2A server, the fixed secret that it wants.
type upstreamFlags struct {
	cmd           *cobra.Command
	token, header string
}

func (f *upstreamFlags) add(cmd *cobra.Command) {
	f.cmd = cmd
	cmd.Flags().StringVar(&f.token, "upstream-token", "", "a fixed secret that the A2A server wants, or @file")
	cmd.Flags().StringVar(&f.header, "upstream-header", "", "send --upstream-token in this header, not as a bearer token")
}

// erases reports whether the flags are just --upstream-token "".
func (f *upstreamFlags) erases() bool {
	return f.cmd.Flags().Changed("upstream-token") && f.token+f.header == ""
}

// auth returns the secret for the relay to keep, or nil if none was given.
func (f *upstreamFlags) auth() (*api.UpstreamAuth, error) {
	text, err := kit.TextArgument("--upstream-token", f.token)
	value := strings.TrimSpace(string(text))
	switch {
	case err != nil || (f.token+f.header == "" && !f.erases()):
		return nil, err
	case value == "" || !httpguts.ValidHeaderFieldValue(value):
		return nil, kit.BadArgument("--upstream-token must be one line, and not empty")
	case f.header == "":
		return &api.UpstreamAuth{Bearer: value}, nil
	case !httpguts.ValidHeaderFieldName(f.header):
		return nil, kit.BadArgument("--upstream-header must be the name of a header, such as X-API-Key")
	}
	return &api.UpstreamAuth{Header: f.header, Value: value}, nil
}

// secret returns the same as a header, for this process to send.
func (f *upstreamFlags) secret() (http.Header, error) {
	if f.erases() {
		return nil, nil
	}
	switch auth, err := f.auth(); {
	case auth == nil:
		return nil, err
	case auth.Bearer != "":
		return http.Header{"Authorization": {"Bearer " + auth.Bearer}}, nil
	default:
		return http.Header{http.CanonicalHeaderKey(auth.Header): {auth.Value}}, nil
	}
}
