package wire

import jsonv2 "encoding/json/v2"

// UnmarshalAnyCase is [Unmarshal] for protocols whose peers write both camelCase and
// snake_case. One field under both spellings is a repeated key.
func UnmarshalAnyCase(data []byte, v any) error {
	return explain(jsonv2.Unmarshal(data, v, jsonv2.MatchCaseInsensitiveNames(true)))
}

// UnmarshalExactlyAnyCase is [UnmarshalAnyCase] that refuses an unknown field.
func UnmarshalExactlyAnyCase(data []byte, v any) error {
	return explain(jsonv2.Unmarshal(data, v, exactly, jsonv2.MatchCaseInsensitiveNames(true)))
}
