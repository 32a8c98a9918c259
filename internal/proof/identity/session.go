package identity

import (
	"context"
	"crypto/ed25519"
	"encoding/hex"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/internal/format/signed"
	"github.com/parley-relay/parley/internal/proof/envelope"
	"github.com/parley-relay/parley/store"
)

// A session lets the holder of an identity's key use IdentyClaw's API, and nothing else.
// Its JWT is signed with a secret that is in no JWKS.
const (
	sessionLife   = time.Hour
	sessionSecret = "identyclaw session"
)

// LogIn exchanges a signature, once, for a session's JWT. The identifier is the key in hex, or the token id.
func (ids *Identities) LogIn(ctx context.Context, identifier string, unixTime int64, signature string) (string, error) {
	at := time.Unix(unixTime, 0)
	if err := envelope.CheckFresh("the login", at, ids.reg.Clock.Now(), envelope.MaxAge); err != nil {
		return "", api.Errorf(api.Unauthorized, "%v", err)
	}
	ref := identifier
	if key, err := hex.DecodeString(identifier); err == nil && len(key) == ed25519.PublicKeySize {
		ref = signed.DID(key)
	}
	id, err := store.Read(ctx, ids.reg.DB, func(r store.Reader) (store.Identity, error) {
		if id, _ := Find(r, ref); Active(r, id) {
			return id, nil
		}
		return store.Identity{}, nil
	})
	if err != nil {
		return "", err
	}
	message := []byte(identifier + envelope.Timestamp(at))
	if signed.Verify(publicKey(id), message, strings.TrimRight(signature, "=")) != nil {
		return "", api.Errorf(api.Unauthorized, "the signature is not that of an active identity on this relay").
			WithStep(api.RegisterKey)
	}
	return ids.reg.Write(ctx, txn.Nobody, store.Inbox(id.AgentID), func(e *txn.Editor) (string, error) {
		login := newOnce(id.AgentID, nonceLife, "login", string(message))
		if login.spent(e.Viewer) {
			return "", api.Errorf(api.Unauthorized, "that signature has been used").WithHint("sign a new timestamp")
		}
		login.spend(e)
		return jwt.NewWithClaims(jwt.SigningMethodHS256, jwt.RegisteredClaims{
			Issuer: ids.reg.PublicURL + Path, Subject: id.TokenID, IssuedAt: jwt.NewNumericDate(e.Now), ExpiresAt: jwt.NewNumericDate(e.Now.Add(sessionLife)),
		}).SignedString(ids.reg.Master.Derive(sessionSecret))
	})
}

// Session is an identity that has logged in.
type Session struct {
	Profile

	ids *Identities
}

// Resume returns the session of a JWT from [Identities.LogIn], while its identity is active.
func (ids *Identities) Resume(ctx context.Context, token string) (Session, error) {
	var claims jwt.RegisteredClaims
	_, invalid := jwt.ParseWithClaims(token, &claims, func(*jwt.Token) (any, error) { return ids.reg.Master.Derive(sessionSecret), nil },
		jwt.WithValidMethods([]string{jwt.SigningMethodHS256.Alg()}), jwt.WithExpirationRequired(), jwt.WithTimeFunc(ids.reg.Clock))
	refusal := api.Errorf(api.Unauthorized, "the request has no live session").WithHint("send the jwt_token from POST %s/api/login", Path)
	if invalid != nil {
		return Session{}, refusal
	}
	return store.Read(ctx, ids.reg.DB, func(r store.Reader) (Session, error) {
		if id := store.Identities.Ref(r, claims.Subject); Active(r, id) {
			return Session{profile(r, id), ids}, nil
		}
		return Session{}, refusal
	})
}
