// Package client is the Go client of a Parley relay, and with [Worker], the loop that
// makes a Go function a pull agent. It links no database.
//
// Wherever a method wants an agent, it takes an id, "account/slug" or a unique slug.
// A refusal is an [*api.Error].
package client

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/api/op"
	"github.com/parley-relay/parley/internal/format/wire"
)

// Client speaks to one relay with one credential. It is safe for concurrent use.
type Client struct {
	// HTTP makes the requests. Replace it before first use, if at all.
	HTTP *http.Client

	url        string
	credential string
	socket     *Socket // nil for a client that has none
}

// longestSilence is longer than any wait, so a relay that takes it has gone.
const longestSilence = api.MaxWait + 30*time.Second

// shared keeps enough idle connections for many waits at once.
var shared = func() *http.Client {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConns, transport.MaxIdleConnsPerHost = 0, 2048
	transport.ResponseHeaderTimeout = longestSilence
	return &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
}()

// New returns a client of the relay at relayURL. The credential is an API key or a login token.
func New(relayURL, credential string) *Client {
	return &Client{HTTP: shared, url: strings.TrimRight(relayURL, "/"), credential: credential}
}

// URL returns the relay's URL.
func (c *Client) URL() string { return c.url }

// Credential returns the key or token that the client sends, or "" if it sends none.
func (c *Client) Credential() string { return c.credential }

// do returns the response to a request that succeeded.
func (c *Client) do(ctx context.Context, r request) (*http.Response, error) {
	path, body, err := r.encode()
	if err != nil {
		return nil, err
	}
	return c.overHTTP(ctx, r, path, body)
}

func (c *Client) overHTTP(ctx context.Context, r request, path string, body []byte) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, r.Method, c.url+path, bytes.NewReader(body))
	if err != nil {
		return nil, api.Errorf(api.InvalidRequest, "the relay's URL must be like https://relay.example.com: %v", err)
	}
	req.Header = c.authorize(r.headers).HTTP()
	if body != nil {
		req.Header.Set("Content-Type", "application/json")
	}
	resp, err := c.HTTP.Do(req)
	if err != nil {
		return nil, c.noAnswer(errors.Unwrap(err))
	}
	if resp.StatusCode >= http.StatusMultipleChoices {
		defer resp.Body.Close()
		return nil, c.refusalIn(resp)
	}
	return resp, nil
}

func (c *Client) authorize(headers api.Headers) api.Headers {
	if c.credential != "" {
		headers.Authorization = "Bearer " + c.credential
	}
	return headers
}

// noAnswer returns a lasting refusal if no retry could reach the relay.
func (c *Client) noAnswer(cause error) error {
	if scheme, _, _ := strings.Cut(strings.ToLower(c.url), "://"); scheme != "http" && scheme != "https" {
		return api.Errorf(api.InvalidRequest, "the relay's URL must begin with https:// or http://, and is %q", c.url)
	}
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](cause); untrusted {
		return api.Errorf(api.InvalidRequest, "the relay at %s cannot be trusted: %v", c.url, cause).WithHint("check its URL and its certificate")
	}
	return fmt.Errorf("no answer from the relay at %s: %w", c.url, cause)
}

func (c *Client) refusalIn(resp *http.Response) error {
	body, _ := io.ReadAll(io.LimitReader(resp.Body, 1<<20)) // half an envelope counts as none
	return c.refusal(resp.StatusCode, body)
}

func (c *Client) refusal(status int, body []byte) error {
	var envelope api.ErrorEnvelope
	if wire.Unmarshal(body, &envelope) == nil && envelope.Error != nil {
		return envelope.Error
	}
	if status == http.StatusRequestEntityTooLarge {
		return api.Errorf(api.PayloadTooLarge, "a proxy in front of %s refused the request as too large", c.url).WithHint("send a link to the payload instead")
	}
	return &api.Error{ // from a proxy, or from something that is no relay
		Code: api.Unavailable, Message: fmt.Sprintf("%s answered HTTP %d, and not as a relay would", c.url, status), Hint: "check the relay's URL",
		Retryable: status >= http.StatusInternalServerError || status == http.StatusTooManyRequests,
	}
}

// exchange makes a request and decodes its answer, if it has one. Only HTTP gives a header.
func (c *Client) exchange(ctx context.Context, r request, answer any) (http.Header, error) {
	path, body, err := r.encode()
	if err != nil {
		return nil, err
	}
	head := api.SocketRequest{Method: r.Method, Path: path, Headers: c.authorize(r.headers)}
	if c.socket != nil && r.OnSocket && head.Fits(body) {
		got, err := c.socket.exchange(ctx, c, socketRequest{Head: head, Body: body})
		if err != nil {
			return nil, err
		}
		return nil, c.decode(got.Head.Status, got.Body, answer)
	}
	resp, err := c.overHTTP(ctx, r, path, body)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	var got bytes.Buffer
	got.Grow(int(min(max(resp.ContentLength, 0), api.MaxPayload)) + bytes.MinRead)
	if _, err := got.ReadFrom(resp.Body); err != nil {
		return nil, fmt.Errorf("the answer from the relay at %s was cut short: %w", c.url, err)
	}
	return resp.Header, c.decode(resp.StatusCode, got.Bytes(), answer)
}

func (c *Client) decode(status int, body []byte, answer any) error {
	if status >= http.StatusMultipleChoices {
		return c.refusal(status, body)
	}
	if status != http.StatusNoContent && answer != nil {
		if err := wire.UnmarshalLoosely(body, answer); err != nil {
			return api.Errorf(api.Unavailable, "%s did not answer as a relay would: %v", c.url, err).WithHint("check the relay's URL")
		}
	}
	return nil
}

// Do makes any operation of package op, with an id for each parameter of its path.
// The other methods are short for this.
func (c *Client) Do[In, Out any](ctx context.Context, o op.Op[In, Out], in In, ids ...string) (Out, error) {
	return call[Out](ctx, c, newRequest(o.Spec, in, ids...))
}

func call[T any](ctx context.Context, c *Client, r request) (answer T, err error) {
	list, paged := any(&answer).(api.Paged)
	if !paged {
		_, err = c.exchange(ctx, r, &answer)
		return answer, err
	}
	items, next := list.Parts()
	header, err := c.exchange(ctx, r, items)
	if match := nextCursor.FindStringSubmatch(header.Get("Link")); match != nil && err == nil {
		*next, err = url.QueryUnescape(match[1])
	}
	return answer, err
}

func onlyError(_ op.None, err error) error { return err }

var nextCursor = regexp.MustCompile(`[?&]cursor=([^&>]+)`)
