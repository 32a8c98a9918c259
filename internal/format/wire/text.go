package wire

import (
	"bytes"
	"encoding/json/jsontext"
	jsonv2 "encoding/json/v2"

	"golang.org/x/text/encoding/unicode"
)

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
