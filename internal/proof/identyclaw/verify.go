package identyclaw

import (
	"cmp"
	"errors"
	"strings"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/proof/envelope"
	"github.com/parley-relay/parley/internal/proof/identity"
	"github.com/parley-relay/parley/internal/server/door"
)

// failure is one of IdentyClaw's reasons, and whether it applies.
type failure struct {
	applies           bool
	code, description string
}

func tokenFailures(s identity.Standing) []failure {
	return []failure{
		{!s.Exists, "token_missing", "This relay has no identity with that token id."},
		{s.Exists && !s.Active, "token_expired", "The identity is no longer active."},
	}
}

// withFailures adds those that apply to an answer.
func withFailures(answer object, failures ...failure) object {
	reasons, details := []string{}, []object{}
	for _, f := range failures {
		if f.applies {
			reasons, details = append(reasons, f.code), append(details, object{"reasonCode": f.code, "description": f.description})
		}
	}
	answer["failureReasons"], answer["failureDetails"] = reasons, details
	return answer
}

func verifyLine(v *door.Visit, s identity.Session) (object, error) {
	var req struct {
		HOLA        string `json:"hola"`
		Expected    string `json:"expectedRecipient"`
		Constraints struct {
			MaxAgeMS float64 `json:"maxAgeMs"`
		} `json:"constraints"`
	}
	if err := readBody(v, &req); err != nil {
		return nil, err
	}
	line, err := envelope.ParseLine(req.HOLA)
	if err != nil {
		return nil, api.Errorf(api.InvalidRequest, "%v", err)
	}
	maxAge := envelope.MaxAge
	if ms := req.Constraints.MaxAgeMS; ms > 0 && ms < float64(maxAge.Milliseconds()) {
		maxAge = time.Duration(ms * float64(time.Millisecond))
	}
	c, err := s.CheckLine(v.Ctx, line, maxAge)
	answer := object{
		"verified": c.Verified, "peerTokenId": line.TokenID, "destinatary": strings.ToUpper(line.Recipient),
		"signatureVerificationImplemented": true, "warnings": warnings(line, s, req.Expected),
		"checks": object{
			"tokenExists": c.Exists, "tokenActive": c.Active, "timestampFresh": c.Fresh,
			"nonceReplaySafe": c.Unspent, "signatureValid": c.SignatureValid, "checksumValid": line.ChecksumValid,
		},
	}
	hasKey := c.Exists
	if line.DelegateID != "" {
		hasKey = line.KeyErr == nil
		answer["isSubagentFormat"], answer["delegateId"], answer["issuerTokenId"] = true, line.DelegateID, line.TokenID
	}
	return withFailures(answer, append(tokenFailures(c.Standing),
		failure{!line.ChecksumValid, "checksum_invalid", "The line's checksum is wrong."},
		failure{!c.Fresh, "timestamp_stale_or_future", "The line's time is too old, or in the future."},
		failure{!c.Unspent, "nonce_replay", "You have accepted this line before."},
		failure{!hasKey && line.DelegateID == "", "public_key_unavailable", "There is no key to check the signature with."},
		failure{errors.Is(line.KeyErr, envelope.ErrKeyEncoding), "subagent_public_key_decode_failed", "The subagent's key is not base32."},
		failure{errors.Is(line.KeyErr, envelope.ErrKeyLength), "subagent_public_key_invalid_length", "The subagent's key is not 32 bytes long."},
		failure{hasKey && !c.SignatureValid, "signature_invalid", "The line was not signed with the signer's key."},
	)...), err
}

func warnings(line envelope.Line, s identity.Session, expected string) []object {
	forSlot := expected == "" && line.Recipient == api.OrZero(s.Slot)
	expected = cmp.Or(expected, s.TokenID)
	if forSlot || line.Recipient == envelope.Anyone || strings.EqualFold(line.Recipient, expected) {
		return []object{}
	}
	return []object{{"code": "RECIPIENT_MISMATCH", "message": "The line is for " + line.Recipient + ", not " + expected + "."}}
}

func verifySigner(v *door.Visit, s identity.Session) (object, error) {
	var req struct {
		TokenID    string `json:"tokenId"`
		DelegateID string `json:"base64HashOrDelegateSignerId"`
		SignedAt   int64  `json:"unixTimestamp"`
		PublicKey  string `json:"publicKey"`
		Signature  string `json:"signature"`
	}
	if err := readBody(v, &req); err != nil {
		return nil, err
	}
	if !envelope.IsTokenID(req.TokenID) || req.DelegateID == "" || len(req.DelegateID) > envelope.MaxName || req.PublicKey == "" || req.Signature == "" {
		return nil, api.Errorf(api.InvalidRequest, "the record needs tokenId, base64HashOrDelegateSignerId (1 to 128 characters), unixTimestamp, publicKey and signature")
	}
	c, err := s.CheckSigner(v.Ctx, req.TokenID, api.DelegationRequest{DelegateID: req.DelegateID, SignedAt: req.SignedAt, PublicKey: req.PublicKey, Signature: req.Signature})
	delegated := c.SignatureValid && c.Status == api.GrantStatusActive
	return withFailures(object{
		"authorized": c.Active && delegated, "tokenId": strings.ToLower(req.TokenID),
		"checks": object{"tokenExists": c.Exists, "tokenActive": c.Active, "publicKeyAuthorized": delegated},
	}, append(tokenFailures(c.Standing),
		failure{c.Exists && !c.SignatureValid, "signature_invalid", "The identity did not sign this record."},
		failure{c.SignatureValid && !delegated, "delegation_" + string(c.Status), "The delegation has ended."},
	)...), err
}
