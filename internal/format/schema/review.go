package schema

import (
	"fmt"
	"maps"
	"slices"

	"github.com/parley-relay/parley/internal/format/suggest"
)

// JSON Schema passes over whatever it does not understand. In a grant's constraints that
// would drop a restriction in silence, so this file looks for every such thing.

func (c *compiler) distrust(p *place, format string, args ...any) {
	if c.doubt == nil {
		c.doubt = p.errorf(format, args...)
	}
}

// review looks at the keywords of one subschema, which has been compiled.
func (c *compiler) review(p *place, draft int, onlyRef bool) {
	n := p.node
	for _, word := range p.children() {
		k, known := keywords[word.name]
		switch {
		case c.doubt != nil:
			return
		case word.name == "$defs" || word.name == "definitions":
			c.definitions = append(c.definitions, word.children()...)
		case word.name == "$schema" && draftAt(word) != draft:
			c.distrust(word, `"$schema" is ignored here; put it at the top`)
		case !known || (!k.in(draft) && word.name == "id"):
			c.distrust(word, "%.80q is not a JSON Schema keyword, so it restricts nothing; %s", word.name, likelyMeaning(word))
		case word.name == "default" && p.parent == nil && word.value.kind() == objectKind:
			c.distrust(word, `"default" restricts nothing; %s`, likelyMeaning(word))
		case k.isNote:
		case k.isUnchecked:
			c.distrust(word, "%q is only a note in JSON Schema, so it restricts nothing; use a pattern, or give a field the schema false to forbid it", word.name)
		case word.name == "additionalItems" && (draft == draft2020 || !isList(p.child("items"))):
			c.distrust(word, `"additionalItems" is ignored here; did you mean "items"?`)
		case !k.in(draft):
			c.distrust(word, `the draft that "$schema" names ignores %q; leave "$schema" out`, word.name)
		case onlyRef && word.name != "$ref":
			c.distrust(word, `the draft that "$schema" names ignores %q beside "$ref"; put both in an "allOf"`, word.name)
		case k.needs != "" && p.child(k.needs) == nil:
			c.distrust(word, "%q restricts nothing without %q beside it", word.name, k.needs)
		case word.name == "if" && n.then == nil && n.otherwise == nil:
			c.distrust(word, `"if" restricts nothing without "then" or "else" beside it`)
		case word.name == "contains" && n.minContains == 0 && p.child("maxContains") == nil:
			c.distrust(word, `"contains" restricts nothing with a "minContains" of 0 and no "maxContains"`)
		case word.name == "format" && n.format == nil:
			c.distrust(word, "the format %.80q is not known, so it restricts nothing; %s", word.text(), choose(word.text(), formatNames))
		case k.implies != 0 && n.types != 0 && n.types.ofValues()&k.implies == 0:
			c.distrust(word, "%q restricts only the type %s, and the type here is %s%s", word.name, k.implies, n.types, counterpart(word.name, n.types))
		}
	}
}

// reviewWhole looks at what shows only once every $ref has been followed.
func (c *compiler) reviewWhole(top *place, used map[*node]bool) {
	for _, definition := range c.definitions {
		if !used[definition.node] {
			c.distrust(definition, `no "$ref" leads to %.80q, so it restricts nothing; a field belongs under "properties"`, definition.name)
		}
	}
	known := map[*node]bool{}
	if len(top.children()) > 0 && !restricts(top.node, known) {
		c.distrust(top, `the constraints restrict nothing; bound a field, as in {"properties":{"minutes":{"maximum":60}}}, or leave them out`)
	}
	for _, n := range c.nodes {
		for _, choice := range n.anyOf {
			if c.doubt == nil && !restricts(choice, known) {
				c.doubt = fmt.Errorf(`every value fits %s, so the "anyOf" that lists it restricts nothing; remove that choice`, brief(choice.source))
			}
		}
	}
}

// restricts reports whether n or a subschema of it asserts anything.
func restricts(n *node, known map[*node]bool) bool {
	if answer, found := known[n]; found {
		return answer
	}
	known[n] = false // while it refers to itself
	known[n] = n.never || n.types != 0 || n.enums != nil || n.bounds != nil || n.sizes != nil || n.pattern != nil || n.format != nil ||
		n.required > 0 || n.uniqueItems || n.contains != nil || (n.not != nil && !n.not.never) ||
		slices.ContainsFunc(n.subschemas(), func(sub *node) bool { return sub != n.not && sub != n.condition && restricts(sub, known) })
	return known[n]
}

var keywordNames = slices.Sorted(maps.Keys(keywords))

// borrowed are words that other languages have for a keyword.
var borrowed = map[string]string{
	"min": "minimum", "gte": "minimum", "gt": "exclusiveMinimum", "max": "maximum", "lte": "maximum", "lt": "exclusiveMaximum",
	"eq": "const", "equals": "const", "in": "enum", "values": "enum", "regex": "pattern", "length": "maxLength", "fields": "properties",
}

// likelyMeaning guesses what an unknown word was meant to be: a keyword, or else a field.
func likelyMeaning(word *place) string {
	meant := borrowed[word.name]
	if _, isKeyword := keywords[word.name]; meant == "" && !isKeyword {
		meant = suggest.Misspelt(word.name, keywordNames)
	}
	kind := word.value.kind()
	if meant == "" && word.parent.parent != nil && kind != objectKind {
		return choose(word.name, keywordNames)
	}
	if meant != "" {
		return fmt.Sprintf("did you mean %q?", meant)
	}
	schema := brief(word.value)
	switch kind {
	case objectKind:
	case numberKind:
		schema = `{"maximum":` + schema + `}`
	case arrayKind:
		schema = `{"enum":` + schema + `}`
	default:
		schema = `{"const":` + schema + `}`
	}
	return fmt.Sprintf(`did you mean {"properties":{%.80q:%s}}?`, word.name, schema)
}

// choose suggests the nearest of the known words.
func choose(word string, known []string) string {
	if meant := suggest.Nearest(word, known); meant != "" {
		return fmt.Sprintf("did you mean %q?", meant)
	}
	if len(known) == 0 || len(known) > 20 {
		return "correct it or remove it"
	}
	return fmt.Sprintf("use one of %q", known)
}

// counterpart suggests the keyword that does for a type what word does for another.
func counterpart(word string, types kinds) string {
	endings := map[kinds]string{numberKind: "imum", stringKind: "Length", arrayKind: "Items", objectKind: "Properties"}
	if meant := word[:3] + endings[types.ofValues()]; keywords[meant].implies != 0 {
		return fmt.Sprintf("; did you mean %q?", meant)
	}
	return "; change the keyword or the type"
}
