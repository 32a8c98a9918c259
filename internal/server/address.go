package server

import (
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/parley-relay/parley/a2a"
)

func publicURL(config Config, self netip.AddrPort) (*url.URL, error) {
	if config.PublicURL != "" {
		u, err := a2a.ParseURL(strings.TrimRight(config.PublicURL, "/"))
		if err != nil || u.RawQuery != "" || u.Fragment != "" {
			return nil, fmt.Errorf("--public-url must be like https://relay.example.com, not %q", config.PublicURL)
		}
		return u, nil
	}
	u := &url.URL{Scheme: "http", Host: netip.AddrPortFrom(self.Addr().Unmap(), self.Port()).String()}
	if self.Addr().IsUnspecified() {
		u.Host = fmt.Sprintf("localhost:%d", self.Port())
		config.Log.Warn("listening on every address with no --public-url, so JWTs and links will name localhost")
	}
	if config.TLS != nil {
		u.Scheme = "https"
	}
	return u, nil
}

// under serves a relay whose public URL has a path, whether or not its proxy strips that.
func under(prefix string, handler http.Handler) http.Handler {
	if prefix == "" {
		return handler
	}
	stripped := http.StripPrefix(prefix, handler)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, prefix+"/") {
			stripped.ServeHTTP(w, r)
		} else {
			handler.ServeHTTP(w, r)
		}
	})
}

// clientAddress believes X-Forwarded-For only as far as it was written by trusted proxies.
func clientAddress(trusted []netip.Prefix) echo.IPExtractor {
	options := []echo.TrustOption{echo.TrustLoopback(false), echo.TrustLinkLocal(false), echo.TrustPrivateNet(false)}
	for _, prefix := range trusted {
		options = append(options, echo.TrustIPRange(&net.IPNet{IP: prefix.Addr().AsSlice(), Mask: net.CIDRMask(prefix.Bits(), prefix.Addr().BitLen())}))
	}
	return echo.ExtractIPFromXFFHeader(options...)
}
