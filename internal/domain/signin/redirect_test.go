package signin

import (
	"net/url"
	"testing"
)

func FuzzRedirectStaysWhereItWasRegistered(f *testing.F) {
	for _, seed := range []string{"http://localhost:9/cb", "http://[::1]/cb", "https://app.test/cb", "http://127.0.0.1:1@evil.test/cb", `http://127.0.0.1\@evil.test/cb`} {
		f.Add(seed)
	}
	c := client{redirects: []string{"http://127.0.0.1/cb", "https://app.test/cb"}}
	f.Fuzz(func(t *testing.T, uri string) {
		accepted, err := c.redirect(uri)
		if err != nil {
			return
		}
		sent, err := url.Parse((&Request{redirect: accepted}).Deny())
		if err != nil || sent.Path != "/cb" || (sent.Host != "app.test" && !isLoopback(sent)) {
			t.Errorf("%q leads to %v (%v)", uri, sent, err)
		}
	})
}
