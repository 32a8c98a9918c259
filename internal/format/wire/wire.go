// Package wire owns how Parley reads and writes JSON: strictly, so that no two
// readers see different values, and without rewriting a payload's numbers.
package wire

import (
	"bytes"
	"encoding/json"
	"encoding/json/jsontext"
	jsonv2 "encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"reflect"

	"golang.org/x/text/encoding/unicode"

	"github.com/parley-relay/parley/api"
)

// Text that is not UTF-8, such as a gateway's error page, is mended on the way out.
// Equal values give equal bytes.
var writing = jsonv2.JoinOptions(jsonv2.Deterministic(true), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

// Marshal encodes v.
func Marshal(v any) ([]byte, error) { return jsonv2.Marshal(v, writing) }

// Write encodes v to w.
func Write(w io.Writer, v any) error { return jsonv2.MarshalWrite(w, v, writing) }

// MustMarshal encodes a value whose type, and whose raw parts, are known to encode.
func MustMarshal(v any) json.RawMessage {
	data, err := Marshal(v)
	if err != nil {
		panic(fmt.Sprintf("encode %T: %v", v, err))
	}
	return data
}

// Unmarshal decodes data into v. It refuses repeated keys and text that is not UTF-8.
func Unmarshal(data []byte, v any) error {
	return explain(jsonv2.Unmarshal(data, v))
}

// UnmarshalLoosely is [Unmarshal] that lets keys repeat, for a document whose raw parts are checked elsewhere.
func UnmarshalLoosely(data []byte, v any) error {
	return explain(jsonv2.Unmarshal(data, v, jsontext.AllowDuplicateNames(true)))
}

// UnmarshalOuter is [Unmarshal] for a request whose raw parts go on to [Compact]. It leaves
// a key that is repeated within a part to that, which can blame the part.
func UnmarshalOuter(data []byte, v any) error {
	err := decodeWithin(data, v, api.MaxItems)
	if repeatsNestedKey(err) {
		return UnmarshalLooselyWithin(data, v, api.MaxItems)
	}
	return explain(err)
}

// IsNull reports whether a raw value is absent or null.
func IsNull(raw json.RawMessage) bool { return len(raw) == 0 || string(raw) == "null" }

// Compact checks a payload and returns it without whitespace. Numbers keep their digits.
// Strings are spelled as [Marshal] spells them, so a payload has one hash at both ends.
func Compact(raw []byte) (json.RawMessage, error) {
	value := jsontext.Value(bytes.Clone(raw))
	if err := value.Compact(jsontext.AllowDuplicateNames(false), jsontext.AllowInvalidUTF8(false), jsontext.PreserveRawStrings(false)); err != nil {
		return nil, explain(err)
	}
	if bytes.Count(value, []byte("["))+bytes.Count(value, []byte("{")) <= api.MaxDepth {
		return value, nil
	}
	dec := jsontext.NewDecoder(bytes.NewBuffer(value), jsontext.AllowDuplicateNames(true))
	for dec.StackDepth() <= api.MaxDepth {
		if _, err := dec.ReadToken(); err != nil {
			return value, nil //nolint:nilerr // the value is valid, so this is its end
		}
	}
	return nil, fmt.Errorf("nested deeper than the limit of %d levels", api.MaxDepth)
}

// explain words a decoding error for whoever wrote the JSON, without Go's type names.
func explain(err error) error {
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		if errors.Is(err, jsontext.ErrDuplicateName) {
			return fmt.Errorf("the key at %s is repeated", syntax.JSONPointer)
		}
		return fmt.Errorf("not valid JSON at byte %d: %w", syntax.ByteOffset, syntax.Err)
	}
	if semantic, ok := errors.AsType[*jsonv2.SemanticError](err); ok && semantic.GoType != nil {
		where := string(semantic.JSONPointer)
		if where == "" {
			where = "the document"
		}
		if api.CodeOf(semantic.Err) != "" { // a type of ours, in its own words
			return fmt.Errorf("%s %w", where, semantic.Err)
		}
		if errors.Is(err, jsonv2.ErrUnknownName) {
			return fmt.Errorf("%.100s is not a known field; %s", where, advise(semantic.GoType, semantic.JSONPointer.LastToken()))
		}
		return fmt.Errorf("%s must be %s", where, describe(semantic.GoType))
	}
	return err
}

func describe(t reflect.Type) string {
	switch t.Kind() {
	case reflect.String:
		return "a string"
	case reflect.Bool:
		return "true or false"
	case reflect.Slice:
		return "an array"
	case reflect.Struct, reflect.Map:
		if t.String() == "time.Time" {
			return "a time such as 2030-01-31T09:00:00Z"
		}
		return "an object"
	default:
		return "a whole number"
	}
}

// UnmarshalAnyCase is [Unmarshal] for protocols whose peers write both camelCase and
// snake_case. One field under both spellings is a repeated key. It reads up to [api.MaxItems].
func UnmarshalAnyCase(data []byte, v any) error {
	return explain(decodeWithin(data, v, api.MaxItems, jsonv2.MatchCaseInsensitiveNames(true)))
}

// UnmarshalExactlyAnyCase is [UnmarshalAnyCase] that refuses an unknown field.
func UnmarshalExactlyAnyCase(data []byte, v any) error {
	return explain(decodeWithin(data, v, api.MaxItems, exactly, jsonv2.MatchCaseInsensitiveNames(true)))
}

var writingExactly = jsonv2.JoinOptions(writing, jsontext.AllowInvalidUTF8(false))

// MarshalExactly is [Marshal] for what must arrive as it was given: it refuses text that is not UTF-8.
func MarshalExactly(v any) ([]byte, error) { return jsonv2.Marshal(v, writingExactly) }

// FileText returns a file as UTF-8, following the byte order mark that some editors write.
// It replaces nothing: a file that is not what its mark says stays invalid, for its reader to refuse.
func FileText(data []byte) []byte {
	var order unicode.Endianness
	switch {
	case bytes.HasPrefix(data, []byte("\xff\xfe")):
		order = unicode.LittleEndian
	case bytes.HasPrefix(data, []byte("\xfe\xff")):
		order = unicode.BigEndian
	default:
		return bytes.TrimPrefix(data, []byte("\uFEFF"))
	}
	utf16 := unicode.UTF16(order, unicode.ExpectBOM)
	text, err := utf16.NewDecoder().Bytes(data)
	if err != nil {
		return data
	}
	// The decoder replaces what it cannot read, which shows when the text is encoded again.
	again, err := utf16.NewEncoder().Bytes(text)
	if err != nil || !bytes.Equal(again, data) {
		return data
	}
	return text
}
