package schema

import (
	"fmt"
	"hash/maphash"
)

// A few lines of nested anyOf or $ref can take exponential time, and a pattern can take
// its own size for each letter. So all work is counted, in steps of a few nanoseconds.
const (
	baseSteps    = 5_000_000
	stepsPerByte = 24

	visitSteps   = 5 // to apply a subschema, or to look at a member
	matchSteps   = 2 // to try one instruction of a pattern at one letter
	bytesPerStep = 4 // to read through text
)

var errTooCostly = fmt.Errorf("checking this value takes more than the limit of %d steps plus %d for each byte; "+
	"send less, or simplify the schema's patterns and its nested anyOf, oneOf, allOf and $ref", baseSteps, stepsPerByte)

// meter counts the steps of one job, and holds the buffers that the job reuses.
type meter struct {
	stepsLeft int
	digits    [32]byte
	matcher   matcher

	hugeNumber value // that halted the job, if one did
}

// halt is the panic that ends a job from any depth.
type halt struct{ err error }

// run does a job on size bytes, and returns the error that halted it, if one did.
func (m *meter) run(size int, job func()) (err error) {
	m.stepsLeft = baseSteps + stepsPerByte*size
	defer func() {
		switch caught := recover().(type) {
		case nil:
		case halt:
			err = caught.err
		default:
			panic(caught)
		}
	}()
	job()
	return nil
}

func (m *meter) spend(steps int) {
	m.stepsLeft -= steps
	if m.stepsLeft < 0 {
		panic(halt{errTooCostly})
	}
}

// scan pays for reading through v once.
func (m *meter) scan(v []byte) { m.spend(1 + len(v)/bytesPerStep) }

// text pays for reading a string, and returns what it says.
func (m *meter) text(v value) []byte {
	m.scan(v)
	text := v.text()
	if len(text) != len(v)-2 { // it had escapes, and was copied
		m.spend(visitSteps + len(v))
	}
	return text
}

// number reads a number, which is valid until the next is read.
func (m *meter) number(v value) decimal {
	m.spend(visitSteps + len(v)/2)
	d, err := parseDecimal(v, m.digits[:])
	if err != nil {
		m.hugeNumber = v
		panic(halt{err})
	}
	return d
}

var seed = maphash.MakeSeed()

// fingerprint is the same for values that JSON Schema calls equal, such as 1 and 1.0, or
// objects in another order. Its seed is secret, so nobody can choose values that collide.
func (m *meter) fingerprint(v value) uint64 {
	mix := func(a, b uint64) uint64 { return maphash.Comparable(seed, [2]uint64{a, b}) }
	m.spend(visitSteps)
	m.scan(v)
	var sum uint64
	switch v.kind() {
	case objectKind:
		for name, member := range v.members() {
			sum += mix(m.fingerprint(name), m.fingerprint(member))
		}
	case arrayKind:
		for _, item := range v.elements() {
			sum = mix(sum, m.fingerprint(item))
		}
	case stringKind:
		sum = maphash.Bytes(seed, m.text(v))
	case numberKind:
		d := m.number(v)
		sum = mix(maphash.Bytes(seed, d.digits), uint64(3*d.exponent+d.sign))
	default:
		sum = uint64(v[0])
	}
	return mix(uint64(v.kind()), sum)
}
