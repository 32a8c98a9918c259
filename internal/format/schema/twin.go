package schema

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// Many JSON readers, such as Go's, take Minutes for minutes. Such a twin would carry a value
// past a bound, so constraints refuse it.

// findTwin returns a name in the object that n restricts only in another letter case, or nil.
func (c *checker) findTwin(n *node, object value) value {
	if !c.isConstraints || (n.fields == nil && n.patternFields == nil) {
		return nil
	}
	c.scan(object)
	for name := range object.members() {
		c.spend(visitSteps)
		if n.fields[string(c.text(name))] == nil && (n.folded[c.fold(name)] || c.matchesOnlyAsTwin(n, name)) {
			return name
		}
	}
	return nil
}

func (c *checker) matchesOnlyAsTwin(n *node, name value) bool {
	isTwin := false
	for _, p := range n.patternFields {
		if c.matches(p.pattern, c.text(name), false) {
			return false
		}
		isTwin = isTwin || c.matches(p.pattern, c.text(name), true)
	}
	return isTwin
}

// forbidsNames reports whether the value at hand is a name, and constraints are ruling some out.
func (c *checker) forbidsNames() bool { return c.isConstraints && c.inName && c.negated }

// listsTwin reports whether an enum or const has a name in another letter case.
func (c *checker) listsTwin(listed, name value) bool {
	c.scan(listed)
	if listed.kind() != arrayKind {
		return listed.kind() == stringKind && c.fold(listed) == c.fold(name)
	}
	for _, choice := range listed.elements() {
		if c.listsTwin(choice, name) {
			return true
		}
	}
	return false
}

func (c *checker) fold(name value) string {
	c.spend(visitSteps + 3*len(name))
	return fold(string(name.text()))
}

// foldLetter gives one letter for all those that some JSON reader takes to be the same:
// k, K and the Kelvin sign, as in Go, and also i and the Turkish ı, as in Java.
func foldLetter(letter rune) rune {
	least := letter
	if letter >= utf8.RuneSelf {
		for other := unicode.SimpleFold(letter); other != letter; other = unicode.SimpleFold(other) {
			least = min(least, other)
		}
	}
	return unicode.ToLower(unicode.ToUpper(least))
}

func fold(name string) string { return strings.Map(foldLetter, name) }
