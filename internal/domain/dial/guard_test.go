package dial

import (
	"errors"
	"net/netip"
	"testing"
)

// Nothing here is dialled: Check only classifies.
func TestCheck(t *testing.T) {
	guard := Guard{
		Allowed: []netip.Prefix{netip.MustParsePrefix("100.64.0.0/10"), netip.MustParsePrefix("127.0.0.0/8")},
		Self:    netip.MustParseAddrPort("[::]:8090"),
	}
	const refused = "refused"
	for _, c := range []struct{ scheme, address, want string }{
		{"https", "93.184.216.34:8443", ""},
		{"https", "[2606:4700::1]:443", ""},
		{"http", "93.184.216.34:80", refused},
		{"http", "100.64.1.2:80", "100.64.1.2:80"},
		{"http", "[::ffff:100.64.1.2]:80", "100.64.1.2:80"},
		{"http", "127.9.9.9:80", "localhost:80"},
		{"http", "127.0.0.2:8090", refused},
		{"https", "10.0.0.1:443", refused},
		{"https", "192.168.1.1:443", refused},
		{"https", "169.254.169.254:443", refused},
		{"https", "0.0.0.0:443", refused},
		{"https", "[::1]:443", refused},
		{"https", "[::ffff:10.0.0.1]:443", refused},
		{"https", "[64:ff9b::a00:1]:443", refused},
		{"https", "[fd00::1]:443", refused},
		{"https", "[fe80::1%eth0]:443", refused},
	} {
		got, err := guard.Check(c.scheme, netip.MustParseAddrPort(c.address))
		if errors.Is(err, ErrRefused) {
			got = refused
		}
		if got != c.want {
			t.Errorf("%s://%s: got %q, want %q", c.scheme, c.address, got, c.want)
		}
	}
}
