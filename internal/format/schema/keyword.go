package schema

import (
	"math"
	"strings"
)

// The drafts of JSON Schema, in order.
const (
	draft4    = 4
	draft6    = 6
	draft7    = 7
	draft2019 = 2019
	draft2020 = 2020
)

// drafts is by the value of $schema, less its scheme and any "#".
var drafts = map[string]int{
	"json-schema.org/draft-04/schema":      draft4,
	"json-schema.org/draft-06/schema":      draft6,
	"json-schema.org/draft-07/schema":      draft7,
	"json-schema.org/draft/2019-09/schema": draft2019,
	"json-schema.org/draft/2020-12/schema": draft2020,
	"json-schema.org/schema":               draft2020,
}

// keyword is what the drafts say of one word.
type keyword struct {
	since, until int    // the first and last drafts that have it; zero sets no limit
	takes        kinds  // the type of its own value; none means any
	implies      kinds  // the only type of value that it restricts
	needs        string // it does nothing without this keyword beside it
	isNote       bool   // it restricts nothing, and does not look as if it did
	isUnchecked  bool   // it restricts nothing, but looks as if it did
}

func (k keyword) in(draft int) bool { return draft >= k.since && (k.until == 0 || draft <= k.until) }

var keywords = map[string]keyword{
	"$schema":          {takes: stringKind, isNote: true},
	"id":               {until: draft4, takes: stringKind, isNote: true},
	"$id":              {since: draft6, takes: stringKind, isNote: true},
	"$anchor":          {since: draft2019, takes: stringKind, isNote: true},
	"$dynamicAnchor":   {since: draft2020, takes: stringKind, isNote: true},
	"$comment":         {since: draft7, takes: stringKind, isNote: true},
	"$defs":            {since: draft2019, takes: objectKind, isNote: true},
	"definitions":      {takes: objectKind, isNote: true},
	"title":            {takes: stringKind, isNote: true},
	"description":      {takes: stringKind, isNote: true},
	"default":          {isNote: true},
	"examples":         {since: draft7, takes: arrayKind, isNote: true},
	"deprecated":       {since: draft2019, takes: booleanKind, isNote: true},
	"readOnly":         {since: draft7, takes: booleanKind, isUnchecked: true},
	"writeOnly":        {since: draft7, takes: booleanKind, isUnchecked: true},
	"contentEncoding":  {since: draft7, takes: stringKind, isUnchecked: true},
	"contentMediaType": {since: draft7, takes: stringKind, isUnchecked: true},
	"contentSchema":    {since: draft2019, takes: objectKind | booleanKind, isUnchecked: true},

	"$ref":          {takes: stringKind},
	"$recursiveRef": {since: draft2019},
	"$dynamicRef":   {since: draft2020},
	"type":          {},
	"enum":          {takes: arrayKind},
	"const":         {since: draft6},
	"not":           {},
	"allOf":         {},
	"anyOf":         {},
	"oneOf":         {},
	"if":            {since: draft7},
	"then":          {since: draft7, needs: "if"},
	"else":          {since: draft7, needs: "if"},

	"minimum":          {implies: numberKind},
	"maximum":          {implies: numberKind},
	"exclusiveMinimum": {implies: numberKind},
	"exclusiveMaximum": {implies: numberKind},
	"multipleOf":       {implies: numberKind},

	"minLength": {implies: stringKind},
	"maxLength": {implies: stringKind},
	"pattern":   {implies: stringKind},
	"format":    {implies: stringKind, takes: stringKind},

	"minItems":         {implies: arrayKind},
	"maxItems":         {implies: arrayKind},
	"uniqueItems":      {implies: arrayKind, takes: booleanKind},
	"items":            {implies: arrayKind},
	"prefixItems":      {implies: arrayKind, since: draft2020},
	"additionalItems":  {implies: arrayKind, until: draft2019},
	"unevaluatedItems": {implies: arrayKind, since: draft2019},
	"contains":         {implies: arrayKind, since: draft6},
	"minContains":      {implies: arrayKind, since: draft2019, needs: "contains"},
	"maxContains":      {implies: arrayKind, since: draft2019, needs: "contains"},

	"minProperties":         {implies: objectKind},
	"maxProperties":         {implies: objectKind},
	"required":              {implies: objectKind},
	"properties":            {implies: objectKind, takes: objectKind},
	"patternProperties":     {implies: objectKind, takes: objectKind},
	"additionalProperties":  {implies: objectKind},
	"unevaluatedProperties": {implies: objectKind, since: draft2019},
	"propertyNames":         {implies: objectKind, since: draft6},
	"dependencies":          {implies: objectKind, takes: objectKind},
	"dependentRequired":     {implies: objectKind, takes: objectKind, since: draft2019},
	"dependentSchemas":      {implies: objectKind, takes: objectKind, since: draft2019},
}

// addKeyword compiles the keyword at p into n.
func (c *compiler) addKeyword(n *node, p *place, in *resource) {
	switch p.name {
	case "$defs", "definitions":
		for _, definition := range p.children() {
			c.schema(definition, in)
		}
	case "$ref", "$dynamicRef", "$recursiveRef":
		c.references[n] = append(c.references[n], reference{p, in})
	case "type":
		n.types = p.types()
	case "enum", "const":
		n.enums = append(n.enums, c.enum(p))
	case "not":
		n.not = c.schema(p, in)
	case "allOf":
		n.allOf = c.schemas(p, in)
	case "anyOf":
		n.anyOf = c.schemas(p, in)
	case "oneOf":
		n.oneOf = c.schemas(p, in)
	case "if":
		n.condition = c.schema(p, in)
	case "then":
		n.then = c.schema(p, in)
	case "else":
		n.otherwise = c.schema(p, in)
	case "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf":
		addBound(n, p, in.draft)
	case "minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties":
		n.sizes = append(n.sizes, size{p.name, keywords[p.name].implies, strings.HasPrefix(p.name, "max"), p.count()})
	case "pattern":
		n.pattern = c.pattern(p, p.text())
	case "format":
		if in.draft < draft2019 || c.isConstraints { // the later drafts make it a note
			n.format = formats()[p.text()]
		}
	default:
		c.addArrayKeyword(n, p, in)
		c.addObjectKeyword(n, p, in)
	}
}

func (c *compiler) enum(p *place) enum {
	e := enum{p.name, p.value, map[uint64]bool{}}
	if p.name == "const" {
		e.fingerprints[c.fingerprint(p.value)] = true
		return e
	}
	for _, choice := range p.value.elements() {
		e.fingerprints[c.fingerprint(choice)] = true
	}
	return e
}

// exclusive pairs each bound with the keyword that excludes it, which in draft 4 is a boolean.
var exclusive = map[string]string{"minimum": "exclusiveMinimum", "maximum": "exclusiveMaximum"}

func addBound(n *node, p *place, draft int) {
	if draft == draft4 && strings.HasPrefix(p.name, "exclusive") {
		p.mustBe(booleanKind)
		if plain := strings.ToLower(strings.TrimPrefix(p.name, "exclusive")); p.parent.child(plain) == nil {
			p.fail("in draft 4 it needs %s beside it", plain)
		}
		return
	}
	b := bound{p.name, p.number()}
	if b.keyword == "multipleOf" {
		if b.limit.sign <= 0 {
			p.fail("want a number above 0")
		}
	} else if draft == draft4 && p.parent.child(exclusive[p.name]).isTrue() {
		b.keyword = exclusive[p.name]
	}
	n.bounds = append(n.bounds, b)
}

func (c *compiler) addArrayKeyword(n *node, p *place, in *resource) {
	switch p.name {
	case "uniqueItems":
		n.uniqueItems = p.isTrue()
	case "prefixItems":
		n.firstItems = c.schemas(p, in)
	case "items":
		if in.draft < draft2020 && isList(p) {
			n.firstItems = c.schemas(p, in)
		} else {
			n.otherItems = c.schema(p, in)
		}
	case "additionalItems":
		if others := c.schema(p, in); isList(p.parent.child("items")) {
			n.otherItems = others
		}
	case "unevaluatedItems":
		n.unevaluatedItems = c.schema(p, in)
	case "contains":
		n.contains = c.schema(p, in)
		n.containsEvaluates = in.draft >= draft2020
	case "minContains":
		n.minContains = p.count()
	case "maxContains":
		n.maxContains = p.count()
	}
}

func isList(p *place) bool { return p != nil && p.value.kind() == arrayKind }

func (c *compiler) addObjectKeyword(n *node, p *place, in *resource) {
	switch p.name {
	case "required":
		c.addRequired(n, p)
	case "properties":
		for _, property := range p.children() {
			n.field(property.name).schema = c.schema(property, in)
		}
	case "patternProperties":
		for _, property := range p.children() {
			n.patternFields = append(n.patternFields, patternField{c.pattern(property, property.name), c.schema(property, in)})
		}
	case "additionalProperties":
		n.otherFields = c.schema(p, in)
	case "unevaluatedProperties":
		n.unevaluatedProperties = c.schema(p, in)
	case "propertyNames":
		n.propertyNames = c.schema(p, in)
	case "dependencies", "dependentRequired", "dependentSchemas":
		for _, dependency := range p.children() {
			var dependent *node
			if p.name == "dependentRequired" || (p.name == "dependencies" && isList(dependency)) {
				dependent = c.newNode(dependency)
				c.addRequired(dependent, dependency)
			} else {
				dependent = c.schema(dependency, in)
			}
			f := n.field(dependency.name)
			f.dependents = append(f.dependents, dependent)
		}
	}
}

func (c *compiler) addRequired(n *node, list *place) {
	for _, name := range list.names() {
		n.require(name)
	}
}

func (c *compiler) newNode(p *place) *node {
	if len(c.nodes) == maxSubschemas {
		panic(halt{errManySubschemas})
	}
	n := &node{source: p.value, minContains: 1, maxContains: math.MaxInt}
	c.nodes = append(c.nodes, n)
	return n
}
