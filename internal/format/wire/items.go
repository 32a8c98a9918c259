package wire

import (
	"bytes"
	"encoding/json/jsontext"
	jsonv2 "encoding/json/v2"
	"errors"
	"fmt"
)

// ErrTooManyItems refuses a document that would take far more memory decoded than it has bytes.
var ErrTooManyItems = errors.New("it has too many items")

// mostFields is more than any struct has. An object's members past it are those of a map.
const mostFields = 64

// UnmarshalWithin is [Unmarshal] for what a stranger wrote. It stops at the first item of
// a list or a map past the limit. What a raw value holds is not decoded, and does not count.
func UnmarshalWithin(data []byte, v any, limit int) error {
	return explain(decodeWithin(data, v, limit))
}

// UnmarshalLooselyWithin is [UnmarshalWithin] that lets keys repeat.
func UnmarshalLooselyWithin(data []byte, v any, limit int) error {
	return explain(decodeWithin(data, v, limit, jsontext.AllowDuplicateNames(true)))
}

func decodeWithin(data []byte, v any, limit int, options ...jsonv2.Options) error {
	if !mayExceed(data, limit) { // as nearly all do not, and counting is slow
		return jsonv2.Unmarshal(data, v, options...)
	}
	items := 0
	count := jsonv2.UnmarshalFromFunc(func(dec *jsontext.Decoder, into any) error {
		if isItem(dec, into) {
			items++
		}
		if items > limit {
			return ErrTooManyItems
		}
		return errors.ErrUnsupported // so the value is decoded as usual
	})
	joined := jsonv2.JoinOptions(options...)
	others, _ := jsonv2.GetOption(joined, jsonv2.WithUnmarshalers)
	err := jsonv2.Unmarshal(data, v, joined, jsonv2.WithUnmarshalers(jsonv2.JoinUnmarshalers(count, others)))
	if items > limit {
		return fmt.Errorf("%w: the limit is %d parts, events and other items of lists, outside its payloads", ErrTooManyItems, limit)
	}
	return err
}

// mayExceed relies on each item's following a comma or a bracket.
func mayExceed(data []byte, limit int) bool {
	return len(data) > limit && bytes.Count(data, []byte(","))+bytes.Count(data, []byte("["))+bytes.Count(data, []byte("{")) > limit
}

// isItem reports whether the decoder's next value makes a list or a map longer.
func isItem(dec *jsontext.Decoder, into any) bool {
	_, untyped := into.(*any)
	container, tokens := dec.StackIndex(dec.StackDepth())
	isValue := tokens%2 == 1 // and not a member's name
	return container == '[' || (container == '{' && isValue && (untyped || tokens > 2*mostFields))
}
