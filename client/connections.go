package client

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/api/op"
	"github.com/parley-relay/parley/internal/format/wire"
)

// Connections lists the applications and machines that are signed in as the user or their agents.
func (c *Client) Connections(ctx context.Context, page api.Page) (api.List[api.Connection], error) {
	return c.Do(ctx, op.ListConnections, page)
}

// RevokeConnection signs an application or a machine out.
func (c *Client) RevokeConnection(ctx context.Context, id string) error {
	return onlyError(c.Do(ctx, op.RevokeConnection, op.None{}, id))
}

// ApprovePairing pairs the device that shows a code.
func (c *Client) ApprovePairing(ctx context.Context, decision api.PairingDecision) (api.Paired, error) {
	return c.Do(ctx, op.ApprovePairing, decision)
}

// DenyPairing turns away the device that shows a code.
func (c *Client) DenyPairing(ctx context.Context, userCode string) error {
	return onlyError(c.Do(ctx, op.DenyPairing, api.PairingDecision{UserCode: userCode}))
}

// Pair asks for a code to show to an owner. It needs no credential. Go on with [Client.AwaitPairing].
func (c *Client) Pair(ctx context.Context, req api.PairingRequest) (api.Pairing, error) {
	return callOAuth[api.Pairing](ctx, c, "/oauth/device_authorization", req)
}

// AwaitPairing polls until an owner has answered or the code has expired. It outlasts a restart of the relay.
func (c *Client) AwaitPairing(ctx context.Context, pairing api.Pairing) (api.Token, error) {
	end := time.Now().Add(time.Duration(pairing.ExpiresIn) * time.Second)
	for interval := time.Duration(max(pairing.Interval, 1)) * time.Second; ; {
		token, err := c.Token(ctx, api.TokenRequest{GrantType: api.DeviceGrant, DeviceCode: pairing.DeviceCode})
		refusal, refused := errors.AsType[*api.OAuthError](err)
		switch {
		case refused && refusal.Code == "slow_down":
			interval += 5 * time.Second
		case refused && refusal.Code == "authorization_pending":
		case err == nil, refused && refusal.Code != "temporarily_unavailable", time.Now().After(end):
			return token, err
		}
		select {
		case <-time.After(interval):
		case <-ctx.Done():
			return api.Token{}, ctx.Err()
		}
	}
}

// AuthorizationEndpoint returns the page at which an owner signs an application in. It is
// under the relay's public URL, which need not be the one that the client uses.
func (c *Client) AuthorizationEndpoint(ctx context.Context) (string, error) {
	metadata, err := call[struct {
		Page string `json:"authorization_endpoint"`
	}](ctx, c, newRequest(op.Spec{Method: http.MethodGet, Path: "/.well-known/oauth-authorization-server"}, op.None{}))
	if err == nil && !strings.HasPrefix(metadata.Page, "https://") && !strings.HasPrefix(metadata.Page, "http://") {
		return "", api.Errorf(api.Unavailable, "%s names no web page to sign in at", c.url).WithHint("check the relay's URL")
	}
	return metadata.Page, err
}

// Token exchanges a code or a refresh token. It needs no credential, and its refusal is an [*api.OAuthError].
func (c *Client) Token(ctx context.Context, req api.TokenRequest) (api.Token, error) {
	return callOAuth[api.Token](ctx, c, "/oauth/token", req)
}

// callOAuth is call for the endpoints whose refusals are OAuth's, not the relay's envelope.
func callOAuth[T any](ctx context.Context, c *Client, path string, body any) (answer T, err error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url+path, bytes.NewReader(wire.MustMarshal(body)))
	if err != nil {
		return answer, err
	}
	req.Header.Set("Content-Type", "application/json")
	resp, err := c.HTTP.Do(req)
	if err != nil {
		return answer, c.noAnswer(errors.Unwrap(err))
	}
	defer resp.Body.Close()
	data, _ := io.ReadAll(io.LimitReader(resp.Body, 1<<20)) // a part of an answer does not decode
	var refusal api.OAuthError
	switch {
	case resp.StatusCode == http.StatusOK && wire.Unmarshal(data, &answer) == nil:
		return answer, nil
	case wire.Unmarshal(data, &refusal) == nil && refusal.Code != "":
		return answer, &refusal
	}
	return answer, c.refusal(resp.StatusCode, data)
}
