package proofcli

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/parley-relay/parley/a2a"
	"github.com/parley-relay/parley/internal/cli/kit"
	"github.com/parley-relay/parley/internal/proof/audit"
)

// JWKSFlag adds --jwks, which names the relay's public keys.
func JWKSFlag(cmd *cobra.Command, source *string) {
	cmd.Flags().StringVar(source, "jwks", "", "the relay's public keys, as a file or a URL; by default, those of the relay in use")
}

// RelayKeys never follows the relay that a document names, which a forger would choose.
func RelayKeys(ctx context.Context, a *kit.App, source string) (audit.Keys, error) {
	if source == "" {
		c, err := a.Client()
		if err != nil {
			return nil, err
		}
		source = c.URL() + a2a.JWKSPath
	}
	var jwks []byte
	var err error
	if strings.HasPrefix(source, "https://") || strings.HasPrefix(source, "http://") {
		jwks, err = fetchJWKS(ctx, source)
	} else {
		jwks, err = kit.TextArgument("--jwks", "@"+source)
	}
	if err != nil {
		return nil, err
	}
	keys, err := audit.ParseKeys(jwks)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", source, err)
	}
	return keys, nil
}

func fetchJWKS(ctx context.Context, address string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, kit.BadArgument("--jwks: %w", err)
	}
	if strings.Trim(req.URL.Path, "/") == "" {
		req.URL.Path = a2a.JWKSPath
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return nil, fmt.Errorf("fetch the relay's keys: %w; to check offline, give a saved copy with --jwks FILE", err)
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s answered HTTP %d; a relay's keys are at %s", req.URL, resp.StatusCode, a2a.JWKSPath)
	}
	return io.ReadAll(io.LimitReader(resp.Body, a2a.MaxCard))
}
