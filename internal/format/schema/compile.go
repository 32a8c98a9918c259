package schema

import (
	"encoding/json/jsontext"
	"fmt"
	"net/url"
	"regexp/syntax"
	"strings"
)

const (
	maxSubschemas = 20_000
	maxAddress    = 2048 // bytes in an $id or the target of a $ref, without any fragment
)

var errManySubschemas = fmt.Errorf("it has more than the limit of %d subschemas", maxSubschemas)

// compiler turns one schema's text into nodes, in time and memory that grow only with its size.
type compiler struct {
	meter
	isConstraints bool
	doubt         error // in constraints, the first thing that does not restrict as it reads

	nodes       []*node
	resources   map[string]*resource // by address
	references  map[*node][]reference
	definitions []*place // in constraints
	patterns    map[string]*syntax.Prog
	patternRoom int
}

// resource is the whole schema, or a part with an $id of its own.
type resource struct {
	root    *place
	address *url.URL
	draft   int
	anchors map[string]*place
}

type reference struct {
	at *place
	in *resource
}

// compile takes valid JSON, which the result goes on pointing into.
func compile(text []byte, isConstraints bool) *compiled {
	c := &compiler{
		isConstraints: isConstraints, patternRoom: maxPatternSize,
		resources: map[string]*resource{}, references: map[*node][]reference{}, patterns: map[string]*syntax.Prog{},
	}
	whole, _ := cut(text)
	top := &place{value: whole}
	err := c.run(len(text), func() {
		outside := &resource{address: &url.URL{Scheme: "parley", Path: "/schema.json"}, draft: draft2020}
		used := c.link(c.schema(top, outside))
		if isConstraints {
			c.reviewWhole(top, used)
			c.foldNames()
		} else {
			findUnions(c.nodes)
		}
	})
	if err != nil {
		return &compiled{err: err, weight: len(text)}
	}
	// These are upper estimates of what a byte of text, a node and a letter of a pattern keep in memory.
	weight := 24*len(text) + 512*len(c.nodes) + 128*(maxPatternSize-c.patternRoom)
	return &compiled{root: top.node, doubt: c.doubt, weight: weight}
}

func (c *compiler) schema(p *place, in *resource) *node {
	if p.node != nil {
		return p.node
	}
	n := c.newNode(p)
	p.node = n
	if p.mustBe(objectKind|booleanKind).value.kind() == booleanKind {
		n.never = !p.isTrue()
		return n
	}
	in = c.enter(p, in)
	onlyRef := in.draft < draft2019 && p.child("$ref") != nil // the old drafts ignore all beside it
	for _, word := range p.children() {
		k, known := keywords[word.name]
		if !known || !k.in(in.draft) {
			continue
		}
		if k.takes != 0 {
			word.mustBe(k.takes)
		}
		if onlyRef && word.name != "$ref" {
			c.addKeyword(&node{}, word, in) // it must still be valid, and may hold an $id
			continue
		}
		n.implied |= k.implies
		c.addKeyword(n, word, in)
	}
	if n.condition == nil {
		n.then, n.otherwise = nil, nil
	}
	if c.isConstraints {
		c.review(p, in.draft, onlyRef)
	}
	return n
}

func (c *compiler) schemas(list *place, in *resource) []*node {
	var nodes []*node
	for _, item := range list.mustBe(arrayKind).children() {
		nodes = append(nodes, c.schema(item, in))
	}
	if nodes == nil {
		list.fail("it lists no schema")
	}
	return nodes
}

func (c *compiler) pattern(p *place, text string) *syntax.Prog {
	if c.patterns[text] == nil {
		pattern, err := compilePattern(text, &c.patternRoom)
		if err != nil {
			p.fail("%v", err)
		}
		c.patterns[text] = pattern
	}
	return c.patterns[text]
}

// enter notes the names by which a $ref can find the subschema at p, and returns the resource that it lies in.
func (c *compiler) enter(p *place, in *resource) *resource {
	draft := in.draft
	if named := p.child("$schema"); named != nil {
		draft = draftAt(named)
	}
	address, anchor := idOf(p, draft)
	if address != "" || p.parent == nil {
		in = &resource{root: p, address: c.resolve(p, in, address), draft: draft, anchors: map[string]*place{}}
		if c.resources[in.address.String()] != nil {
			p.fail("the id %.200q is used twice", address)
		}
		c.resources[in.address.String()] = in
	}
	if in.draft < draft2019 {
		in.addAnchor(anchor, p)
	}
	for _, word := range []string{"$anchor", "$dynamicAnchor"} {
		if named := p.child(word); named != nil && keywords[word].in(in.draft) {
			in.addAnchor(named.text(), p)
		}
	}
	return in
}

func draftAt(p *place) int {
	name := strings.TrimSuffix(p.text(), "#")
	draft, known := drafts[strings.TrimPrefix(strings.TrimPrefix(name, "http://"), "https://")]
	if !known {
		failOutside(p)
	}
	return draft
}

func idOf(p *place, draft int) (address, anchor string) {
	id := p.child("$id")
	if draft == draft4 {
		id = p.child("id")
	}
	if id == nil || (draft < draft2019 && p.child("$ref") != nil) {
		return "", ""
	}
	address, anchor, _ = strings.Cut(id.text(), "#")
	return address, anchor
}

func (r *resource) addAnchor(name string, p *place) {
	if name == "" || name[0] == '/' {
		return
	}
	if other := r.anchors[name]; other != nil && other != p {
		p.fail("the anchor %.80q is used twice", name)
	}
	r.anchors[name] = p
}

func (c *compiler) resolve(p *place, in *resource, address string) *url.URL {
	resolved, err := in.address.Parse(address)
	if err != nil || len(resolved.String()) > maxAddress {
		p.fail("%.200q is not an address of up to %d bytes", address, maxAddress)
	}
	c.spend(2 * len(resolved.String()))
	return resolved
}

// link follows each $ref that can be reached from root, and returns the nodes that it reached.
func (c *compiler) link(root *node) map[*node]bool {
	reached := map[*node]bool{}
	for pending := []*node{root}; len(pending) > 0; {
		n := pending[0]
		pending = pending[1:]
		if reached[n] {
			continue
		}
		reached[n] = true
		for _, ref := range c.references[n] {
			n.ref = c.follow(ref)
		}
		pending = append(pending, n.subschemas()...)
	}
	return reached
}

func (c *compiler) follow(ref reference) *node {
	if ref.at.name != "$ref" {
		ref.at.fail("$dynamicRef and $recursiveRef are not supported; use $ref")
	}
	address, fragment, _ := strings.Cut(ref.at.text(), "#")
	in := ref.in
	if address != "" {
		in = c.resources[c.resolve(ref.at, in, address).String()]
	}
	if in == nil {
		failOutside(ref.at)
	}
	target := in.find(fragment)
	if target == nil {
		ref.at.fail("the schema has no %.200q", ref.at.text())
	}
	return c.schema(target, in)
}

// find returns the place that a fragment names, or nil.
func (r *resource) find(fragment string) *place {
	name, err := url.PathUnescape(fragment)
	if err != nil {
		return nil
	}
	if name != "" && name[0] != '/' {
		return r.anchors[name]
	}
	p := r.root
	for token := range jsontext.Pointer(name).Tokens() {
		p = p.child(token)
		if p == nil {
			return nil
		}
	}
	return p
}

func failOutside(p *place) {
	p.fail("it refers to %.200q, and a $ref or $schema outside the schema is never fetched; copy that part into $defs", p.text())
}

func (c *compiler) foldNames() {
	for _, n := range c.nodes {
		if len(n.fields) > 0 {
			n.folded = map[string]bool{}
		}
		for name := range n.fields {
			n.folded[fold(name)] = true
		}
	}
}
