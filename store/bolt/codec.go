package bolt

import (
	"encoding/binary"
	"errors"
	"time"

	"github.com/google/uuid"

	"github.com/parley-relay/parley/internal/wire"
	"github.com/parley-relay/parley/store"
)

// Invocations and audit entries are stored as their fields in a fixed order, which
// these two functions give for reading and writing alike. The order is part of the format.

func invocationFields(c *codec, inv *store.Invocation) {
	c.id(&inv.Target)
	c.id(&inv.Caller)
	c.id(&inv.CapabilityID)
	c.id(&inv.GrantID)
	c.string((*string)(&inv.Status))
	c.bool(&inv.Push)
	c.int(&inv.Deliveries)
	c.id(&inv.LeaseID)
	c.int(&inv.LeaseSecs)
	c.time(&inv.LeaseUntil)
	c.time(&inv.CreatedAt)
	c.time(&inv.ClaimedAt)
	c.time(&inv.EndedAt)
	c.time(&inv.Deadline)
	for _, p := range [...]*store.Payload{&inv.Input, &inv.Output} {
		c.id(&p.ID)
		c.int(&p.Size)
		c.bytes(&p.SHA256)
	}
	c.bytes(&inv.Salt)
	c.json(&inv.Detail, inv.Detail == store.Detail{})
}

func auditFields(c *codec, e *store.AuditEntry) {
	c.time(&e.At)
	c.string((*string)(&e.Action))
	c.id(&e.ActorUser)
	c.id(&e.ActorAgent)
	c.id(&e.Account)
	c.id(&e.PeerAccount)
	c.id(&e.ResourceID)
	c.id(&e.TargetID)
	c.string(&e.Summary)
	c.bytes(&e.Digest)
	c.json(&e.Metadata, len(e.Metadata) == 0)
}

func encode[T any](t *tx, fields func(*codec, *T), v *T) []byte {
	c := codec{buf: make([]byte, 0, 320)}
	fields(&c, v)
	t.fail(c.err)
	return c.buf
}

func decode[T any](t *tx, fields func(*codec, *T), data []byte, v *T) {
	c := codec{buf: data, reading: true}
	fields(&c, v)
	t.fail(c.err)
}

var errCorrupt = errors.New("a stored row is corrupt")

// codec appends fields to buf or, when reading, takes them from it.
type codec struct {
	buf     []byte
	reading bool
	err     error
}

func (c *codec) varint(v int64) int64 {
	if !c.reading {
		c.buf = binary.AppendVarint(c.buf, v)
		return v
	}
	v, n := binary.Varint(c.buf)
	if n <= 0 {
		c.err = errCorrupt
		return 0
	}
	c.buf = c.buf[n:]
	return v
}

// span passes a run of bytes. What it reads points into the file.
func (c *codec) span(b []byte) []byte {
	n := c.varint(int64(len(b)))
	if !c.reading {
		c.buf = append(c.buf, b...)
		return b
	}
	if n < 0 || n > int64(len(c.buf)) {
		c.err = errCorrupt
		return nil
	}
	b, c.buf = c.buf[:n], c.buf[n:]
	return b
}

func (c *codec) int(v *int) { *v = int(c.varint(int64(*v))) }

func (c *codec) bool(v *bool) {
	var n int64
	if *v {
		n = 1
	}
	*v = c.varint(n) == 1
}

func (c *codec) time(v *time.Time) {
	var micros int64
	if !v.IsZero() {
		micros = v.UnixMicro()
	}
	if micros = c.varint(micros); c.reading && micros != 0 {
		*v = time.UnixMicro(micros).UTC()
	}
}

func (c *codec) string(v *string) {
	if b := c.span([]byte(*v)); c.reading {
		*v = string(b)
	}
}

func (c *codec) bytes(v *[]byte) {
	if b := c.span(*v); c.reading {
		*v = append([]byte(nil), b...)
	}
}

func (c *codec) id(v *string) {
	b := idBytes(*v)
	if b == nil && *v != "" {
		c.err = errors.New("not an id: " + *v)
	}
	if b = c.span(b); c.reading {
		*v = idString(b)
	}
}

func (c *codec) json(v any, empty bool) {
	var data []byte
	var err error
	if !empty {
		data, err = wire.Marshal(v)
	}
	if data = c.span(data); c.reading && len(data) > 0 {
		err = wire.Unmarshal(data, v)
	}
	if err != nil {
		c.err = err
	}
}

const idSize = 16

// idBytes returns nil for what is not an id.
func idBytes(s string) []byte {
	if len(s) != 36 {
		return nil
	}
	id, err := uuid.Parse(s)
	if err != nil {
		return nil
	}
	return id[:]
}

func idString(b []byte) string {
	if len(b) != idSize {
		return ""
	}
	return uuid.UUID(b).String()
}
