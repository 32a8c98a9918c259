package a2a

import (
	"crypto/ed25519"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

// issuer stands in for a relay's JWKS.
type issuer struct {
	*httptest.Server
	mu      sync.Mutex
	keys    []PublicKey
	fetches int
}

func newIssuer() *issuer {
	i := new(issuer)
	i.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		i.mu.Lock()
		defer i.mu.Unlock()
		i.fetches++
		jwks, _ := MarshalJWKS(i.keys)
		_, _ = w.Write(jwks)
	}))
	return i
}

func (i *issuer) newKey(id string) SigningKey {
	public, private, _ := ed25519.GenerateKey(nil)
	i.mu.Lock()
	defer i.mu.Unlock()
	i.keys = append(i.keys, PublicKey{id, public})
	return SigningKey{id, private}
}

func ExampleVerifier_Wrap() {
	relay := newIssuer()
	defer relay.Close()
	token, _ := relay.newKey("k").Mint(Claims{Issuer: relay.URL, Target: "my-agent-id", Caller: "ada", Capability: "suggest"}, []byte("{}"))

	handler := NewVerifier(relay.URL, "my-agent-id").Wrap(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		claims, _ := ClaimsFrom(r.Context())
		body, _ := io.ReadAll(r.Body)
		fmt.Println(claims.Caller, "calls", claims.Capability, "with", string(body))
	}))

	for range 2 {
		request, response := httptest.NewRequest(http.MethodPost, "/", strings.NewReader("{}")), httptest.NewRecorder()
		request.Header.Set("Authorization", "Bearer "+token)
		handler.ServeHTTP(response, request)
		fmt.Println(response.Code)
	}
	// Output:
	// ada calls suggest with {}
	// 200
	// 401
}

func TestVerifierRefusesEachKindOfForgery(t *testing.T) {
	relay, impostor := newIssuer(), newIssuer()
	defer relay.Close()
	defer impostor.Close()
	key, good := relay.newKey("k1"), Claims{Issuer: relay.URL, Target: "me"}
	v := NewVerifier(relay.URL+"/", "me")
	mint := func(key SigningKey, claims Claims) string {
		token, _ := key.Mint(claims, []byte("body"))
		return token
	}
	check := func(token, body, wantErr string) {
		t.Helper()
		if _, err := v.Verify(t.Context(), token, []byte(body)); (err == nil) != (wantErr == "") || !strings.Contains(fmt.Sprint(err), wantErr) {
			t.Errorf("got %v, want %q", err, wantErr)
		}
	}
	token := mint(key, good)
	check(token, "other body", "the body")
	check(token, "body", "")
	check(token, "body", "used before")
	check(mint(key, Claims{Issuer: relay.URL, Target: "another agent at my URL"}), "body", "audience")
	check(mint(key, Claims{Issuer: impostor.URL, Target: "me"}), "body", "issuer")
	check(mint(impostor.newKey("k1"), good), "body", "signature")
	unsigned, _ := jwt.NewWithClaims(jwt.SigningMethodNone, (*jwtClaims)(&good)).SignedString(jwt.UnsafeAllowNoneSignatureType)
	check(unsigned, "body", "signing method")
	if relay.fetches != 1 {
		t.Errorf("a known key took %d fetches", relay.fetches)
	}
	check(mint(relay.newKey("k2"), good), "body", "")
	check(mint(impostor.newKey("k3"), good), "body", "no key")

	v.now = func() time.Time { return time.Now().Add(tokenLife + clockSkew + time.Second) }
	check(mint(key, good), "body", "expired")
}

func TestGatewayThatCannotFetchKeysAsksForAResend(t *testing.T) {
	relay := newIssuer()
	token, _ := relay.newKey("k").Mint(Claims{Issuer: relay.URL, Target: "me"}, nil)
	relay.Close()
	request, response := httptest.NewRequest(http.MethodPost, "/", nil), httptest.NewRecorder()
	request.Header.Set(TokenHeader, token)
	NewVerifier(relay.URL, "me").Wrap(nil).ServeHTTP(response, request)
	if response.Code != http.StatusServiceUnavailable || response.Header().Get("Retry-After") == "" {
		t.Errorf("got %d with %v", response.Code, response.Header())
	}
}
