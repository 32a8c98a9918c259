package schema

import (
	"slices"
	"unicode/utf8"
)

// verdict says whether a value fits. Of two that must both hold, the lesser counts.
type verdict int8

const (
	no verdict = iota
	// unclear arises only under constraints, for a value that slips past a bound: "900" for a
	// maximum, or Minutes for minutes. The agent may read it either way, so it passes
	// neither the bound nor a "not" around it.
	unclear
	yes
)

// maxNesting bounds the stack, where each level of a payload passes through many subschemas.
const maxNesting = 2000

// checker judges one payload.
type checker struct {
	meter
	isConstraints bool
	faults        []fault

	nesting  int
	trying   int     // how many alternatives are open; within one, the first fault settles it
	negated  bool    // within a "not"
	inName   bool    // within propertyNames
	followed []visit // the references that are being followed
}

type visit struct {
	n  *node
	at *byte
}

// evaluated marks, by position, the members or items that some subschema has judged.
// It is nil unless an unevaluatedProperties or unevaluatedItems needs to know.
type evaluated []bool

func (e evaluated) mark(i int) {
	if e != nil {
		e[i] = true
	}
}

// settled reports whether there is no more to learn by going on.
func (c *checker) settled(result verdict) bool {
	return result == no && (c.trying > 0 || len(c.faults) == maxFaults)
}

func (c *checker) check(n *node, v value, seen evaluated) verdict {
	c.spend(visitSteps)
	result := c.checkType(n, v)
	if result == no {
		return no
	}
	result = min(result, c.checkEnums(n, v))
	if result == no {
		return no
	}
	c.nesting++
	if c.nesting > maxNesting {
		panic(halt{errTooCostly})
	}
	leftover, own := n.unevaluated(v.kind()), seen
	if leftover != nil {
		c.scan(v)
		own = make(evaluated, v.count())
		c.spend(2 * len(own))
	}
	result = min(result, c.checkContent(n, v, own))
	if !c.settled(result) {
		result = min(result, c.checkCombined(n, v, own))
	}
	if leftover != nil && result != no {
		result = min(result, c.checkLeftover(leftover, v, own))
		for i := range seen {
			seen.mark(i)
		}
	}
	c.nesting--
	return result
}

func (c *checker) checkType(n *node, v value) verdict {
	kind := v.kind()
	switch {
	case n.never:
		return c.fail(no, fault{n: n, v: v, keyword: "false"})
	case n.types&kind != 0:
		return yes
	case n.types&integerKind != 0 && kind == numberKind && c.number(v).isInteger():
		return yes
	case n.types != 0 && c.isConstraints && c.negated && n.implied != 0:
		return c.fail(unclear, fault{n: n, v: v, keyword: "type"})
	case n.types != 0:
		return c.fail(no, fault{n: n, v: v, keyword: "type"})
	case c.isConstraints && n.implied != 0 && n.implied&kind == 0:
		return c.fail(unclear, fault{n: n, v: v, keyword: "type"})
	}
	return yes
}

func (c *checker) checkEnums(n *node, v value) verdict {
	for _, e := range n.enums {
		if e.fingerprints[c.fingerprint(v)] {
			continue
		}
		if c.forbidsNames() && c.listsTwin(e.listed, v) {
			return c.fail(unclear, fault{n: n, v: v, keyword: "twin"})
		}
		return c.fail(no, fault{n: n, v: v, keyword: e.keyword})
	}
	return yes
}

// checkContent applies the keywords that are for v's type.
func (c *checker) checkContent(n *node, v value, seen evaluated) verdict {
	kind := v.kind()
	for _, s := range n.sizes {
		if s.of != kind {
			continue
		}
		got := c.sizeOf(v)
		if (s.isMax && got > s.limit) || (!s.isMax && got < s.limit) {
			return c.fail(no, fault{n: n, v: v, keyword: s.keyword, got: got})
		}
	}
	switch kind {
	case numberKind:
		return c.checkNumber(n, v)
	case stringKind:
		return c.checkString(n, v)
	case arrayKind:
		return c.checkArray(n, v, seen)
	case objectKind:
		return c.checkObject(n, v, seen)
	}
	return yes
}

func (c *checker) sizeOf(v value) int {
	if v.kind() == stringKind {
		return utf8.RuneCount(c.text(v))
	}
	c.scan(v)
	count := v.count()
	c.spend(2 * count)
	return count
}

func (c *checker) checkNumber(n *node, v value) verdict {
	if n.bounds == nil && n.types == 0 {
		return yes
	}
	d := c.number(v)
	for _, b := range n.bounds {
		c.spend(2)
		var fits bool
		switch b.keyword {
		case "minimum":
			fits = d.compare(b.limit) >= 0
		case "maximum":
			fits = d.compare(b.limit) <= 0
		case "exclusiveMinimum":
			fits = d.compare(b.limit) > 0
		case "exclusiveMaximum":
			fits = d.compare(b.limit) < 0
		default:
			fits = c.isMultiple(d, b.limit)
		}
		if !fits {
			return c.fail(no, fault{n: n, v: v, keyword: b.keyword})
		}
	}
	return yes
}

func (c *checker) checkString(n *node, v value) verdict {
	if n.format != nil && !c.hasFormat(n.format, c.text(v)) {
		return c.fail(no, fault{n: n, v: v, keyword: "format"})
	}
	if n.pattern == nil || c.matches(n.pattern, c.text(v), false) {
		return yes
	}
	if c.forbidsNames() && c.matches(n.pattern, c.text(v), true) {
		return c.fail(unclear, fault{n: n, v: v, keyword: "twin"})
	}
	return c.fail(no, fault{n: n, v: v, keyword: "pattern"})
}

// checkCombined applies the subschemas that are for the same value.
func (c *checker) checkCombined(n *node, v value, seen evaluated) verdict {
	result := yes
	if n.ref != nil {
		result = c.checkRef(n, v, seen)
	}
	for _, part := range n.allOf {
		if c.settled(result) {
			return no
		}
		result = min(result, c.check(part, v, seen))
	}
	if n.not != nil && result != no {
		result = min(result, c.checkNot(n, v))
	}
	if n.anyOf != nil && result != no {
		result = min(result, c.checkAnyOf(n, v, seen))
	}
	if n.oneOf != nil && result != no {
		result = min(result, c.checkOneOf(n, v, seen))
	}
	if n.condition != nil && result != no {
		result = min(result, c.checkCondition(n, v, seen))
	}
	return result
}

func (c *checker) checkRef(n *node, v value, seen evaluated) verdict {
	here := visit{n.ref, &v[0]}
	for _, earlier := range slices.Backward(c.followed) {
		if earlier.at != here.at {
			break
		}
		c.spend(1)
		if earlier == here {
			return c.fail(c.doubtful(), fault{n: n, v: v, keyword: "$ref"})
		}
	}
	c.followed = append(c.followed, here)
	result := c.check(n.ref, v, seen)
	c.followed = c.followed[:len(c.followed)-1]
	return result
}

// doubtful is the verdict where the schema gives no answer.
func (c *checker) doubtful() verdict {
	if c.isConstraints {
		return unclear
	}
	return no
}

// try checks a subschema that v need not fit. What it evaluates counts only if v does.
func (c *checker) try(n *node, v value, seen evaluated) verdict {
	c.spend(len(seen) / bytesPerStep)
	trial := slices.Clone(seen)
	c.trying++
	result := c.check(n, v, trial)
	c.trying--
	if result == yes {
		copy(seen, trial)
	}
	return result
}

func (c *checker) checkNot(n *node, v value) verdict {
	before := len(c.faults)
	c.negated = !c.negated
	result := c.try(n.not, v, nil)
	c.negated = !c.negated
	if result == unclear {
		return unclear
	}
	c.faults = c.faults[:before]
	if result == yes {
		return c.fail(no, fault{n: n, v: v, keyword: "not"})
	}
	return yes
}

func (c *checker) checkAnyOf(n *node, v value, seen evaluated) verdict {
	before, result := len(c.faults), no
	for _, choice := range c.candidates(n.anyOf, n.anyOfUnion, v) {
		result = max(result, c.try(choice, v, seen))
		if result == yes && seen == nil {
			break
		}
	}
	if result == yes {
		c.faults = c.faults[:before]
	}
	return result
}

func (c *checker) checkOneOf(n *node, v value, seen evaluated) verdict {
	before := len(c.faults)
	var tally [yes + 1]int
	for _, choice := range c.candidates(n.oneOf, n.oneOfUnion, v) {
		tally[c.try(choice, v, seen)]++
	}
	switch {
	case tally[yes] > 1:
		c.faults = c.faults[:before]
		return c.fail(no, fault{n: n, v: v, keyword: "oneOf"})
	case tally[unclear] > 0:
		return unclear
	case tally[yes] == 0:
		return no
	}
	c.faults = c.faults[:before]
	return yes
}

func (c *checker) checkCondition(n *node, v value, seen evaluated) verdict {
	before, consequence := len(c.faults), n.then
	switch c.try(n.condition, v, seen) {
	case unclear:
		return unclear
	case no:
		consequence = n.otherwise
	}
	c.faults = c.faults[:before]
	if consequence == nil {
		return yes
	}
	return c.check(consequence, v, seen)
}
