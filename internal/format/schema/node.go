package schema

import (
	"regexp/syntax"
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// node is a compiled schema or subschema, in one form for all drafts. It never changes
// once it is in the cache, so checks share it.
type node struct {
	source  value
	never   bool  // it is the schema false
	types   kinds // as declared; none means any
	implied kinds // the types that its other keywords speak of
	enums   []enum
	bounds  []bound // on a number
	sizes   []size  // on a string, an array or an object
	pattern *syntax.Prog
	format  *jsonschema.Format

	// These apply to the same value.
	ref, not                   *node
	allOf, anyOf, oneOf        []*node
	anyOfUnion, oneOfUnion     *union
	condition, then, otherwise *node

	// These apply to an object.
	fields                map[string]*field
	folded                map[string]bool // in constraints, the [fold] of each field's name
	required              int             // how many of the fields are
	patternFields         []patternField
	otherFields           *node
	propertyNames         *node
	unevaluatedProperties *node

	// These apply to an array.
	firstItems               []*node
	otherItems               *node
	unevaluatedItems         *node
	contains                 *node
	minContains, maxContains int
	containsEvaluates        bool
	uniqueItems              bool
}

// enum is an enum or a const.
type enum struct {
	keyword      string
	listed       value
	fingerprints map[uint64]bool
}

type bound struct {
	keyword string
	limit   decimal
}

type size struct {
	keyword string
	of      kinds
	isMax   bool
	limit   int
}

// field is all that a schema says of one member of an object.
type field struct {
	schema     *node
	required   bool
	dependents []*node // these apply to the object if it has the member
}

type patternField struct {
	pattern *syntax.Prog
	schema  *node
}

// field returns the entry for a name, which it adds if need be.
func (n *node) field(name string) *field {
	if n.fields == nil {
		n.fields = map[string]*field{}
	}
	if n.fields[name] == nil {
		n.fields[name] = &field{}
	}
	return n.fields[name]
}

func (n *node) require(name string) {
	if f := n.field(name); !f.required {
		f.required = true
		n.required++
	}
}

// keyword returns what the schema's text gives for a keyword, or nil.
func (n *node) keyword(name string) value {
	if n.source.kind() != objectKind {
		return nil
	}
	return n.source.member(name)
}

// always returns the subschemas that the same value must also fit.
func (n *node) always() []*node { return present(append([]*node{n.ref}, n.allOf...)) }

// sometimes returns the subschemas that the same value may have to fit.
func (n *node) sometimes() []*node {
	nodes := slices.Concat(n.anyOf, n.oneOf, []*node{n.then, n.otherwise})
	for _, f := range n.fields {
		nodes = append(nodes, f.dependents...)
	}
	return present(nodes)
}

// ofItems returns the subschemas that apply to an array's items.
func (n *node) ofItems() []*node {
	return present(append([]*node{n.otherItems, n.unevaluatedItems, n.contains}, n.firstItems...))
}

// ofUnnamed returns the subschemas that apply to members which the schema does not name.
func (n *node) ofUnnamed() []*node {
	nodes := []*node{n.otherFields, n.unevaluatedProperties}
	for _, p := range n.patternFields {
		nodes = append(nodes, p.schema)
	}
	return present(nodes)
}

// subschemas returns every subschema that n applies to anything.
func (n *node) subschemas() []*node {
	nodes := slices.Concat(n.always(), n.sometimes(), n.ofItems(), n.ofUnnamed(), []*node{n.not, n.condition, n.propertyNames})
	for _, f := range n.fields {
		nodes = append(nodes, f.schema)
	}
	return present(nodes)
}

func present(nodes []*node) []*node {
	return slices.DeleteFunc(nodes, func(n *node) bool { return n == nil })
}
