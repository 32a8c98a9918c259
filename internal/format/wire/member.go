package wire

import (
	"bytes"
	"encoding/json"
	"encoding/json/jsontext"
	"errors"
	"io"
)

// Member returns the last value that an object has under a name, without decoding the
// others. It returns nil if there is none, or if the document is not one valid object.
func Member(document []byte, name string) (value json.RawMessage) {
	dec := jsontext.NewDecoder(bytes.NewBuffer(document), jsontext.AllowDuplicateNames(true))
	if open, err := dec.ReadToken(); err != nil || open.Kind() != '{' {
		return nil
	}
	for dec.PeekKind() == '"' {
		key, err := dec.ReadToken()
		if err != nil {
			return nil
		}
		wanted := key.String() == name
		raw, err := dec.ReadValue()
		if err != nil {
			return nil
		}
		if wanted {
			end := int(dec.InputOffset())
			value = document[end-len(raw) : end : end]
		}
	}
	_, unclosed := dec.ReadToken()
	if _, err := dec.ReadToken(); unclosed != nil || !errors.Is(err, io.EOF) {
		return nil
	}
	return value
}
