package wire

import (
	jsonv2 "encoding/json/v2"

	"github.com/parley-relay/parley/api"
)

// UnmarshalAnyCase is [Unmarshal] for protocols whose peers write both camelCase and
// snake_case. One field under both spellings is a repeated key. It reads up to [api.MaxItems].
func UnmarshalAnyCase(data []byte, v any) error {
	return explain(decodeWithin(data, v, api.MaxItems, jsonv2.MatchCaseInsensitiveNames(true)))
}

// UnmarshalExactlyAnyCase is [UnmarshalAnyCase] that refuses an unknown field.
func UnmarshalExactlyAnyCase(data []byte, v any) error {
	return explain(decodeWithin(data, v, api.MaxItems, exactly, jsonv2.MatchCaseInsensitiveNames(true)))
}
