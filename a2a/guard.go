package a2a

import (
	"errors"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"path"
	"strings"

	"github.com/parley-relay/parley/internal/format/wire"
)

// Guard returns a proxy for a gateway that cannot check the relay's JWTs. Only its card
// is served without one. The gateway gets the secret headers in place of the JWT.
func Guard(verifier *Verifier, upstream *url.URL, secret http.Header) http.Handler {
	origin := &url.URL{Scheme: upstream.Scheme, Host: upstream.Host}
	transport := &http.Transport{DisableKeepAlives: true, ForceAttemptHTTP2: true} // so that a failure to connect is the only unsent one
	calls := verifier.Wrap(&httputil.ReverseProxy{
		Transport:     transport,
		FlushInterval: -1,
		ErrorHandler:  gatewayDown,
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(origin)
			if r.Out.Header.Get(TokenHeader) == "" { // otherwise Authorization holds a secret that the relay keeps for the gateway
				r.Out.Header.Del("Authorization")
			}
			r.Out.Header.Del(TokenHeader)
			for name, values := range secret {
				if r.Out.Header.Get(name) == "" { // a grant's own secret comes first
					r.Out.Header[name] = values
				}
			}
		},
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if dir, name := path.Split(r.URL.Path); r.Method == http.MethodGet && strings.HasSuffix(dir, "/.well-known/") && (name == "agent-card.json" || name == "agent.json") {
			serveGuardedCard(w, r, &http.Client{Transport: transport}, upstream)
		} else {
			calls.ServeHTTP(w, r)
		}
	})
}

// gatewayDown tells the relay whether it may send the call again.
func gatewayDown(w http.ResponseWriter, _ *http.Request, err error) {
	if dial, ok := errors.AsType[*net.OpError](err); ok && dial.Op == "dial" {
		w.Header().Set("Retry-After", "1")
		http.Error(w, "the gateway cannot be reached", http.StatusServiceUnavailable)
		return
	}
	http.Error(w, "the gateway did not answer", http.StatusBadGateway)
}

// serveGuardedCard serves the gateway's card with the guard as its only endpoint. That is
// given as localhost, which a relay reads as the origin that it found the card at.
func serveGuardedCard(w http.ResponseWriter, r *http.Request, client *http.Client, upstream *url.URL) {
	card, err := Discover(r.Context(), client, upstream.String())
	if err == nil {
		err = card.PinTo("http://localhost")
	}
	if err != nil {
		http.Error(w, "the gateway has no usable card; `parley card inspect` says why", http.StatusBadGateway)
		return
	}
	modes := []string{"application/json"}
	if card.TextOnly {
		modes = []string{"text/plain"}
	}
	guarded := fields{
		"name": card.Name, "skills": card.Skills, "defaultInputModes": modes, "capabilities": fields{"streaming": card.Streaming},
		"securitySchemes": fields{"relay": fields{"type": "http", "scheme": "bearer", "bearerFormat": "JWT"}},
	}
	offer := fields{"url": card.Endpoint, "protocolBinding": card.Binding, "protocolVersion": card.Dialect, "tenant": card.Tenant}
	if card.Dialect == Hybrid {
		offer["protocolVersion"], guarded["supported_interfaces"] = V03, []fields{offer}
	} else {
		guarded["supportedInterfaces"] = []fields{offer}
	}
	w.Header().Set("Content-Type", "application/json")
	_ = wire.Write(w, guarded) // the relay has gone
}
