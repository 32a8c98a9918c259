package wire

import jsonv2 "encoding/json/v2"

// UnmarshalAnyCase is [Unmarshal] for protocols whose peers write both camelCase and
// snake_case. One field under both spellings is a repeated key.
func UnmarshalAnyCase(data []byte, v any) error {
	return explain(jsonv2.Unmarshal(data, v, jsonv2.MatchCaseInsensitiveNames(true)))
}
