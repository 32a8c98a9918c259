package schema

import (
	"maps"
	"slices"
)

const (
	maxTagDepth  = 4       // how many $ref and allOf may lie between a choice and its tag
	maxTagSearch = 200_000 // how many subschemas and fields one schema's tags are sought in
)

// union sorts the choices of an anyOf or a oneOf by their tag: a property for which each
// allows one value. A check then need not try those that the tag rules out.
type union struct {
	tag      string
	tagged   map[uint64][]*node // by the fingerprint of the tag's value
	untagged []*node
}

// tagFinder counts down the work that is left. A tag that it misses only makes checks slower.
type tagFinder struct{ left int }

func findUnions(nodes []*node) {
	f := tagFinder{maxTagSearch}
	for _, n := range nodes {
		n.anyOfUnion, n.oneOfUnion = f.union(n.anyOf), f.union(n.oneOf)
	}
}

// union picks the tag that has the most values. It returns nil if none tells the choices apart.
func (f *tagFinder) union(choices []*node) *union {
	if len(choices) < 2 {
		return nil
	}
	tags := make([]map[string]uint64, len(choices))
	byTag := map[string]map[uint64][]*node{}
	for i, choice := range choices {
		tags[i] = map[string]uint64{}
		f.collect(choice, maxTagDepth, tags[i])
		for name, fingerprint := range tags[i] {
			if byTag[name] == nil {
				byTag[name] = map[uint64][]*node{}
			}
			byTag[name][fingerprint] = append(byTag[name][fingerprint], choice)
		}
	}
	var best union
	for _, name := range slices.Sorted(maps.Keys(byTag)) {
		if len(byTag[name]) > len(best.tagged) {
			best = union{tag: name, tagged: byTag[name]}
		}
	}
	if len(best.tagged) < 2 {
		return nil
	}
	for i, choice := range choices {
		if _, has := tags[i][best.tag]; !has {
			best.untagged = append(best.untagged, choice)
		}
	}
	return &best
}

// collect adds to tags each property for which n allows one value.
func (f *tagFinder) collect(n *node, depth int, tags map[string]uint64) {
	f.left -= 1 + len(n.fields) + len(n.allOf)
	if f.left < 0 || depth < 0 {
		return
	}
	for name, property := range n.fields {
		if property.schema == nil {
			continue
		}
		for _, e := range property.schema.enums {
			if len(e.fingerprints) == 1 {
				tags[name] = slices.Collect(maps.Keys(e.fingerprints))[0]
			}
		}
	}
	for _, part := range n.always() {
		f.collect(part, depth-1, tags)
	}
}

// candidates returns the choices that v could fit. Under constraints that is all of them,
// since a choice with another tag can still be unclear.
func (c *checker) candidates(choices []*node, u *union, v value) []*node {
	if u == nil || c.isConstraints || v.kind() != objectKind {
		return choices
	}
	c.scan(v)
	for name, member := range v.members() {
		c.spend(1)
		if string(c.text(name)) != u.tag {
			continue
		}
		tagged := u.tagged[c.fingerprint(member)]
		switch {
		case u.untagged == nil && tagged == nil:
			return choices[:min(len(choices), maxFaults)] // none fits, and these say why
		case u.untagged == nil:
			return tagged
		}
		c.spend(len(tagged) + len(u.untagged))
		return slices.Concat(tagged, u.untagged)
	}
	return choices
}
