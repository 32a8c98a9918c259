package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
)

// withConsole adds to requests one for each of the console's pages, as the serving owner's browser makes it.
func (r *relay) withConsole(l *lab, requests map[string]func() error, pages map[string]string) (map[string]func() error, error) {
	jar, _ := cookiejar.New(nil) // which fails only on its options
	browser := &http.Client{Jar: jar}
	resp, err := browser.PostForm(r.URL+"/login", url.Values{"email": {"serving@example.com"}, "password": {masterKey}})
	if err != nil {
		return nil, err
	}
	for name, path := range pages {
		requests["the console's "+name] = func() error { return errorOf(fetch(l.ctx, browser, r.URL+path)) }
	}
	return requests, resp.Body.Close()
}

// fetch returns a page, and takes a redirect for a failure.
func fetch(ctx context.Context, client *http.Client, address string) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	resp, err := client.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK || resp.Request.URL.Path != req.URL.Path {
		return nil, fmt.Errorf("%s answered %s from %s", address, resp.Status, resp.Request.URL.Path)
	}
	return io.ReadAll(resp.Body)
}
