package bolt

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/parley-relay/parley/internal/format/wire"
	"github.com/parley-relay/parley/store"
)

// Invocations and audit entries are stored as their fields in a fixed order, which
// these two functions give for reading and writing alike. The order is part of the format.

func invocationFields(c *codec, inv *store.Invocation) {
	c.id(&inv.Target)
	c.id(&inv.Caller)
	c.id(&inv.CapabilityID)
	c.id(&inv.GrantID)
	c.string((*string)(&inv.Phase))
	c.bool(&inv.Push)
	c.int(&inv.Deliveries)
	c.id(&inv.LeaseID)
	c.int(&inv.LeaseSecs)
	c.time(&inv.Until)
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
	jsonField(c, &inv.Detail, inv.Detail == store.Detail{})
	if !c.reading || len(c.buf) > 0 { // a row of format 2 ends before these
		c.int(&inv.Input.MessageSize)
		c.int(&inv.Output.MessageSize)
	}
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
	jsonField(c, &e.Metadata, len(e.Metadata) == 0)
}

var errCorrupt = errors.New("a stored row is corrupt")

// codec appends fields to buf or, when reading, takes them from it.
type codec struct {
	buf     []byte
	reading bool
	err     error
}

func newWriter() codec { return codec{buf: make([]byte, 0, 288)} }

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
	micros = c.varint(micros)
	if c.reading && micros != 0 {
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
	switch {
	case c.reading:
		*v = idString(c.span(nil))
	case *v == "":
		c.span(nil)
	default:
		id, err := parseID(*v)
		c.span(id[:])
		c.fail(err)
	}
}

// jsonField works on a copy, or every record would escape to the heap for the few that have the field.
func jsonField[T any](c *codec, v *T, empty bool) {
	var data []byte
	if !c.reading && !empty {
		var err error
		data, err = wire.Marshal(new(*v))
		c.fail(err)
	}
	data = c.span(data)
	if c.reading && len(data) > 0 {
		var read T
		c.fail(wire.Unmarshal(data, &read))
		*v = read
	}
}

func (c *codec) fail(err error) { c.err = cmp.Or(c.err, err) }

const idSize = 16

func parseID(s string) (uuid.UUID, error) {
	if len(s) != len("00000000-0000-0000-0000-000000000000") { // Parse takes other forms too
		return uuid.Nil, fmt.Errorf("not an id: %q", s)
	}
	return uuid.Parse(s)
}

// idBytes returns nil for what is not an id.
func idBytes(s string) []byte {
	if id, err := parseID(s); err == nil {
		return id[:]
	}
	return nil
}

// sortedIDs returns ids as keys begin with them, in order.
func sortedIDs(ids []string) []string {
	sorted := make([]string, len(ids))
	for i, id := range ids {
		sorted[i] = string(idBytes(id))
	}
	slices.Sort(sorted)
	return sorted
}

func idString(b []byte) string {
	if len(b) != idSize {
		return ""
	}
	return uuid.UUID(b).String()
}
