// Package signed owns Ed25519 signatures over JSON documents, and the ways in which keys are written.
//
// What is signed is a domain, a newline, and the document's RFC 8785 form. So a signature
// for one kind of document is good for no other, and never for a JWT, which has no newline.
package signed

import (
	"bytes"
	"crypto/ed25519"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"encoding/json/jsontext"

	"github.com/parley-relay/parley/internal/format/wire"
)

// largestExact is the largest integer that no other is rounded to.
const largestExact = 1<<53 - 1

// Canonical returns the RFC 8785 form of a JSON value. That form rounds numbers to 64-bit floats,
// and so would let one stand in for another: any that it would change is refused.
func Canonical(document []byte) ([]byte, error) {
	compact, err := wire.Compact(document)
	if err != nil {
		return nil, err
	}
	dec := jsontext.NewDecoder(bytes.NewBuffer(compact))
	for token, end := dec.ReadToken(); end == nil; token, end = dec.ReadToken() {
		if token.Kind() == '0' && !exact(token.String()) {
			return nil, fmt.Errorf("the number at %.80q is too large or too precise to sign exactly; write it as a string", dec.StackPointer())
		}
	}
	value := compact
	err = value.Canonicalize()
	return value, err
}

func exact(number string) bool {
	n, err := strconv.ParseFloat(number, 64)
	return err == nil && (max(n, -n) <= largestExact || strings.ContainsAny(number, ".eE")) &&
		significantDigits(number) == significantDigits(strconv.FormatFloat(n, 'e', -1, 64))
}

func significantDigits(number string) string {
	mantissa, _, _ := strings.Cut(strings.ToLower(number), "e")
	return strings.Trim(strings.Replace(mantissa, ".", "", 1), "-0")
}

// Message returns the bytes to sign for a JSON object. They leave out the field that holds the signature.
func Message(domain string, document []byte, signatureField string) ([]byte, error) {
	var fields map[string]json.RawMessage
	if err := wire.Unmarshal(document, &fields); err != nil {
		return nil, err
	}
	delete(fields, signatureField)
	canonical, err := Canonical(wire.MustMarshal(fields))
	if err != nil {
		return nil, err
	}
	return append([]byte(domain+"\n"), canonical...), nil
}

// Sign returns a signature in base64url, without padding.
func Sign(key ed25519.PrivateKey, message []byte) string {
	return base64.RawURLEncoding.EncodeToString(ed25519.Sign(key, message))
}

// ErrBadSignature means that a message was changed, or signed with another key.
var ErrBadSignature = errors.New("the signature does not match")

// Verify checks what [Sign] made. It accepts only that one spelling of a signature.
func Verify(key ed25519.PublicKey, message []byte, signature string) error {
	raw, err := base64.RawURLEncoding.DecodeString(signature)
	if err != nil || base64.RawURLEncoding.EncodeToString(raw) != signature || len(key) != ed25519.PublicKeySize || !ed25519.Verify(key, message, raw) {
		return ErrBadSignature
	}
	return nil
}
