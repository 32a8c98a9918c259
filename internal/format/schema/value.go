package schema

import (
	"bytes"
	"encoding/json/jsontext"
	"iter"
	"strings"
)

// value is the text of one valid JSON value. Payloads are judged where they lie,
// since decoding one into maps and slices takes many times its size.
type value []byte

// kinds is a set of JSON types.
type kinds uint8

const (
	nullKind kinds = 1 << iota
	booleanKind
	numberKind
	integerKind // never the kind of a value, which is numberKind
	stringKind
	arrayKind
	objectKind
)

// kindNames is in the order of the bits above.
var kindNames = []string{"null", "boolean", "number", "integer", "string", "array", "object"}

func (k kinds) String() string {
	var names []string
	for i, name := range kindNames {
		if k&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	return strings.Join(names, " or ")
}

// ofValues returns the kinds that values of these types have.
func (k kinds) ofValues() kinds {
	if k&integerKind != 0 {
		return k&^integerKind | numberKind
	}
	return k
}

func (v value) kind() kinds {
	switch v[0] {
	case '{':
		return objectKind
	case '[':
		return arrayKind
	case '"':
		return stringKind
	case 't', 'f':
		return booleanKind
	case 'n':
		return nullKind
	}
	return numberKind
}

// text returns what a string says. It copies only a string that has escapes.
func (v value) text() []byte {
	if bytes.IndexByte(v, '\\') < 0 {
		return v[1 : len(v)-1]
	}
	text, _ := jsontext.AppendUnquote(make([]byte, 0, len(v)), v) // it is valid
	return text
}

// elements yields an array's items, each with its index.
func (v value) elements() iter.Seq2[int, value] {
	return func(yield func(int, value) bool) {
		item, rest := cut(v[1:])
		for i := 0; len(item) > 0 && yield(i, item); i++ {
			item, rest = cut(rest)
		}
	}
}

// members yields an object's names, as JSON strings, each with its value.
func (v value) members() iter.Seq2[value, value] {
	return func(yield func(value, value) bool) {
		name, rest := cut(v[1:])
		for len(name) > 0 {
			var member value
			member, rest = cut(rest)
			if !yield(name, member) {
				return
			}
			name, rest = cut(rest)
		}
	}
}

// member returns the value of one of an object's members, or nil.
func (v value) member(wanted string) value {
	for name, member := range v.members() {
		if string(name.text()) == wanted {
			return member
		}
	}
	return nil
}

// count returns how many items or members v has.
func (v value) count() int {
	n := 0
	for range v.elements() {
		n++
	}
	if v.kind() == objectKind {
		return n / 2 // names were counted too
	}
	return n
}

// cut splits off the next value. It is empty at the end of the enclosing array or object.
func cut(text []byte) (first value, rest []byte) {
	for len(text) > 0 && (text[0] == ',' || text[0] == ':' || text[0] <= ' ') {
		text = text[1:]
	}
	depth := 0
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '"':
			i = closingQuote(text, i)
		case '{', '[':
			depth++
		case '}', ']':
			if depth == 0 {
				return text[:i], text[i:]
			}
			depth--
		case ',', ':', ' ', '\t', '\r', '\n':
			if depth == 0 {
				return text[:i], text[i:]
			}
		}
	}
	return text, nil
}

func closingQuote(text []byte, opening int) int {
	end := opening + 1 + max(bytes.IndexByte(text[opening+1:], '"'), 0)
	if text[end-1] != '\\' {
		return end
	}
	for end = opening + 1; end < len(text) && text[end] != '"'; end++ {
		if text[end] == '\\' {
			end++
		}
	}
	return end
}
