package bolt

import (
	"encoding/binary"
	"math"
	"slices"
)

// chunkSize splits large bodies. bbolt rewrites a value whenever a neighbour in its
// page changes, and needs one unbroken run of free pages for it.
const chunkSize = 63 << 10

func (t *tx) Payloads(ids ...string) map[string][]byte {
	bodies, _ := t.PayloadsWithin(math.MaxInt, ids...)
	return bodies
}

func (t *tx) PayloadsWithin(limit int, ids ...string) (bodies map[string][]byte, size int) {
	chunks := make([][][]byte, len(ids)) // these point into the mapped file
	for i, id := range ids {
		prefix := idBytes(id)
		if prefix == nil {
			continue
		}
		for number, chunk := range t.scan(logBucket, prefix, nil, false) {
			if len(number) > 0 { // or it is an audit entry
				chunks[i] = append(chunks[i], chunk)
				size += len(chunk)
			}
		}
	}
	if size > limit {
		return nil, size
	}
	bodies = make(map[string][]byte, len(ids))
	for i, id := range ids {
		if chunks[i] != nil {
			bodies[id] = slices.Concat(chunks[i]...)
		}
	}
	return bodies, size
}

func (t *tx) PutPayload(id string, body []byte) {
	var n uint16
	for chunk := range slices.Chunk(body, chunkSize) {
		t.put(logBucket, binary.BigEndian.AppendUint16(idBytes(id), n), chunk)
		n++
	}
}

func (t *tx) DeletePayload(id string) {
	for n := uint16(0); t.err == nil; n++ {
		key := binary.BigEndian.AppendUint16(idBytes(id), n)
		if t.bucket(logBucket).Get(key) == nil {
			return
		}
		t.delete(logBucket, key)
	}
}
