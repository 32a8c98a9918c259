package schema

import (
	"bytes"
	"cmp"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"slices"
	"strings"
)

const maxFaults = 3

// fault is where a value failed a keyword. Most are dropped when another alternative
// fits, so a fault costs nothing until it is put in words.
type fault struct {
	n       *node
	v       value
	keyword string
	got     int // a size or a count
}

// fail notes a fault, if there is room, and returns the verdict.
func (c *checker) fail(result verdict, f fault) verdict {
	if len(c.faults) < maxFaults {
		c.faults = append(c.faults, f)
	}
	return result
}

func errorAt(path jsontext.Pointer, problem string) error {
	return fmt.Errorf("at %.200s: %.600s", cmp.Or(path, "/"), problem)
}

// explain names the faults, each with its path in the payload.
func explain(faults []fault, payload value) error {
	var sentences []string
	for _, f := range faults {
		sentences = append(sentences, errorAt(pathOf(f.v, payload), f.problem()).Error())
	}
	return errors.New(strings.Join(slices.Compact(sentences), "; "))
}

// pathOf finds a part of the payload again, since a check does not keep track of where it is.
func pathOf(part, payload value) jsontext.Pointer {
	offset := int64(cap(payload) - cap(part)) // both run to the end of the same array
	dec := jsontext.NewDecoder(bytes.NewBuffer(payload), jsontext.AllowDuplicateNames(true))
	for dec.InputOffset() <= offset {
		if _, err := dec.ReadToken(); err != nil {
			break
		}
	}
	return dec.StackPointer()
}

// brief is the start of a value, for a message.
func brief(v value) string {
	const most = 120
	if len(v) <= most {
		return string(v)
	}
	return strings.ToValidUTF8(string(v[:most]), "") + "…"
}

func (f fault) problem() string {
	want := brief(f.n.keyword(f.keyword))
	switch f.keyword {
	case "type":
		return fmt.Sprintf("got %s, want %s", f.v.kind(), cmp.Or(f.n.types, f.n.implied))
	case "enum":
		return "value must be one of " + want
	case "const":
		return "value must be " + want
	case "pattern":
		return brief(f.v) + " does not match pattern " + want
	case "format":
		return brief(f.v) + " is not a valid " + f.n.format.Name
	case "required":
		return f.missing()
	case "additionalProperties":
		return "additional property " + brief(f.v) + " is not allowed"
	case "twin":
		return brief(f.v) + " differs only in letter case from a field that is restricted; spell it as the constraints do"
	case "uniqueItems":
		return "it repeats an earlier item"
	case "contains":
		return fmt.Sprintf("too few or too many items match %s: got %d", want, f.got)
	case "false":
		return "no value is allowed here"
	case "not":
		return "value must not match " + want
	case "oneOf":
		return "value matches more than one schema of oneOf"
	case "$ref":
		return "the schema's $ref " + want + " leads back to itself"
	}
	for _, b := range f.n.bounds {
		if b.keyword == f.keyword && want == "true" { // draft 4 gives the number under the plain keyword
			want = fmt.Sprint(b.limit.float())
		}
	}
	if f.v.kind() == numberKind {
		return fmt.Sprintf("%s: got %s, want %s", f.keyword, brief(f.v), want)
	}
	return fmt.Sprintf("%s: got %d, want %s", f.keyword, f.got, want)
}

func (f fault) missing() string {
	given := map[*field]bool{}
	for name := range f.v.members() {
		given[f.n.fields[string(name.text())]] = true
	}
	var names []string
	for name, entry := range f.n.fields {
		if entry.required && !given[entry] {
			names = append(names, "'"+name+"'")
		}
	}
	slices.Sort(names)
	if len(names) == 1 {
		return "missing property " + names[0]
	}
	return "missing properties " + strings.Join(names, ", ")
}
