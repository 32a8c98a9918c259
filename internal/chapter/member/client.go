// Package member owns the member's end of a chapter: a client that signs its requests,
// discovery through a registry, and the files that a member keeps. It links no database.
package member

import (
	"bytes"
	"cmp"
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/parley-relay/parley/a2a"
	"github.com/parley-relay/parley/internal/chapter/protocol"
	"github.com/parley-relay/parley/internal/format/wire"
)

const (
	requestTimeout = 30 * time.Second
	maxAnswer      = 32 << 20
)

// Client speaks to one chapter. Without a Key it signs nothing.
type Client struct {
	Endpoint string
	AgentID  string
	Key      ed25519.PrivateKey
	Scheme   string // v0.3's if empty
	Audience string // the chapter's did:key, which keeps it from replaying a request at another

	AdminToken string
	Ledger     Ledger            // none if empty
	Transport  http.RoundTripper // the default if nil
	Clock      func() time.Time  // the real one if nil
}

// Error is a chapter's refusal. Its text is the chapter's, and not to be trusted.
type Error struct {
	Status int
	protocol.Refusal
}

func (e *Error) Error() string {
	text := fmt.Sprintf("the chapter answered HTTP %d: %.300s", e.Status, cmp.Or(e.Refusal.Error, http.StatusText(e.Status)))
	if e.Detail != "" && e.Detail != e.Refusal.Error {
		text += fmt.Sprintf("; %.300s", e.Detail)
	}
	return text
}

// StatusOf returns the HTTP status of a chapter's refusal, and 0 for any other error.
func StatusOf(err error) int {
	if refusal, ok := errors.AsType[*Error](err); ok {
		return refusal.Status
	}
	return 0
}

// FailureOf returns why a chapter refused a signature, and "" for any other error.
func FailureOf(err error) protocol.Failure {
	if refusal, ok := errors.AsType[*Error](err); ok && refusal.Status == http.StatusUnauthorized {
		return protocol.Failure(refusal.Refusal.Error)
	}
	return ""
}

// ParseEndpoint returns the URL of a chapter or a registry, which needs HTTPS unless it is on this machine.
func ParseEndpoint(text string) (string, error) {
	text = strings.TrimRight(text, "/")
	u, err := a2a.ParseURL(text)
	switch {
	case err != nil:
		return "", err
	case u.RawQuery != "" || u.Fragment != "":
		return "", fmt.Errorf("%.200q must have no query or fragment", text)
	case u.Scheme != "https" && !isLocal(text):
		return "", fmt.Errorf("%.200q needs https, or a signature could be read on its way", text)
	}
	return text, nil
}

func isLocal(endpoint string) bool {
	u, err := url.Parse(endpoint)
	if err != nil {
		return false
	}
	ip, _ := netip.ParseAddr(u.Hostname())
	return u.Hostname() == "localhost" || ip.IsLoopback()
}

func (c *Client) now() time.Time {
	if c.Clock == nil {
		return time.Now()
	}
	return c.Clock()
}

// Request returns a signed request. The path may have a query.
func (c *Client) Request(ctx context.Context, method, path string, body []byte) (*http.Request, error) {
	req, err := http.NewRequestWithContext(ctx, method, c.Endpoint+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	if c.AdminToken != "" {
		req.Header.Set("X-Admin-Token", c.AdminToken)
	}
	if c.Key == nil {
		return req, nil
	}
	scheme := cmp.Or(c.Scheme, protocol.SchemeV03)
	if c.Audience != "" && scheme == protocol.SchemeV03 {
		query := req.URL.Query()
		query.Set(protocol.AudienceParam, c.Audience)
		req.URL.RawQuery = query.Encode()
	}
	protocol.SignRequest(req, body, c.Key, c.AgentID, scheme, c.now())
	return req, nil
}

// send follows no redirect, which would take a signature elsewhere.
func (c *Client) send(req *http.Request) (*http.Response, error) {
	transport := c.Transport
	if transport == nil {
		transport = http.DefaultTransport
	}
	resp, err := transport.RoundTrip(req)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("reach %s: %w", c.Endpoint, err), c.note(req, 0, nil))
	}
	return resp, nil
}

func (c *Client) note(req *http.Request, status int, answer []byte) error {
	if c.Key == nil || c.Ledger == "" {
		return nil
	}
	return c.Ledger.Append(c.Key, c.now(), req.Method, req.URL.String(), status, answer)
}

// finish reads and records an answer. Other servers send some refusals with status 200.
func (c *Client) finish(req *http.Request, resp *http.Response) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(resp.Body, maxAnswer))
	err = errors.Join(err, c.note(req, resp.StatusCode, data))
	if err != nil {
		return nil, err
	}
	refusal := &Error{Status: resp.StatusCode}
	_ = wire.Unmarshal(data, &refusal.Refusal) // the status will do without it
	if resp.StatusCode/100 != 2 || refusal.Refusal.Error != "" {
		return nil, refusal
	}
	return data, nil
}

// Do makes a request, given as "METHOD /path". Each {} in the path takes one of args.
func Do[T any](ctx context.Context, c *Client, route string, body any, args ...string) (answer T, err error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	method, path, _ := strings.Cut(route, " ")
	for _, arg := range args {
		path = strings.Replace(path, "{}", url.PathEscape(arg), 1)
	}
	var data []byte
	if body != nil {
		data, err = wire.Marshal(body)
		if err != nil {
			return answer, err
		}
	}
	req, err := c.Request(ctx, method, path, data)
	if err != nil {
		return answer, err
	}
	resp, err := c.send(req)
	if err != nil {
		return answer, err
	}
	defer resp.Body.Close()
	data, err = c.finish(req, resp)
	if err != nil {
		return answer, err
	}
	if err := wire.Unmarshal(data, &answer); err != nil {
		return answer, fmt.Errorf("the answer of %s cannot be read: %w", c.Endpoint, err)
	}
	return answer, nil
}

// Negotiate returns the scheme of the highest version that a chapter shares with this client.
func Negotiate(ctx context.Context, endpoint string) (string, error) {
	versions, err := Do[protocol.Versions](ctx, &Client{Endpoint: endpoint}, "GET /api/version", nil)
	switch {
	case slices.Contains(versions.Protocol, protocol.V03):
		return protocol.SchemeV03, nil
	case slices.Contains(versions.Protocol, protocol.V02), StatusOf(err) == http.StatusNotFound:
		return protocol.SchemeV02, nil
	case err != nil:
		return "", err
	}
	return "", fmt.Errorf("the chapter speaks only the versions %.40q, and this client 0.2 and 0.3", versions.Protocol)
}
