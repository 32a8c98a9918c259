package a2a

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/hex"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/google/uuid"
)

// TokenHeader carries the relay's JWT when a gateway's own secret is in Authorization.
const TokenHeader = "Parley-Token"

// tokenLife is how long a JWT is good for. Each request gets its own.
const tokenLife = time.Minute

// Claims is what the relay vouches for in one request to a gateway.
type Claims struct {
	Issuer          string `json:"iss"` // the relay's public URL
	Target          string `json:"aud"` // the gateway's agent id
	Caller          string `json:"sub"` // the calling agent's id
	IssuedAt        int64  `json:"iat"`
	ExpiresAt       int64  `json:"exp"`
	ID              string `json:"jti"`
	CallerAccountID string `json:"caller_account_id"`
	TargetAccountID string `json:"target_account_id"`
	CapabilityID    string `json:"capability_id"`
	Capability      string `json:"capability"`
	GrantID         string `json:"grant_id"`
	InvocationID    string `json:"invocation_id"`
	BodySHA256      string `json:"body_sha256"` // hex
}

// SigningKey is an Ed25519 key under the id that the JWKS lists it by.
type SigningKey struct {
	ID      string
	Private ed25519.PrivateKey
}

// Mint returns a JWT for one request, filling in the times, the id and the body's hash.
func (k SigningKey) Mint(claims Claims, body []byte) (string, error) {
	now := time.Now()
	claims.IssuedAt, claims.ExpiresAt = now.Unix(), now.Add(tokenLife).Unix()
	claims.ID, claims.BodySHA256 = uuid.NewString(), hashOf(body)
	token := jwt.NewWithClaims(jwt.SigningMethodEdDSA, (*jwtClaims)(&claims))
	token.Header["kid"] = k.ID
	return token.SignedString(k.Private)
}

func hashOf(body []byte) string {
	sum := sha256.Sum256(body)
	return hex.EncodeToString(sum[:])
}

// jwtClaims implements [jwt.Claims]. The library's own type would write aud as an
// array, and ChakraMCP's gateways expect a string.
type jwtClaims Claims

func (c *jwtClaims) GetIssuer() (string, error)                   { return c.Issuer, nil }
func (c *jwtClaims) GetSubject() (string, error)                  { return c.Caller, nil }
func (c *jwtClaims) GetAudience() (jwt.ClaimStrings, error)       { return jwt.ClaimStrings{c.Target}, nil }
func (c *jwtClaims) GetIssuedAt() (*jwt.NumericDate, error)       { return date(c.IssuedAt), nil }
func (c *jwtClaims) GetNotBefore() (*jwt.NumericDate, error)      { return date(c.IssuedAt), nil }
func (c *jwtClaims) GetExpirationTime() (*jwt.NumericDate, error) { return date(c.ExpiresAt), nil }

func date(unix int64) *jwt.NumericDate { return jwt.NewNumericDate(time.Unix(unix, 0)) }
