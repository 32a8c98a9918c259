package a2a

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"
	"golang.org/x/time/rate"
)

// errNoKeys means that a token could not be judged, which is not the sender's fault.
var errNoKeys = errors.New("cannot fetch the relay's keys")

// keyCache holds a relay's public keys. An unknown key id waits for a new fetch, and
// fetches are paced, so that made-up ids cannot flood the relay.
type keyCache struct {
	url      string
	pace     *rate.Limiter
	fetching singleflight.Group
	latest   atomic.Pointer[keySet]
}

type keySet struct {
	keys map[string]ed25519.PublicKey
	at   time.Time
}

func newKeyCache(url string) *keyCache {
	c := &keyCache{url: url, pace: rate.NewLimiter(2, 2)}
	c.latest.Store(new(keySet))
	return c
}

func (c *keyCache) key(ctx context.Context, client *http.Client, id string) (ed25519.PublicKey, error) {
	if purpose, _, other := strings.Cut(id, ":"); other {
		return nil, fmt.Errorf("a %.20q key does not sign calls", purpose)
	}
	if set := c.latest.Load(); set.keys[id] != nil && time.Since(set.at) < JWKSMaxAge {
		return set.keys[id], nil
	}
	_, err, _ := c.fetching.Do("", func() (any, error) { return nil, c.fetch(ctx, client) })
	if err != nil {
		return nil, fmt.Errorf("%w from %s: %w", errNoKeys, c.url, err)
	}
	if key := c.latest.Load().keys[id]; key != nil {
		return key, nil
	}
	return nil, fmt.Errorf("the relay has no key %.40q", id)
}

func (c *keyCache) fetch(ctx context.Context, client *http.Client) error {
	// Other requests share this fetch, so it must outlive the one that began it.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), fetchTimeout)
	defer cancel()
	if err := c.pace.Wait(ctx); err != nil {
		return err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, c.url, nil)
	if err != nil {
		return err
	}
	resp, err := client.Do(req)
	if err != nil {
		return withoutURL(err)
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("HTTP %d", resp.StatusCode)
	}
	data, err := io.ReadAll(io.LimitReader(resp.Body, MaxCard))
	if err != nil {
		return err
	}
	keys, err := ParseJWKS(data)
	if err == nil {
		c.latest.Store(&keySet{keys, time.Now()})
	}
	return err
}
