package postgres

import "github.com/jackc/pgx/v5"

func (r *reader) Payloads(ids ...string) map[string][]byte {
	if len(ids) == 0 {
		return nil
	}
	bodies := make(map[string][]byte, len(ids))
	all(r, func(row pgx.CollectableRow) (payloadID string, err error) {
		var body []byte
		err = row.Scan(id(&payloadID), &body)
		bodies[payloadID] = body
		return payloadID, err
	}, "SELECT id, body FROM payloads WHERE id = ANY ($1)", idArray(ids))
	return bodies
}

// selectWithin gives each payload's size, and its body only if all fit. Measuring a body does not read it.
const selectWithin = `SELECT id, octet_length(body), CASE WHEN sum(octet_length(body)) OVER () <= $2 THEN body END
FROM payloads WHERE id = ANY ($1)`

func (r *reader) PayloadsWithin(limit int, ids ...string) (bodies map[string][]byte, size int) {
	if len(ids) == 0 {
		return nil, 0
	}
	bodies = make(map[string][]byte, len(ids))
	sizes := all(r, func(row pgx.CollectableRow) (length int, err error) {
		var payloadID string
		var body []byte
		err = row.Scan(id(&payloadID), &length, &body)
		bodies[payloadID] = body
		return length, err
	}, selectWithin, idArray(ids), limit)
	for _, length := range sizes {
		size += length
	}
	if size > limit {
		return nil, size
	}
	return bodies, size
}

var insertPayloads = "INSERT INTO payloads " + fromArrays("uuid bytea")

func (t *tx) PutPayload(payloadID string, body []byte) {
	t.add(&t.batch.payloads, id(&payloadID), body)
}

func (t *tx) DeletePayload(payloadID string) {
	t.exec("DELETE FROM payloads WHERE id = $1", id(&payloadID))
}
