package schema

import (
	"bytes"
	"encoding/json"
	"hash/maphash"
)

// Overlay lays the members of one object over those of another, without decoding either.
// If they are not both objects, it returns top. Both must have been through wire.Compact.
func Overlay(base, top json.RawMessage) json.RawMessage {
	if value(base).kind() != objectKind || value(top).kind() != objectKind {
		return top
	}
	replaced := map[uint64]struct{}{}
	for name := range value(top).members() {
		replaced[maphash.Bytes(seed, name)] = struct{}{}
	}
	joined := bytes.NewBuffer(make([]byte, 0, len(base)+len(top)))
	joined.Write(top[:len(top)-1])
	for name, member := range value(base).members() {
		if _, found := replaced[maphash.Bytes(seed, name)]; found {
			continue
		}
		if joined.Len() > 1 {
			joined.WriteByte(',')
		}
		joined.Write(name)
		joined.WriteByte(':')
		joined.Write(member)
	}
	joined.WriteByte('}')
	return joined.Bytes()
}
