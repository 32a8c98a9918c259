package schema

func (c *checker) checkObject(n *node, v value, seen evaluated) verdict {
	if n.fields == nil && n.patternFields == nil && n.otherFields == nil && n.propertyNames == nil {
		return yes
	}
	if twin := c.findTwin(n, v); twin != nil { // nothing else that is said of the object can be trusted then
		return c.fail(unclear, fault{n: n, v: twin, keyword: "twin"})
	}
	c.scan(v)
	result, position, required := yes, 0, 0
	for name, member := range v.members() {
		c.spend(visitSteps)
		f := n.fields[string(c.text(name))]
		fits, judged := c.checkMember(n, f, name, member)
		result = min(result, fits)
		if judged {
			seen.mark(position)
		}
		position++
		if f != nil {
			if f.required {
				required++
			}
			for _, dependent := range f.dependents {
				result = min(result, c.check(dependent, v, seen))
			}
		}
		if c.settled(result) {
			return no
		}
	}
	if required < n.required {
		return c.fail(no, fault{n: n, v: v, keyword: "required"})
	}
	return result
}

// checkMember also reports whether any subschema applied to the member's value.
func (c *checker) checkMember(n *node, f *field, name, member value) (result verdict, judged bool) {
	result = yes
	if n.propertyNames != nil {
		c.inName = true
		result = c.check(n.propertyNames, name, nil)
		c.inName = false
	}
	if f != nil && f.schema != nil {
		judged = true
		result = min(result, c.check(f.schema, member, nil))
	}
	for _, p := range n.patternFields {
		if c.matches(p.pattern, c.text(name), false) {
			judged = true
			result = min(result, c.check(p.schema, member, nil))
		}
	}
	if judged || n.otherFields == nil {
		return result, judged
	}
	return min(result, c.checkOther(n.otherFields, name, member)), true
}

// checkOther checks a member that the schema does not name.
func (c *checker) checkOther(n *node, name, member value) verdict {
	if n.never {
		return c.fail(no, fault{n: n, v: name, keyword: "additionalProperties"})
	}
	return c.check(n, member, nil)
}

func (c *checker) checkArray(n *node, v value, seen evaluated) verdict {
	result := yes
	if n.firstItems != nil || n.otherItems != nil {
		c.scan(v)
		for i, item := range v.elements() {
			schema := n.otherItems
			if i < len(n.firstItems) {
				schema = n.firstItems[i]
			}
			if schema == nil {
				break
			}
			seen.mark(i)
			result = min(result, c.check(schema, item, nil))
			if c.settled(result) {
				return no
			}
		}
	}
	if n.contains != nil && result != no {
		result = min(result, c.checkContains(n, v, seen))
	}
	if n.uniqueItems && result != no {
		result = min(result, c.checkUnique(n, v))
	}
	return result
}

func (c *checker) checkContains(n *node, v value, seen evaluated) verdict {
	c.scan(v)
	before := len(c.faults)
	var tally [yes + 1]int
	for i, item := range v.elements() {
		result := c.try(n.contains, item, nil)
		tally[result]++
		if result == yes && n.containsEvaluates {
			seen.mark(i)
		}
	}
	c.faults = c.faults[:before]
	fewest, most := tally[yes], tally[yes]+tally[unclear]
	miss := fault{n: n, v: v, keyword: "contains", got: fewest}
	switch {
	case most < n.minContains || fewest > n.maxContains:
		return c.fail(no, miss)
	case fewest < n.minContains || most > n.maxContains:
		return c.fail(unclear, miss)
	}
	return yes
}

func (c *checker) checkUnique(n *node, v value) verdict {
	c.scan(v)
	earlier := map[uint64]struct{}{}
	for i, item := range v.elements() {
		c.spend(6 * visitSteps)
		earlier[c.fingerprint(item)] = struct{}{}
		if len(earlier) == i {
			return c.fail(no, fault{n: n, v: item, keyword: "uniqueItems"})
		}
	}
	return yes
}

// unevaluated returns the subschema for the parts that no other has judged, if there is one.
func (n *node) unevaluated(of kinds) *node {
	switch of {
	case objectKind:
		return n.unevaluatedProperties
	case arrayKind:
		return n.unevaluatedItems
	}
	return nil
}

func (c *checker) checkLeftover(n *node, v value, seen evaluated) verdict {
	c.scan(v)
	c.spend(2 * len(seen))
	result := yes
	if v.kind() == arrayKind {
		for i, item := range v.elements() {
			if !seen[i] && !c.settled(result) {
				result = min(result, c.check(n, item, nil))
			}
		}
		return result
	}
	position := 0
	for name, member := range v.members() {
		if !seen[position] && !c.settled(result) {
			result = min(result, c.checkOther(n, name, member))
		}
		position++
	}
	return result
}
