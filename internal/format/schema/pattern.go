package schema

import (
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxPatternSize is the size of all the patterns in one schema, with their repeats written out.
const maxPatternSize = 100_000

var errHugePatterns = fmt.Errorf("the schema's patterns are larger than the limit of %d letters, with each repeat such as {1000} written out; "+
	"bound a length with maxLength instead", maxPatternSize)

var (
	ignoresCase = regexp.MustCompile(`\(\?[a-zA-Z-]*i`)
	wideRange   = regexp.MustCompile(`-(\\x\{|[^\x00-\x7f])`)
)

// parseCost is the size that a pattern's text counts for. Parsing copies a table for each
// Unicode class and, to ignore case, visits every letter in a range.
func parseCost(text string) int {
	cost := len(text) + 200*(strings.Count(text, `\p`)+strings.Count(text, `\P`))
	if len(text) <= maxPatternSize && ignoresCase.MatchString(text) {
		cost += 20_000 * len(wideRange.FindAllStringIndex(text, 10))
	}
	return cost
}

// writtenOut is about the number of instructions that a pattern compiles to.
func writtenOut(re *syntax.Regexp) int {
	size := 1
	if re.Op == syntax.OpLiteral {
		size = len(re.Rune)
	}
	for _, part := range re.Sub {
		size += writtenOut(part)
	}
	if re.Op == syntax.OpRepeat {
		size *= max(re.Min, re.Max, 1)
	}
	return size
}

// compilePattern takes the pattern's size out of room before it does the work.
func compilePattern(text string, room *int) (*syntax.Prog, error) {
	*room -= parseCost(text)
	if *room < 0 {
		return nil, errHugePatterns
	}
	re, err := syntax.Parse(text, syntax.Perl)
	if err != nil {
		return nil, err
	}
	*room -= max(writtenOut(re)-len(text), 0)
	if *room < 0 {
		return nil, errHugePatterns
	}
	return syntax.Compile(re.Simplify())
}

// matcher holds the buffers of [meter.matches].
type matcher struct {
	round         int
	reached       []int    // for each instruction, the last round that reached it
	pending, next []uint32 // instructions to try at this letter, and at the next
}

// matches reports whether a pattern occurs in text. It follows all the pattern's paths at
// once, as package regexp does, but that can be neither counted nor stopped.
func (m *meter) matches(pattern *syntax.Prog, text []byte, anyCase bool) bool {
	w := &m.matcher
	if len(w.reached) < len(pattern.Inst) {
		m.spend(len(pattern.Inst) / bytesPerStep)
		w.reached = make([]int, len(pattern.Inst))
	}
	m.spend(visitSteps)
	anchored := pattern.StartCond()&syntax.EmptyBeginText != 0
	pending, next := w.pending[:0], w.next[:0]
	pending = append(pending, uint32(pattern.Start))
	defer func() { w.pending, w.next = pending, next }()
	for previous := rune(-1); len(pending) > 0; {
		letter, width := utf8.DecodeRune(text)
		if width == 0 {
			letter = -1
		}
		w.round++
		m.spend(matchSteps)
		for len(pending) > 0 {
			at := pending[len(pending)-1]
			pending = pending[:len(pending)-1]
			if w.reached[at] == w.round {
				continue
			}
			w.reached[at] = w.round
			m.spend(matchSteps)
			switch inst := &pattern.Inst[at]; inst.Op {
			case syntax.InstMatch:
				return true
			case syntax.InstFail:
			case syntax.InstAlt, syntax.InstAltMatch:
				pending = append(pending, inst.Out, inst.Arg)
			case syntax.InstCapture, syntax.InstNop:
				pending = append(pending, inst.Out)
			case syntax.InstEmptyWidth:
				if inst.MatchEmptyWidth(previous, letter) {
					pending = append(pending, inst.Out)
				}
			default:
				if m.takes(inst, letter, anyCase) {
					next = append(next, inst.Out)
				}
			}
		}
		if width == 0 {
			break
		}
		if !anchored {
			next = append(next, uint32(pattern.Start))
		}
		pending, next = next, pending
		previous, text = letter, text[width:]
	}
	return false
}

// takes reports whether an instruction accepts a letter.
func (m *meter) takes(inst *syntax.Inst, letter rune, anyCase bool) bool {
	if len(inst.Rune) > 16 || syntax.Flags(inst.Arg)&syntax.FoldCase != 0 { // it searches a table
		m.spend(3)
	}
	if inst.MatchRune(letter) {
		return true
	}
	if !anyCase {
		return false
	}
	m.spend(4 * visitSteps)
	return inst.MatchRune(foldLetter(letter)) || inst.MatchRune(unicode.ToUpper(foldLetter(letter)))
}
