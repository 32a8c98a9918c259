package wire

import (
	"encoding/json/jsontext"
	jsonv2 "encoding/json/v2"
	"errors"
	"strings"
	"time"

	"github.com/parley-relay/parley/api"
)

var checkedTimes = jsonv2.UnmarshalFromFunc(readTime)

// exactly holds the rules for what a user wrote, in which nothing may pass unread.
var exactly = jsonv2.JoinOptions(
	jsonv2.RejectUnknownMembers(true),
	jsonv2.WithUnmarshalers(jsonv2.JoinUnmarshalers(
		checkedTimes,
		jsonv2.UnmarshalFunc(readCommitment),
		jsonv2.UnmarshalFromFunc(readConsent),
		confinedBy[api.KeyRequest]("account_id"),
		confinedBy[api.SignupCodeRequest]("email"),
	)),
)

// UnmarshalExactly is [Unmarshal] for what a user wrote. It refuses an unknown field at any
// depth, since a misspelt limit would otherwise be no limit, a time that cannot be stored,
// and more than [api.MaxItems].
func UnmarshalExactly(data []byte, v any) error {
	return explain(decodeWithin(data, v, api.MaxItems, exactly))
}

// UnmarshalRequest is [UnmarshalExactly] for a request whose raw parts go on to [Compact].
// It leaves a key that is repeated within a part to that, which can blame the part.
func UnmarshalRequest(data []byte, v any) error {
	err := decodeWithin(data, v, api.MaxItems, exactly)
	if repeatsNestedKey(err) {
		err = decodeWithin(data, v, api.MaxItems, exactly, jsontext.AllowDuplicateNames(true))
	}
	return explain(err)
}

func repeatsNestedKey(err error) bool {
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	return ok && errors.Is(err, jsontext.ErrDuplicateName) && syntax.JSONPointer.Parent() != ""
}

// readTime checks a time while it is read. Afterwards, the zero time could not be told from none.
func readTime(dec *jsontext.Decoder, into *time.Time) error {
	value, err := dec.ReadValue()
	if err != nil || value.Kind() == 'n' {
		return err
	}
	if jsonv2.Unmarshal(value, into) != nil {
		return api.Errorf(api.InvalidRequest, "must be a time such as 2030-01-31T09:00:00Z")
	}
	return api.CheckTime(*into)
}

// readCommitment reads a commitment as it would itself, but with its times checked.
func readCommitment(data []byte, into *api.Commitment) error {
	if len(data) > api.MaxCommitment {
		return into.UnmarshalJSON(data) // which refuses it
	}
	type fields api.Commitment
	return jsonv2.Unmarshal(data, (*fields)(into), jsonv2.RejectUnknownMembers(true), jsonv2.WithUnmarshalers(checkedTimes))
}

// readConsent reads a capability's consent as ChakraMCP's SDKs send it, in which every field is optional.
// Without "required" it changes nothing, so that it cannot switch approvals off unasked.
func readConsent(dec *jsontext.Decoder, into **api.Consent) error {
	var given struct {
		Required  *bool    `json:"required"`
		Approvers []string `json:"approvers"`
		// An approval covers one call, which is within any max_validity. How long a call waits for it admits nobody.
		MaxValidity string `json:"max_validity"`
		Wait        string `json:"wait"`
	}
	if err := jsonv2.UnmarshalDecode(dec, &given); err != nil {
		return err
	}
	if len(given.Approvers) > 0 {
		return api.Errorf(api.InvalidRequest, "cannot name approvers, because any owner of the agent may approve a call; leave approvers out")
	}
	if given.Required != nil {
		*into = &api.Consent{Required: *given.Required}
	}
	return nil
}

// confinedBy reads a request for a credential that one optional field confines. It refuses ""
// there, which is what a script sends for a variable that is not set, and would confine nothing.
func confinedBy[T any](field string) *jsonv2.Unmarshalers {
	return jsonv2.UnmarshalFunc(func(data []byte, into *T) error {
		if err := jsonv2.Unmarshal(data, into, jsonv2.RejectUnknownMembers(true)); err != nil {
			return err
		}
		var given map[string]any
		if err := jsonv2.Unmarshal(data, &given); err != nil {
			return err
		}
		if text, isText := given[field].(string); isText && strings.TrimSpace(text) == "" {
			return api.Errorf(api.InvalidRequest, "has an empty %s; give it a value, or leave it out for no such limit", field)
		}
		return nil
	})
}
