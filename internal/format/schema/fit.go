package schema

import (
	"encoding/json/jsontext"
	"maps"
	"slices"
)

// fitter lays constraints beside a capability's input schema. It finds a field that the
// capability does not have, since a bound on that would never apply.
type fitter struct {
	checker
	visited map[pairing]bool
	// defaulted are the bounded fields whose default, in the capability's schema, is outside the bound.
	defaulted map[*node][]string
}

type pairing struct {
	constraint, firstOffered *node
	always                   bool
}

// fit returns the first mismatch. It also makes the constraints require each field that a
// caller could take outside its bound just by leaving it out.
func fit(constraints, input *node) error {
	f := &fitter{isConstraints: true, visited: map[pairing]bool{}, defaulted: map[*node][]string{}}
	err := f.run(len(constraints.source)+len(input.source), func() { f.compare(constraints, []*node{input}, "", true) })
	for n, names := range f.defaulted {
		for _, name := range names {
			n.require(name)
		}
	}
	return err
}

// compare takes the capability's subschemas for the value at path. always is false within an alternative.
func (f *fitter) compare(n *node, offered []*node, path jsontext.Pointer, always bool) {
	f.spend(10*visitSteps + len(path))
	if len(offered) == 0 || f.visited[pairing{n, offered[0], always}] {
		return
	}
	f.visited[pairing{n, offered[0], always}] = true
	if declared := offered[0].types; always && len(offered) == 1 && declared != 0 && n.implied != 0 && declared.ofValues()&n.implied == 0 {
		panic(halt{errorAt(path, brief(n.source)+" restricts the type "+n.implied.String()+", and the capability's schema has "+declared.String()+" here")})
	}
	for _, sub := range n.always() {
		f.compare(sub, offered, path, always)
	}
	for _, sub := range present(append(n.sometimes(), n.not, n.condition)) {
		f.compare(sub, offered, path, false)
	}
	if n.implied&(objectKind|arrayKind) == 0 && n.fields == nil {
		return
	}
	var items, unnamed []*node
	offered = f.flatten(offered)
	for _, o := range offered {
		items = append(items, o.ofItems()...)
		unnamed = append(unnamed, o.ofUnnamed()...)
	}
	f.spend(len(items) + len(unnamed))
	for _, sub := range n.ofItems() {
		f.compare(sub, items, path+"/*", always && sub == n.otherItems && n.firstItems == nil)
	}
	for _, sub := range n.ofUnnamed() {
		f.compare(sub, unnamed, path+"/*", false)
	}
	for _, name := range slices.Sorted(maps.Keys(n.fields)) {
		f.compareField(n, name, offered, path.AppendToken(name), always)
	}
}

func (f *fitter) compareField(n *node, name string, offered []*node, path jsontext.Pointer, always bool) {
	f.spend(len(path))
	schemas, isListed := f.lookUp(name, offered)
	if !isListed && slices.ContainsFunc(offered, listsFields) {
		panic(halt{errorAt(path, "the capability's input schema has no field "+brief(value(`"`+name+`"`))+"; "+choose(name, fieldNames(offered)))})
	}
	bound := n.fields[name].schema
	if bound == nil {
		return
	}
	f.compare(bound, schemas, path, always)
	for _, schema := range schemas {
		f.scan(schema.source)
		if usual := schema.keyword("default"); always && !bound.never && usual != nil && usual.kind() != nullKind && f.check(bound, usual, nil) != yes {
			f.defaulted[n] = append(f.defaulted[n], name)
		}
	}
}

// lookUp returns the capability's subschemas for a field, and whether it provides for that field.
func (f *fitter) lookUp(name string, offered []*node) (schemas []*node, isListed bool) {
	for _, o := range offered {
		f.spend(visitSteps)
		before := len(schemas)
		if entry := o.fields[name]; entry != nil {
			isListed = true
			schemas = present(append(schemas, entry.schema))
		}
		for _, p := range o.patternFields {
			if f.matches(p.pattern, []byte(name), false) {
				schemas = append(schemas, p.schema)
			}
		}
		if others := o.otherFields; len(schemas) == before && others != nil && (others.types != 0 || others.ref != nil) { // a map
			schemas = append(schemas, others)
		}
	}
	return schemas, isListed || len(schemas) > 0
}

// flatten adds every subschema that can apply to the same value.
func (f *fitter) flatten(nodes []*node) (flat []*node) {
	seen := map[*node]bool{}
	for pending := slices.Clone(nodes); len(pending) > 0; pending = pending[1:] {
		n := pending[0]
		f.spend(4*visitSteps + len(n.fields))
		if !seen[n] {
			seen[n] = true
			flat = append(flat, n)
			pending = append(append(pending, n.always()...), n.sometimes()...)
		}
	}
	return flat
}

func listsFields(n *node) bool {
	for _, entry := range n.fields {
		if entry.schema != nil {
			return true
		}
	}
	return n.otherFields != nil && n.otherFields.never
}

func fieldNames(nodes []*node) []string {
	var names []string
	for _, n := range nodes {
		names = slices.AppendSeq(names, maps.Keys(n.fields))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// namedFields returns the fields that a schema names in the payload itself, or nil if it is too intricate to tell.
func namedFields(root *node) (names []string) {
	var f fitter
	_ = f.run(len(root.source), func() { names = fieldNames(f.flatten([]*node{root})) })
	return names
}
