package cli

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strconv"

	"github.com/spf13/pflag"
)

// loadTLS returns the relay's TLS settings, or nil for plain HTTP. It fails on any sign
// that TLS was meant, since credentials would then cross the network in the clear.
func (f *serveFlags) loadTLS(ctx context.Context, flags *pflag.FlagSet) (*tls.Config, error) {
	cert, key := f.tlsCert, f.tlsKey
	if cert == "" && key == "" {
		cert, key = systemdCredential("cert"), systemdCredential("key")
	}
	switch {
	case cert != "" && key != "":
		pair, err := tls.LoadX509KeyPair(cert, key)
		if err != nil {
			return nil, fmt.Errorf("read --tls-cert and --tls-key: %w", err)
		}
		return &tls.Config{Certificates: []tls.Certificate{pair}}, nil
	case cert != "" || key != "":
		return nil, errors.New("--tls-cert and --tls-key go together, and only one was given; give both")
	case isGiven(flags, "tls-cert") || isGiven(flags, "tls-key"):
		return nil, errors.New("--tls-cert or --tls-key is set but empty, here or in the environment; name both files, or unset both to serve plain HTTP")
	case f.expectsHTTPS(ctx):
		return nil, fmt.Errorf("clients will expect HTTPS on %s, and there is no certificate; give --tls-cert and --tls-key, "+
			"or behind a proxy that serves HTTPS, choose another port with --listen", f.listen)
	}
	return nil, nil
}

// systemdCredential returns the path of a file that the unit loads with LoadCredential=, or "".
func systemdCredential(name string) string {
	dir := os.Getenv("CREDENTIALS_DIRECTORY")
	if dir == "" {
		return ""
	}
	path := filepath.Join(dir, name)
	if _, err := os.Stat(path); errors.Is(err, os.ErrNotExist) {
		return ""
	}
	return path
}

// isGiven reports whether a flag or its environment variable is there, even if it is empty.
func isGiven(flags *pflag.FlagSet, name string) bool {
	_, inEnvironment := os.LookupEnv(variableOf(name))
	return inEnvironment || flags.Changed(name)
}

// expectsHTTPS reports whether clients will speak TLS to the listener itself. A malformed
// address or URL is reported later, by what uses it.
func (f *serveFlags) expectsHTTPS(ctx context.Context) bool {
	host, service, err := net.SplitHostPort(f.listen)
	if err != nil {
		return false
	}
	port, _ := net.DefaultResolver.LookupPort(ctx, "tcp", service)
	public, err := url.Parse(f.config.PublicURL)
	if err != nil {
		return false
	}
	if port == 443 {
		return public.Scheme != "http" || public.Port() != "443"
	}
	if public.Scheme != "https" || public.Port() != strconv.Itoa(port) {
		return false
	}
	// A proxy can use the same port on another address.
	behindProxy := len(f.trustedProxies) > 0 || (isLoopback(host) && !isLoopback(public.Hostname()))
	return !behindProxy
}

func isLoopback(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }
