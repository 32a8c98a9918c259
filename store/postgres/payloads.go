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

var insertPayloads = "INSERT INTO payloads " + fromArrays("uuid bytea")

func (t *tx) PutPayload(payloadID string, body []byte) {
	t.add(&t.batch.payloads, id(&payloadID), body)
}

func (t *tx) DeletePayload(payloadID string) {
	t.exec("DELETE FROM payloads WHERE id = $1", id(&payloadID))
}
