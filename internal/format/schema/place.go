package schema

import (
	"encoding/json/jsontext"
	"fmt"
	"math"
	"slices"
	"strconv"
)

// place is a value within a schema's text. A method that finds the wrong type of value
// there halts the compiler.
type place struct {
	value  value
	name   string
	parent *place
	parts  []*place // read when they are first needed
	byName map[string]*place
	node   *node // once it is compiled
}

func (p *place) path() jsontext.Pointer {
	if p.parent == nil {
		return ""
	}
	return p.parent.path().AppendToken(p.name)
}

func (p *place) errorf(format string, args ...any) error {
	return errorAt(p.path(), fmt.Sprintf(format, args...))
}

func (p *place) fail(format string, args ...any) { panic(halt{p.errorf(format, args...)}) }

// children returns an object's members or an array's items.
func (p *place) children() []*place {
	if p.parts != nil {
		return p.parts
	}
	switch p.value.kind() {
	case objectKind:
		for name, member := range p.value.members() {
			p.parts = append(p.parts, &place{value: member, name: string(name.text()), parent: p})
		}
	case arrayKind:
		for i, item := range p.value.elements() {
			p.parts = append(p.parts, &place{value: item, name: strconv.Itoa(i), parent: p})
		}
	}
	return p.parts
}

// child returns nil if there is none of that name.
func (p *place) child(name string) *place {
	children := p.children()
	if len(children) <= 16 {
		if i := slices.IndexFunc(children, func(c *place) bool { return c.name == name }); i >= 0 {
			return children[i]
		}
		return nil
	}
	if p.byName == nil {
		p.byName = make(map[string]*place, len(children))
		for _, c := range children {
			p.byName[c.name] = c
		}
	}
	return p.byName[name]
}

func (p *place) mustBe(want kinds) *place {
	if p.value.kind()&want == 0 {
		p.fail("got %s, want %s", p.value.kind(), want)
	}
	return p
}

func (p *place) text() string { return string(p.mustBe(stringKind).value.text()) }

func (p *place) isTrue() bool { return p != nil && string(p.value) == "true" }

func (p *place) number() decimal {
	d, err := parseDecimal(p.mustBe(numberKind).value, nil)
	if err != nil {
		p.fail("%v", err)
	}
	return d
}

func (p *place) count() int {
	d := p.number()
	if d.sign < 0 || !d.isInteger() {
		p.fail("want a whole number that is not negative")
	}
	return int(min(d.float(), math.MaxInt32))
}

// names reads a list of different strings.
func (p *place) names() []string {
	var names []string
	seen := map[string]bool{}
	for _, item := range p.mustBe(arrayKind).children() {
		name := item.text()
		if seen[name] {
			item.fail("%q is listed twice", name)
		}
		seen[name] = true
		names = append(names, name)
	}
	return names
}

func (p *place) types() kinds {
	var names []string
	if p.mustBe(stringKind|arrayKind).value.kind() == stringKind {
		names = []string{p.text()}
	} else {
		names = p.names()
	}
	var types kinds
	for _, name := range names {
		i := slices.Index(kindNames, name)
		if i < 0 {
			p.fail("%.80q is not a type; use %s", name, ^kinds(0))
		}
		types |= 1 << i
	}
	if types == 0 {
		p.fail("it lists no type")
	}
	return types
}
