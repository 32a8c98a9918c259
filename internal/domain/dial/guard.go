// Package dial owns the relay's outbound connections. Users choose the addresses, so
// each is checked as it is connected to, after DNS has had its say.
package dial

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"syscall"
	"time"

	"code.dny.dev/ssrf"
)

// ErrRefused wraps the refusal of an address.
var ErrRefused = errors.New("address refused")

var public = ssrf.New(ssrf.WithAnyPort())

// Guard decides which addresses the relay may dial: public ones over HTTPS, and those
// in its allowed ranges.
type Guard struct {
	Allowed []netip.Prefix
	Self    netip.AddrPort // where the relay itself listens
}

// Check judges an address for a URL scheme. For one that is reachable only because a
// range allows it, it returns the name of that private origin.
func (g Guard) Check(scheme string, address netip.AddrPort) (private string, err error) {
	ip := address.Addr().Unmap().WithZone("")
	allowed := slices.ContainsFunc(g.Allowed, func(p netip.Prefix) bool { return p.Contains(ip) })
	isPublic := public.SafeAddr(ip) == nil
	switch {
	case !isPublic && !allowed:
		return "", fmt.Errorf("%w: %s is not a public address; the relay's operator can allow its range with --allow-net", ErrRefused, ip)
	case !allowed && scheme != "https":
		return "", fmt.Errorf("%w: a public address needs https; plain http works only in the ranges of --allow-net", ErrRefused)
	case isPublic:
		return "", nil
	}
	private = originName(ip, address.Port())
	if private == originName(g.Self.Addr().Unmap(), g.Self.Port()) {
		return "", fmt.Errorf("%w: that is the relay's own address", ErrRefused)
	}
	return private, nil
}

// originName gives every way of reaching this machine one name.
func originName(ip netip.Addr, port uint16) string {
	if ip.IsLoopback() || ip.IsUnspecified() {
		return "localhost:" + strconv.Itoa(int(port))
	}
	return netip.AddrPortFrom(ip, port).String()
}

// Resolve checks a URL without connecting, and returns its private origins. It fails
// with [ErrRefused] if none of the host's addresses may be dialled.
func (g Guard) Resolve(ctx context.Context, u *url.URL) (origins []string, err error) {
	service := u.Port()
	if service == "" {
		service = u.Scheme
	}
	port, err := net.DefaultResolver.LookupPort(ctx, "tcp", service)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrRefused, err)
	}
	ips, err := net.DefaultResolver.LookupNetIP(ctx, "ip", u.Hostname())
	if err != nil {
		return nil, err
	}
	var refusals []error
	for _, ip := range ips {
		private, err := g.Check(u.Scheme, netip.AddrPortFrom(ip, uint16(port)))
		if err != nil {
			refusals = append(refusals, err)
		} else if private != "" && !slices.Contains(origins, private) {
			origins = append(origins, private)
		}
	}
	if len(refusals) == len(ips) {
		return nil, refusals[0]
	}
	return origins, nil
}

// Transport returns a transport that makes only allowed connections. Before each to a
// private origin it asks permit, so do not share it between users with different rights.
func (g Guard) Transport(permit func(ctx context.Context, origin string) error) http.RoundTripper {
	byScheme := transports{}
	for _, scheme := range []string{"http", "https"} {
		dialer := &net.Dialer{
			Timeout: 10 * time.Second,
			ControlContext: func(ctx context.Context, _, address string, _ syscall.RawConn) error {
				parsed, err := netip.ParseAddrPort(address)
				if err != nil {
					return err
				}
				private, err := g.Check(scheme, parsed)
				if private != "" {
					return permit(ctx, private)
				}
				return err
			},
		}
		byScheme[scheme] = &http.Transport{ // with no Proxy, which would hide the address
			DialContext:            dialer.DialContext,
			ForceAttemptHTTP2:      true,
			TLSClientConfig:        &tls.Config{ClientSessionCache: tls.NewLRUClientSessionCache(16)},
			TLSHandshakeTimeout:    10 * time.Second,
			MaxResponseHeaderBytes: 64 << 10,
			MaxIdleConnsPerHost:    256,
			// Shorter than common servers keep a connection. A call written to one that the
			// server is just closing could not be told from a call that ran.
			IdleConnTimeout: 1500 * time.Millisecond,
		}
	}
	return byScheme
}

type transports map[string]*http.Transport

func (t transports) RoundTrip(req *http.Request) (*http.Response, error) {
	transport, ok := t[req.URL.Scheme]
	if !ok {
		return nil, fmt.Errorf("%w: the scheme must be http or https", ErrRefused)
	}
	return transport.RoundTrip(req)
}
