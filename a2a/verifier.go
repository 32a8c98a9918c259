package a2a

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/parley-relay/parley/internal/format/wire"
)

// clockSkew is how far the gateway's clock may be from the relay's.
const clockSkew = time.Minute

// Verifier checks that a request to a gateway comes from its relay, is meant for it,
// is unaltered, and has not been seen before. It remembers tokens in memory, so each
// replica of a gateway would accept a replay once.
type Verifier struct {
	// Client fetches the relay's keys. Replace it before first use, if at all.
	Client *http.Client

	parser *jwt.Parser
	keys   *keyCache
	now    func() time.Time

	mu            sync.Mutex // guards the fields below
	seen, earlier map[string]bool
	seenSince     time.Time
}

// NewVerifier returns a verifier for the gateway that is registered as agentID on the
// relay with that public URL. It panics if agentID is empty: anyone can register your
// card's URL as an agent of their own, and only the id tells their calls from yours.
func NewVerifier(relayURL, agentID string) *Verifier {
	if agentID == "" {
		panic("a2a: NewVerifier needs the gateway's own agent id")
	}
	relayURL = strings.TrimRight(relayURL, "/")
	v := &Verifier{Client: http.DefaultClient, keys: newKeyCache(relayURL + JWKSPath), now: time.Now}
	v.parser = jwt.NewParser(
		jwt.WithValidMethods([]string{jwt.SigningMethodEdDSA.Alg()}),
		jwt.WithIssuer(relayURL),
		jwt.WithAudience(agentID),
		jwt.WithLeeway(clockSkew),
		jwt.WithTimeFunc(func() time.Time { return v.now() }),
	)
	return v
}

// Verify checks a token against the body that came with it. A token passes only once.
func (v *Verifier) Verify(ctx context.Context, token string, body []byte) (Claims, error) {
	claims, err := v.parse(ctx, token)
	if err == nil {
		err = v.spend(claims, body)
	}
	if err != nil {
		return Claims{}, err
	}
	return claims, nil
}

func (v *Verifier) parse(ctx context.Context, token string) (claims Claims, err error) {
	_, err = v.parser.ParseWithClaims(token, (*jwtClaims)(&claims), func(t *jwt.Token) (any, error) {
		id, _ := t.Header["kid"].(string)
		return v.keys.key(ctx, v.Client, id)
	})
	return claims, err
}

func (v *Verifier) spend(claims Claims, body []byte) error {
	if claims.BodySHA256 != hashOf(body) {
		return errors.New("the body is not the one that the token was made for")
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	// An id is forgotten no sooner than one full window after it was seen.
	if now := v.now(); now.Sub(v.seenSince) > tokenLife+2*clockSkew {
		v.seen, v.earlier, v.seenSince = map[string]bool{}, v.seen, now
	}
	if v.seen[claims.ID] || v.earlier[claims.ID] {
		return errors.New("the token has been used before")
	}
	v.seen[claims.ID] = true
	return nil
}

type claimsKey struct{}

// ClaimsFrom returns the claims of a request that passed [Verifier.Wrap].
func ClaimsFrom(ctx context.Context) (Claims, bool) {
	claims, ok := ctx.Value(claimsKey{}).(Claims)
	return claims, ok
}

// Wrap lets only verified requests reach next. Serve the agent's card outside it:
// the relay fetches that with no token.
func (v *Verifier) Wrap(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		token := cmp.Or(r.Header.Get(TokenHeader), strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
		claims, err := v.parse(r.Context(), token) // first, so that a stranger's body is never read
		var body []byte
		if err == nil {
			body, err = io.ReadAll(http.MaxBytesReader(w, r.Body, maxReply))
		}
		if err == nil {
			err = v.spend(claims, body)
		}
		if err != nil {
			refuse(w, err)
			return
		}
		r = r.WithContext(context.WithValue(r.Context(), claimsKey{}, claims))
		r.Body = io.NopCloser(bytes.NewReader(body))
		next.ServeHTTP(w, r)
	})
}

func refuse(w http.ResponseWriter, err error) {
	status := http.StatusUnauthorized
	if errors.Is(err, errNoKeys) {
		status = http.StatusServiceUnavailable
		w.Header().Set("Retry-After", "1") // tells the relay that a resend is safe
	} else {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = wire.Write(w, map[string]any{
		"jsonrpc": "2.0", "id": nil,
		"error": map[string]any{"code": CodeRefused, "message": "the relay's JWT was refused: " + err.Error()},
	})
}
