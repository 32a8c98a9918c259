// Package protocol owns what the two ends of the NANDA Chapter Protocol must agree on:
// its documents, and the strings that members and peers sign. It links no database.
package protocol

import (
	"crypto/ed25519"
	"crypto/rand"
	"encoding/base64"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/format/signed"
)

// The versions of the protocol, and their signature schemes.
const (
	V02       = "0.2"
	V03       = "0.3"
	SchemeV02 = "ed25519"
	SchemeV03 = "ed25519+nonce"
)

// Window is how far a signature's time may be from the chapter's, either way.
const Window = 300 * time.Second

// AudienceParam is the query parameter that binds a v0.3 signature to one chapter's did:key.
const AudienceParam = "aud"

// Failure is why a signature was refused. The set is closed.
type Failure string

// The failures, in the order in which they are checked.
const (
	MissingAgentID        Failure = "missing_agent_id"
	MissingSignature      Failure = "missing_signature"
	MissingTimestamp      Failure = "missing_timestamp"
	UnknownScheme         Failure = "unknown_sig_scheme"
	MissingNonce          Failure = "missing_nonce"
	MethodBindingRequired Failure = "method_binding_required"
	InvalidTimestamp      Failure = "invalid_timestamp"
	ExpiredTimestamp      Failure = "expired_timestamp"
	InvalidDIDKey         Failure = "invalid_did_key"
	NoStoredKey           Failure = "no_stored_key"
	KeyMismatch           Failure = "key_mismatch"
	InvalidSignature      Failure = "invalid_signature"
	NonceReplay           Failure = "nonce_replay"
)

// Err returns the failure as a refusal.
func (f Failure) Err() error { return api.Errorf(api.Unauthorized, "%s", string(f)) }

var (
	agentIDForm = regexp.MustCompile(`^[A-Za-z0-9_@.-]{1,64}$`)
	nonceForm   = regexp.MustCompile(`^[ -9;-~]{8,128}$`) // printable ASCII but the colon
)

// IsAgentID reports whether a member or a chapter may have this id. Dots alone could not stand in a path.
func IsAgentID(id string) bool { return agentIDForm.MatchString(id) && id != "." && id != ".." }

// IsNonce reports whether text may be a nonce.
func IsNonce(text string) bool { return nonceForm.MatchString(text) }

// NewNonce returns 32 random bytes in base64.
func NewNonce() string {
	random := make([]byte, 32)
	rand.Read(random)
	return base64.StdEncoding.EncodeToString(random)
}

// Signature is the headers of a signed request, as text.
type Signature struct{ Signer, DID, Scheme, Timestamp, Nonce, Value string }

func (s *Signature) memberHeaders() map[string]*string {
	return map[string]*string{
		"X-Agent-ID": &s.Signer, "X-Agent-DID-Key": &s.DID, "X-Agent-Sig-Scheme": &s.Scheme,
		"X-Agent-Timestamp": &s.Timestamp, "X-Agent-Nonce": &s.Nonce, "X-Agent-Signature": &s.Value,
	}
}

func readHeaders(header http.Header, fields map[string]*string) {
	for name, field := range fields {
		*field = header.Get(name)
	}
}

func writeHeaders(header http.Header, fields map[string]*string) {
	for name, field := range fields {
		if *field != "" {
			header.Set(name, *field)
		}
	}
}

// MemberSignature reads a member's headers. It is the zero Signature if there are none.
func MemberSignature(header http.Header) (s Signature) {
	readHeaders(header, s.memberHeaders())
	return s
}

// Target returns the part of a URL that v0.3 signs: the decoded path and the raw query.
func Target(u *url.URL) string {
	if u.RawQuery == "" {
		return u.Path
	}
	return u.Path + "?" + u.RawQuery
}

// Message returns what a member signs.
func (s Signature) Message(method, target string, body []byte) []byte {
	if s.Scheme == SchemeV02 {
		return []byte(strings.Join([]string{string(body), s.Signer, s.Timestamp}, ":"))
	}
	return []byte(strings.Join([]string{strings.ToUpper(method), target, string(body), s.Signer, s.Timestamp, s.Nonce}, ":"))
}

// SignRequest adds a member's headers to a request that has this body.
func SignRequest(req *http.Request, body []byte, key ed25519.PrivateKey, agentID, scheme string, now time.Time) {
	s := Signature{Signer: agentID, DID: signed.DID(signed.Public(key)), Scheme: scheme, Timestamp: strconv.FormatInt(now.Unix(), 10)}
	if scheme == SchemeV03 {
		s.Nonce = NewNonce()
	}
	s.Value = Sign(key, s.Message(req.Method, Target(req.URL), body))
	writeHeaders(req.Header, s.memberHeaders())
}

// Check makes the checks that need no record, and returns the key that the headers name.
// v02 is how a v0.2 signature fails on this request, or "" if one is allowed.
func (s Signature) Check(now time.Time, v02 Failure) (ed25519.PublicKey, error) {
	switch {
	case s.Signer == "":
		return nil, MissingAgentID.Err()
	case s.Value == "":
		return nil, MissingSignature.Err()
	case s.Timestamp == "":
		return nil, MissingTimestamp.Err()
	case s.Scheme != SchemeV02 && s.Scheme != SchemeV03:
		return nil, UnknownScheme.Err()
	case s.Scheme == SchemeV03 && !IsNonce(s.Nonce):
		return nil, MissingNonce.Err()
	case s.Scheme == SchemeV02 && v02 != "":
		return nil, v02.Err()
	}
	if err := CheckTimestamp(s.Timestamp, now); err != nil {
		return nil, err
	}
	key, err := signed.ParseDID(s.DID)
	if err != nil {
		return nil, InvalidDIDKey.Err()
	}
	return key, nil
}

// CheckTimestamp refuses Unix seconds that are outside the [Window].
func CheckTimestamp(text string, now time.Time) error {
	seconds, err := strconv.ParseInt(text, 10, 64)
	switch {
	case err != nil:
		return InvalidTimestamp.Err()
	case seconds < now.Add(-Window).Unix() || seconds > now.Add(Window).Unix():
		return ExpiredTimestamp.Err()
	}
	return nil
}

// Sign returns a signature in base64.
func Sign(key ed25519.PrivateKey, message []byte) string {
	return base64.StdEncoding.EncodeToString(ed25519.Sign(key, message))
}

// Verify checks what [Sign] made. It accepts one spelling of a signature only, so the text can stand for it.
func Verify(key ed25519.PublicKey, message []byte, signature string) bool {
	raw, err := base64.StdEncoding.DecodeString(signature)
	return err == nil && base64.StdEncoding.EncodeToString(raw) == signature && ed25519.Verify(key, message, raw)
}

// KeyText returns a public key in base64.
func KeyText(key ed25519.PublicKey) string { return base64.StdEncoding.EncodeToString(key) }

// ParseKey reverses [KeyText].
func ParseKey(text string) (key ed25519.PublicKey, ok bool) {
	key, err := base64.StdEncoding.DecodeString(text)
	return key, err == nil && len(key) == ed25519.PublicKeySize
}
