package a2a

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

// fetchTimeout bounds the whole search for one card.
const fetchTimeout = 8 * time.Second

// ErrNotModified means that a card still has the ETag that was given.
var ErrNotModified = errors.New("the card has not changed")

// Fetched is a card as it was served.
type Fetched struct {
	Card
	URL        string        `json:"card_url,omitempty"`
	Advertised string        `json:"advertised_endpoint,omitempty"` // set if Endpoint had to differ from it
	ETag       string        `json:"-"`
	MaxAge     time.Duration `json:"-"`
}

// Discover finds an agent's card. A URL that ends in .json is the card's own. For any
// other it tries both well-known names under the path, then at the origin, then the URL itself.
func Discover(ctx context.Context, client *http.Client, rawURL string) (Fetched, error) {
	given, err := ParseURL(rawURL)
	if err != nil {
		return Fetched{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	var failures []error
	for _, candidate := range cardURLs(given) {
		card, err := Fetch(ctx, client, candidate, "")
		if err == nil {
			return card, nil
		}
		failures = append(failures, fmt.Errorf("%s: %w", candidate, err))
		if errors.Is(err, errNoAnswer) {
			break // every candidate is on the same server
		}
	}
	return Fetched{}, errors.Join(failures...)
}

func cardURLs(given *url.URL) []string {
	if strings.HasSuffix(given.Path, ".json") {
		return []string{given.String()}
	}
	var urls []string
	for _, base := range []*url.URL{given, {Scheme: given.Scheme, Host: given.Host}} {
		for _, name := range []string{"agent-card.json", "agent.json"} {
			if candidate := base.JoinPath(".well-known", name).String(); !slices.Contains(urls, candidate) {
				urls = append(urls, candidate)
			}
		}
	}
	if strings.Trim(given.Path, "/") != "" {
		urls = append(urls, given.String())
	}
	return urls
}

var errNoAnswer = errors.New("no answer")

// Fetch gets the card at one URL, or [ErrNotModified] if it still has the etag.
func Fetch(ctx context.Context, client *http.Client, cardURL, etag string) (Fetched, error) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, cardURL, nil)
	if err != nil {
		return Fetched{}, err
	}
	req.Header.Set("Accept", "application/json")
	if etag != "" {
		req.Header.Set("If-None-Match", etag)
	}
	resp, err := client.Do(req)
	if err != nil {
		return Fetched{}, fetchFailure(err)
	}
	defer resp.Body.Close()

	fetched := Fetched{URL: cardURL, ETag: resp.Header.Get("ETag"), MaxAge: maxAge(resp.Header)}
	if resp.StatusCode == http.StatusNotModified {
		return fetched, ErrNotModified
	}
	if resp.StatusCode != http.StatusOK {
		return Fetched{}, fmt.Errorf("HTTP %d", resp.StatusCode)
	}
	data, err := io.ReadAll(io.LimitReader(resp.Body, MaxCard+1))
	if err != nil {
		return Fetched{}, fetchFailure(err)
	}
	fetched.Card, err = ParseCard(data)
	if err != nil {
		return Fetched{}, err
	}
	fetched.localize(resp.Request.URL)
	return fetched, nil
}

func fetchFailure(err error) error {
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("%w within %s", errNoAnswer, fetchTimeout)
	}
	return fmt.Errorf("%w: %w", errNoAnswer, withoutURL(err))
}

// withoutURL drops the method and URL that net/http puts in front of an error.
func withoutURL(err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		return wrapped.Err
	}
	return err
}

// localize handles the many servers that advertise the address that they listen on.
func (f *Fetched) localize(source *url.URL) {
	endpoint, err := url.Parse(f.Endpoint)
	if err != nil || Origin(endpoint) == Origin(source) {
		return
	}
	ip, _ := netip.ParseAddr(endpoint.Hostname())
	if strings.EqualFold(endpoint.Hostname(), "localhost") || ip.IsUnspecified() || ip == netip.IPv6Loopback() || ip.String() == "127.0.0.1" {
		endpoint.Scheme, endpoint.Host = source.Scheme, source.Host
		f.Advertised, f.Endpoint = f.Endpoint, endpoint.String()
	}
}

// PinTo moves the endpoint to the origin of a URL. A local server's card often names a
// public address that it has been given, or none that is right.
func (f *Fetched) PinTo(rawURL string) error {
	to, err := ParseURL(rawURL)
	endpoint, badEndpoint := ParseURL(f.Endpoint)
	err = errors.Join(err, badEndpoint)
	if err == nil {
		endpoint.Scheme, endpoint.Host = to.Scheme, to.Host
		f.Endpoint = endpoint.String()
	}
	return err
}

// Origin returns a URL's scheme, host and port in one spelling.
func Origin(u *url.URL) string {
	defaultPort := map[string]string{"http": ":80", "https": ":443"}[u.Scheme]
	return u.Scheme + "://" + strings.TrimSuffix(strings.ToLower(u.Host), defaultPort)
}

func maxAge(header http.Header) time.Duration {
	for directive := range strings.SplitSeq(header.Get("Cache-Control"), ",") {
		if value, ok := strings.CutPrefix(strings.TrimSpace(directive), "max-age="); ok {
			seconds, _ := strconv.ParseInt(value, 10, 32)
			return time.Duration(seconds) * time.Second
		}
	}
	return 0
}
