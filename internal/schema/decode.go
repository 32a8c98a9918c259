package schema

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"

	"encoding/json/jsontext"
)

// The validator compares numbers exactly, so 1e999999 would cost it a million digits.
const (
	maxDigits   = 1000
	maxExponent = 1000
)

// decode reads JSON that has been through wire.Compact into the values that the
// validator takes, with every number exact.
func decode(data []byte) (any, error) {
	return decodeValue(jsontext.NewDecoder(bytes.NewBuffer(data), jsontext.AllowDuplicateNames(true)))
}

func decodeValue(dec *jsontext.Decoder) (any, error) {
	if dec.PeekKind() == '0' {
		return decodeNumber(dec)
	}
	token, err := dec.ReadToken()
	if err != nil {
		return nil, err
	}
	switch token.Kind() {
	case '{':
		object := map[string]any{}
		for dec.PeekKind() != '}' {
			if token, err = dec.ReadToken(); err != nil {
				return nil, err
			}
			name := token.String()
			if object[name], err = decodeValue(dec); err != nil {
				return nil, err
			}
		}
		_, err = dec.ReadToken()
		return object, err
	case '[':
		array := []any{}
		for dec.PeekKind() != ']' {
			element, err := decodeValue(dec)
			if err != nil {
				return nil, err
			}
			array = append(array, element)
		}
		_, err = dec.ReadToken()
		return array, err
	case '"':
		return token.String(), nil
	case 't', 'f':
		return token.Bool(), nil
	}
	return nil, nil
}

func decodeNumber(dec *jsontext.Decoder) (any, error) {
	digits, err := dec.ReadValue()
	if err != nil {
		return nil, err
	}
	var exponent int
	if at := bytes.IndexAny(digits, "eE"); at >= 0 {
		exponent, _ = strconv.Atoi(string(digits[at+1:])) // out of range gives the extreme
	}
	if len(digits) > maxDigits || exponent > maxExponent || exponent < -maxExponent {
		return nil, fmt.Errorf("at %s: a schema can judge numbers of up to %d digits, with exponents up to %d",
			dec.StackPointer(), maxDigits, maxExponent)
	}
	return json.Number(digits), nil
}
