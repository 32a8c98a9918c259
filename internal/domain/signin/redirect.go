package signin

import (
	"errors"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/idna"
)

// browserSchemes are those that a browser acts on itself. Any other hands the code to an application.
var browserSchemes = []string{"about", "blob", "data", "file", "filesystem", "ftp", "intent", "javascript", "mailto", "vbscript", "view-source", "ws", "wss"}

// parseRedirect accepts HTTPS, HTTP to this machine, and an application's own scheme (RFC 8252).
func parseRedirect(uri string) (*url.URL, error) {
	u, err := url.Parse(uri)
	switch {
	case err != nil || u.Scheme == "" || strings.ContainsFunc(uri, func(r rune) bool { return r <= ' ' || r > '~' || r == '\\' }):
		return nil, errors.New("must be an absolute URI in ASCII, without spaces")
	case u.User != nil || strings.Contains(uri, "#"):
		return nil, errors.New("cannot have a user or a fragment")
	case u.Scheme == "http" && !isLoopback(u):
		return nil, errors.New("needs https, unless its host is 127.0.0.1, [::1] or localhost")
	case u.Scheme == "https" && u.Hostname() == "":
		return nil, errors.New("has no host")
	case slices.Contains(browserSchemes, u.Scheme):
		return nil, errors.New("has a scheme that leads to no application")
	}
	return u, nil
}

func isLoopback(u *url.URL) bool {
	return u.Scheme == "http" && slices.Contains([]string{"127.0.0.1", "::1", "localhost"}, u.Hostname())
}

// redirect returns the URI to send a code to, if the client registered it. It must match
// exactly, but for the port of a loopback URI, which an application picks as it starts.
func (c client) redirect(uri string) (*url.URL, error) {
	if uri == "" && len(c.redirects) == 1 {
		uri = c.redirects[0]
	}
	asked, err := parseRedirect(uri)
	if err == nil && slices.ContainsFunc(c.redirects, func(registered string) bool {
		known, err := url.Parse(registered)
		return registered == uri || (err == nil && isLoopback(known) && isLoopback(asked) && known.RequestURI() == asked.RequestURI())
	}) {
		return asked, nil
	}
	return nil, refuse("invalid_request", "the redirect_uri %.200q is not one that %s registered", uri, c.name)
}

// destination tells an owner where a redirect leads.
func destination(u *url.URL) string {
	switch {
	case isLoopback(u):
		return "localhost"
	case u.Scheme == "https":
		return asciiHost(u)
	}
	return u.Scheme + ":"
}

// asciiHost keeps a host from passing as another whose letters look the same.
func asciiHost(u *url.URL) string {
	host, _ := idna.Punycode.ToASCII(u.Host) // on an error it still returns what it could convert
	return host
}
