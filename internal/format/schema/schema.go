// Package schema owns checking payloads against the JSON Schemas that users supply.
// Neither is trusted: a schema reads no file or URL, and both compiling and checking
// have a bounded cost.
//
// That is why the package has a validator of its own. A library's cannot be stopped, decodes
// the payload and lists every fault, which takes a hundred times the payload's size. The
// tests hold this one to the same answers as such a library.
//
// A schema is compiled into nodes (compile.go, keyword.go), against which a checker judges
// a payload's text (check.go) while a meter counts its work. A grant's [Constraints] are also
// reviewed by themselves (review.go) and against the capability's schema (fit.go).
package schema

import (
	"encoding/json"
	"errors"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/format/wire"
)

// None is the schema that accepts anything.
const None = "{}"

// Parse checks a schema and returns the form to store.
func Parse(raw json.RawMessage) (json.RawMessage, error) {
	text, err := wire.Compact(raw)
	switch {
	case err != nil:
		return nil, err
	case len(text) > api.MaxSchema:
		return nil, errors.New("it is larger than the limit of 256 KiB")
	case text[0] != '{':
		return nil, errors.New("it must be a JSON object")
	}
	return text, compile(text, false).err
}

// Check reports where a payload, which must be valid JSON, fails a schema that has passed [Parse].
func Check(schema, payload json.RawMessage) error {
	if string(schema) == None {
		return nil
	}
	found := compiledSchema(schema)
	if found.err != nil { // an earlier release stored it
		return errors.New("the schema itself cannot be used, and its owner must change it: " + found.err.Error())
	}
	return judge(found.root, payload, false)
}

func judge(root *node, payload []byte, isConstraints bool) error {
	c := &checker{isConstraints: isConstraints}
	var result verdict
	err := c.run(len(payload), func() { result = c.check(root, payload, nil) })
	if c.hugeNumber != nil {
		return errorAt(pathOf(c.hugeNumber, payload), err.Error())
	}
	if err != nil {
		return err
	}
	if result != yes {
		return explain(c.faults, payload)
	}
	return nil
}
