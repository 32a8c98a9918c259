// Package client is the Go client of a Parley relay, and with [Worker], the loop that
// makes a Go function a pull agent. It links no database.
//
// Wherever a method wants an agent, it takes an id, "account/slug" or a unique slug.
// A refusal is an [*api.Error].
package client

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"reflect"
	"regexp"
	"strings"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/wire"
)

// Client speaks to one relay with one credential. It is safe for concurrent use.
type Client struct {
	// HTTP makes the requests. Replace it before first use, if at all.
	HTTP *http.Client

	url        string
	credential string
}

// shared keeps enough idle connections for many waits at once, and gives up on a relay
// that stays silent for longer than any wait.
var shared = func() *http.Client {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConns, transport.MaxIdleConnsPerHost = 0, 2048
	transport.ResponseHeaderTimeout = api.MaxWait + 30*time.Second
	return &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
}()

// New returns a client of the relay at relayURL. The credential is an API key or a login token.
func New(relayURL, credential string) *Client {
	return &Client{HTTP: shared, url: strings.TrimRight(relayURL, "/"), credential: credential}
}

// URL returns the relay's URL.
func (c *Client) URL() string { return c.url }

// request is one HTTP request. Each {} in its path takes one of args.
type request struct {
	method, path string
	args         []string
	query        any // a struct with query tags
	body         any
	header       map[string]string
}

func get(path string, query any, args ...string) request {
	return request{method: http.MethodGet, path: path, args: args, query: query}
}

func send(method, path string, body any, args ...string) request {
	return request{method: method, path: path, args: args, body: body}
}

func post(path string, body any, args ...string) request {
	return send(http.MethodPost, path, body, args...)
}

// do returns the response to a request that succeeded.
func (c *Client) do(ctx context.Context, r request) (*http.Response, error) {
	path := r.path
	for _, arg := range r.args {
		if arg == "" {
			return nil, api.Errorf(api.InvalidRequest, "an id or a name is empty")
		}
		path = strings.Replace(path, "{}", url.PathEscape(arg), 1)
	}
	address := c.url + path
	if query := encodeQuery(r.query); len(query) > 0 {
		address += "?" + query.Encode()
	}
	body, verbatim := r.body.([]byte)
	if r.body != nil && !verbatim {
		var err error
		if body, err = wire.Marshal(r.body); err != nil {
			return nil, api.Errorf(api.InvalidRequest, "the request is not valid JSON: %v", err)
		}
	}
	req, err := http.NewRequestWithContext(ctx, r.method, address, bytes.NewReader(body))
	if err != nil {
		return nil, api.Errorf(api.InvalidRequest, "the relay's URL cannot be used: %v", err)
	}
	if c.credential != "" {
		req.Header.Set("Authorization", "Bearer "+c.credential)
	}
	if body != nil {
		req.Header.Set("Content-Type", "application/json")
	}
	for name, value := range r.header {
		if value != "" {
			req.Header.Set(name, value)
		}
	}
	resp, err := c.HTTP.Do(req)
	if err != nil {
		return nil, fmt.Errorf("no answer from the relay at %s: %w", c.url, errors.Unwrap(err))
	}
	if resp.StatusCode >= http.StatusMultipleChoices {
		defer resp.Body.Close()
		return nil, c.refusal(resp)
	}
	return resp, nil
}

func (c *Client) refusal(resp *http.Response) error {
	var envelope api.ErrorEnvelope
	if data, err := io.ReadAll(io.LimitReader(resp.Body, 1<<20)); err == nil && wire.Unmarshal(data, &envelope) == nil && envelope.Error != nil {
		return envelope.Error
	}
	return &api.Error{ // from a proxy, or from something that is no relay
		Code: api.Unavailable, Message: fmt.Sprintf("%s answered HTTP %d, and not as a relay would", c.url, resp.StatusCode), Hint: "check the relay's URL",
		Retryable: resp.StatusCode >= http.StatusInternalServerError || resp.StatusCode == http.StatusTooManyRequests,
	}
}

// exchange makes a request and decodes its answer, if it has one.
func (c *Client) exchange(ctx context.Context, r request, answer any) (http.Header, error) {
	resp, err := c.do(ctx, r)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	var body bytes.Buffer
	body.Grow(int(min(max(resp.ContentLength, 0), api.MaxPayload)) + bytes.MinRead)
	if _, err := body.ReadFrom(resp.Body); err != nil {
		return nil, fmt.Errorf("the answer from the relay at %s was cut short: %w", c.url, err)
	}
	if resp.StatusCode != http.StatusNoContent && answer != nil {
		if err := wire.UnmarshalEnvelope(body.Bytes(), answer); err != nil {
			return nil, api.Errorf(api.Unavailable, "%s did not answer as a relay would: %v", c.url, err).WithHint("check the relay's URL")
		}
	}
	return resp.Header, nil
}

func call[T any](ctx context.Context, c *Client, r request) (answer T, err error) {
	_, err = c.exchange(ctx, r, &answer)
	return answer, err
}

func (c *Client) remove(ctx context.Context, path string, args ...string) error {
	_, err := c.exchange(ctx, send(http.MethodDelete, path, nil, args...), nil)
	return err
}

var nextCursor = regexp.MustCompile(`[?&]cursor=([^&>]+)`)

func list[T any](ctx context.Context, c *Client, r request) (page api.List[T], err error) {
	header, err := c.exchange(ctx, r, &page.Items)
	if match := nextCursor.FindStringSubmatch(header.Get("Link")); match != nil {
		page.Next, err = url.QueryUnescape(match[1])
	}
	return page, err
}

func encodeQuery(query any) url.Values {
	if query == nil {
		return nil
	}
	values, v := url.Values{}, reflect.ValueOf(query)
	for _, field := range reflect.VisibleFields(v.Type()) {
		if name, value := field.Tag.Get("query"), v.FieldByIndex(field.Index); name != "" && !value.IsZero() {
			values.Set(name, fmt.Sprint(value))
		}
	}
	return values
}
