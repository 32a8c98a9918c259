package schema

import (
	"cmp"
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/parley-relay/parley/internal/format/wire"
)

// These keep an example small and shallow, whatever the schemas say.
const (
	maxExampleSteps   = 120
	maxExampleHint    = 1000 // bytes
	maxExampleChoices = 200
)

// Example makes up a small input for a capability's schema and a grant's constraints, if it has any,
// and reports whether it fits both. Patterns and the like are beyond it, unless a schema gives an example.
func Example(inputSchema, constraints json.RawMessage) (payload json.RawMessage, fits bool) {
	if wire.IsNull(constraints) {
		constraints = json.RawMessage(None)
	}
	terms := Constraints{Text: constraints, InputSchema: inputSchema}
	roots := present([]*node{compiledSchema(inputSchema).root, terms.compiled().root})
	payload = json.RawMessage("{}")
	for _, useHints := range []bool{true, false} { // one schema's example may break another's bounds
		m := exampleMaker{useHints: useHints, partsLeft: maxExampleSteps}
		if m.run(len(inputSchema)+len(constraints), func() { payload = wire.MustMarshal(m.value(roots, objectKind)) }) != nil {
			continue
		}
		if Check(inputSchema, payload) == nil && terms.Check(payload) == nil {
			return payload, true
		}
	}
	return payload, false
}

type exampleMaker struct {
	meter
	useHints  bool
	partsLeft int // since a schema may refer to itself
}

// flatten returns every node that applies to one value, taking the first of any alternatives.
func (m *exampleMaker) flatten(nodes []*node) (flat []*node) {
	for _, n := range nodes {
		if n != nil && m.partsLeft > 0 {
			m.partsLeft--
			more := slices.Concat(n.always(), n.anyOf[:min(len(n.anyOf), 1)], n.oneOf[:min(len(n.oneOf), 1)])
			flat = append(append(flat, n), m.flatten(more)...)
		}
	}
	return flat
}

// keyword pays for reading one from a node's text.
func (m *exampleMaker) keyword(n *node, name string) value {
	m.scan(n.source)
	return n.keyword(name)
}

// value makes one for all the nodes, of the usual type unless they name another.
func (m *exampleMaker) value(nodes []*node, usual kinds) any {
	nodes = m.flatten(nodes)
	if given := m.given(nodes); given != nil {
		return json.RawMessage(given)
	}
	switch types := cmp.Or(typesOf(nodes), usual); {
	case types&objectKind != 0:
		return m.object(nodes)
	case types&arrayKind != 0:
		return m.array(nodes)
	case types&stringKind != 0:
		return m.text(nodes)
	case types&numberKind != 0:
		return exampleNumber(nodes)
	case types&booleanKind != 0:
		return true
	}
	return nil
}

// given returns a value that the nodes themselves name, if they do.
func (m *exampleMaker) given(nodes []*node) value {
	var named []value
	addAll := func(list value) {
		if list == nil || list.kind() != arrayKind {
			return
		}
		for i, item := range list.elements() {
			if i == maxExampleChoices/2 {
				break
			}
			named = append(named, item)
		}
	}
	for _, n := range nodes {
		named = append(named, m.keyword(n, "const"))
		if m.useHints {
			addAll(m.keyword(n, "examples"))
			named = append(named, m.keyword(n, "default"))
		}
		addAll(m.keyword(n, "enum"))
	}
	for _, v := range named[:min(len(named), maxExampleChoices)] {
		if v != nil && len(v) <= maxExampleHint && inEveryEnum(m.fingerprint(v), nodes) {
			return v
		}
	}
	return nil
}

func inEveryEnum(fingerprint uint64, nodes []*node) bool {
	for _, n := range nodes {
		for _, e := range n.enums {
			if !e.fingerprints[fingerprint] {
				return false
			}
		}
	}
	return true
}

func typesOf(nodes []*node) (implied kinds) {
	for _, n := range nodes {
		if n.types != 0 {
			return n.types.ofValues()
		}
		implied = cmp.Or(n.implied, implied)
	}
	return implied
}

func (m *exampleMaker) object(nodes []*node) map[string]any {
	object := map[string]any{}
	for _, n := range nodes {
		m.spend(4 * visitSteps * len(n.fields))
		for _, name := range slices.Sorted(maps.Keys(n.fields)) {
			if _, made := object[name]; made || !n.fields[name].required || m.partsLeft <= 0 {
				continue
			}
			m.partsLeft--
			var schemas []*node
			for _, other := range nodes {
				if f := other.fields[name]; f != nil {
					schemas = append(schemas, f.schema)
				}
			}
			object[name] = m.value(schemas, stringKind)
		}
	}
	return object
}

// sizeWithin brings a size within the nodes' bounds for one type.
func sizeWithin(nodes []*node, of kinds, usual int) int {
	most := maxExampleHint
	for _, n := range nodes {
		for _, s := range n.sizes {
			if s.of == of && s.isMax {
				most = min(most, s.limit)
			} else if s.of == of {
				usual = max(usual, s.limit)
			}
		}
	}
	return min(usual, most)
}

func (m *exampleMaker) array(nodes []*node) []any {
	var items []*node
	for _, n := range nodes {
		items = append(items, n.otherItems)
	}
	array := []any{}
	for length := sizeWithin(nodes, arrayKind, 1); len(array) < length && m.partsLeft > 0; m.partsLeft-- {
		array = append(array, m.value(items, stringKind))
	}
	return array
}

func exampleNumber(nodes []*node) float64 {
	low, high, step := -math.MaxFloat64, math.MaxFloat64, 0.0
	for _, n := range nodes {
		for _, b := range n.bounds {
			switch limit := b.limit.float(); b.keyword {
			case "minimum":
				low = max(low, limit)
			case "exclusiveMinimum":
				low = max(low, limit+1)
			case "maximum":
				high = min(high, limit)
			case "exclusiveMaximum":
				high = min(high, limit-1)
			default:
				step = max(step, limit)
			}
		}
	}
	number := max(min(max(1, low), high), -math.MaxFloat64)
	if multiple := math.Ceil(number/step) * step; !math.IsNaN(multiple) && !math.IsInf(multiple, 0) {
		return multiple
	}
	return number
}

var formatExamples = map[string]string{
	"date": "2030-01-31", "time": "09:00:00Z", "date-time": "2030-01-31T09:00:00Z", "duration": "PT30M",
	"email": "ada@example.com", "uri": "https://example.com/", "uuid": "00000000-0000-4000-8000-000000000000",
}

func (m *exampleMaker) text(nodes []*node) string {
	text := "hello"
	for _, n := range nodes {
		if format := m.keyword(n, "format"); format != nil {
			text = cmp.Or(formatExamples[string(format.text())], text)
		}
	}
	length := sizeWithin(nodes, stringKind, len(text))
	return (text + strings.Repeat("o", length))[:length]
}
