package envelope

import (
	"crypto/ed25519"
	"crypto/rand"
	"encoding/base32"
	"encoding/hex"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"
)

const (
	// Anyone is the recipient of a line that only introduces its signer.
	Anyone = "mundo"

	holaDomain     = "API.IDENTYCLAW.COM" // a constant of the format, also when self-hosted
	checksumDigits = "ABCDEFGHJKMNPQRSTUVWXYZ"
	maxLine        = 512
	nonceSize      = 16
)

var (
	base32Text   = base32.StdEncoding.WithPadding(base32.NoPadding)
	printable    = regexp.MustCompile(`^[!-~]*$`)
	twelveLetter = regexp.MustCompile(`^[A-Za-z]{12}$`)
	delegateName = regexp.MustCompile(`^[!-.0-9;-~]{1,128}$`)
)

// IsTokenID reports whether s has the form of a token id or a slot.
func IsTokenID(s string) bool { return twelveLetter.MatchString(s) }

// CheckDelegateID refuses a name that would break a line or a delegation's record.
func CheckDelegateID(name string) error {
	if !delegateName.MatchString(name) {
		return errors.New(`a delegate id is 1 to 128 ASCII characters, with no space, "/" or ":"`)
	}
	return nil
}

// Timestamp writes a time as IdentyClaw does.
func Timestamp(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000Z") }

// NewNonce returns the nonce of a new line.
func NewNonce() string {
	nonce := make([]byte, nonceSize)
	rand.Read(nonce)
	return fmt.Sprintf("%X", nonce)
}

// Line is a HOLA line. Its ids are in lower case, since a line's own case means nothing.
type Line struct {
	Recipient  string
	TokenID    string // for a subagent, the issuer's
	DelegateID string // "" unless a subagent signed
	Time       time.Time
	Nonce      string

	// A line may be well formed and yet fail these.
	ChecksumValid bool
	DelegateKey   ed25519.PublicKey
	KeyErr        error // ErrKeyEncoding or ErrKeyLength

	prefix    string
	signature []byte
}

// What can be wrong with the key in a subagent's line.
var (
	ErrKeyEncoding = errors.New("the subagent's key is not base32")
	ErrKeyLength   = errors.New("the subagent's key is not 32 bytes long")
)

// ParseLine reads a standard or a subagent's line.
func ParseLine(text string) (Line, error) {
	text = strings.TrimSpace(text)
	if len(text) > maxLine || !printable.MatchString(text) {
		return Line{}, fmt.Errorf("a HOLA line is at most %d ASCII characters, with no spaces", maxLine)
	}
	text = strings.ToUpper(text)
	parts := strings.Split(text, "/")
	if parts[0] != "HOLA" || (len(parts) != 8 && len(parts) != 10) {
		return Line{}, errors.New("a HOLA line begins HOLA/ and has 8 parts, or 10 from a subagent")
	}
	line := Line{Recipient: strings.ToLower(parts[1]), TokenID: strings.ToLower(parts[2])}
	if len(parts) == 10 {
		line.DelegateID, line.TokenID = line.TokenID, strings.ToLower(parts[3])
		if err := CheckDelegateID(line.DelegateID); err != nil {
			return Line{}, err
		}
		line.DelegateKey, line.KeyErr = parseDelegateKey(parts[4])
	}
	tail := parts[len(parts)-5:]
	stamp, nonce, domain, signature, check := tail[0], tail[1], tail[2], tail[3], tail[4]
	line.prefix, line.Nonce = strings.Join(parts[:len(parts)-2], "/")+"/", nonce
	line.ChecksumValid = check == checksum(line.prefix+signature+"/")
	line.signature, _ = decodeBase32(signature)
	var badTime error
	line.Time, badTime = time.Parse(time.RFC3339, stamp)
	_, zoneOffset := line.Time.Zone()
	rawNonce, badNonce := hex.DecodeString(nonce)
	switch {
	case line.Recipient != Anyone && !IsTokenID(line.Recipient):
		return Line{}, errors.New("the line's recipient is neither MUNDO nor 12 letters")
	case !IsTokenID(line.TokenID):
		return Line{}, errors.New("the line's token id is not 12 letters")
	case badTime != nil || zoneOffset != 0:
		return Line{}, errors.New("the line's time is not in UTC, like 2030-01-31T09:00:00.000Z")
	case badNonce != nil || len(rawNonce) != nonceSize:
		return Line{}, errors.New("the line's nonce is not 32 hex digits")
	case domain != holaDomain:
		return Line{}, errors.New("the line's domain is not " + holaDomain)
	case len(line.signature) != ed25519.SignatureSize:
		return Line{}, errors.New("the line's signature is not 64 bytes in base32")
	case len(check) != 1:
		return Line{}, errors.New("the line's checksum is not one letter")
	}
	return line, nil
}

func decodeBase32(text string) ([]byte, error) {
	data, err := base32Text.DecodeString(strings.TrimRight(text, "="))
	if err != nil {
		return nil, err
	}
	return data, nil
}

func parseDelegateKey(text string) (ed25519.PublicKey, error) {
	key, err := decodeBase32(text)
	switch {
	case err != nil:
		return nil, ErrKeyEncoding
	case len(key) != ed25519.PublicKeySize:
		return nil, ErrKeyLength
	}
	return key, nil
}

func checksum(text string) string {
	sum := 0
	for _, b := range []byte(text) {
		sum += int(b)
	}
	return string(checksumDigits[sum%len(checksumDigits)])
}

// Signer returns the key that should have signed the line, given that of its token id.
// For a subagent it is the line's own, so a good signature alone says nothing of the issuer.
func (l Line) Signer(tokenKey ed25519.PublicKey) ed25519.PublicKey {
	if l.DelegateID != "" {
		return l.DelegateKey
	}
	return tokenKey
}

// SignedBy reports whether the line's signature is by the key.
func (l Line) SignedBy(key ed25519.PublicKey) bool {
	return len(key) == ed25519.PublicKeySize && ed25519.Verify(key, []byte(l.prefix), l.signature)
}

// Signer is a key that signs for a token id: the identity's own, or with DelegateID, a subagent's.
type Signer struct {
	Key        ed25519.PrivateKey
	TokenID    string
	DelegateID string
}

// Line returns a signed HOLA line.
func (s Signer) Line(recipient string, at time.Time, nonce string) string {
	who := s.TokenID
	if s.DelegateID != "" {
		who = s.DelegateID + "/" + s.TokenID + "/" + base32Text.EncodeToString(s.Key.Public().(ed25519.PublicKey))
	}
	prefix := strings.ToUpper(strings.Join([]string{"HOLA", recipient, who, Timestamp(at), nonce, holaDomain, ""}, "/"))
	line := prefix + base32Text.EncodeToString(ed25519.Sign(s.Key, []byte(prefix))) + "/"
	return line + checksum(line)
}

// DelegationRecord returns what a parent signs to delegate. The key is in base64url.
func DelegationRecord(tokenID, delegateID string, unixTime int64, publicKey string) []byte {
	return fmt.Appendf(nil, "%s:%s:%d:%s", tokenID, delegateID, unixTime, publicKey)
}
