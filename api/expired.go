package api

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
)

// OutputExpiredMessage goes with the code [OutputExpired].
const OutputExpiredMessage = "the call succeeded, but its output has expired and is no longer kept"

// OutputExpired reports whether the call succeeded, and retention has since deleted its output.
func (inv Invocation) OutputExpired() bool { return inv.Status == Succeeded && inv.PayloadsExpired }

// MarshalJSONTo leaves expired payloads out, since null could be taken for their value.
func (inv *Invocation) MarshalJSONTo(enc *jsontext.Encoder) error {
	if !inv.PayloadsExpired {
		return errors.ErrUnsupported // which asks for the usual encoding
	}
	type fields Invocation
	return json.MarshalEncode(enc, struct {
		*fields
		Input  jsontext.Value `json:"input_preview,omitzero"`
		Output jsontext.Value `json:"output_preview,omitzero"`
	}{fields: (*fields)(inv)})
}

// MarshalJSONTo leaves an expired output out, since null could be taken for its value.
func (a *InvokeAnswer) MarshalJSONTo(enc *jsontext.Encoder) error {
	if !a.PayloadsExpired {
		return errors.ErrUnsupported
	}
	type fields InvokeAnswer
	return json.MarshalEncode(enc, struct {
		*fields
		Output jsontext.Value `json:"output,omitzero"`
	}{fields: (*fields)(a)})
}
