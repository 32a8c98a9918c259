package search

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"
	"strings"
	"sync"
)

// Query finds the documents that have all its words and labels, where the reader can see them.
type Query struct {
	Words     []string // from [Keywords]; with the labels, at most 200
	Labels    []string
	Audiences []Audience // the reader's
	Known     []ID       // documents that the reader sees whatever their audience
	After     *Hit       // the last hit of the previous page
	Limit     int
}

// Hit is a document that was found.
type Hit struct {
	ID    ID
	Score uint32
}

// compare puts the better hit first.
func (h Hit) compare(other Hit) int {
	if h.Score != other.Score {
		return cmp.Compare(other.Score, h.Score)
	}
	if mine, theirs := binary.BigEndian.Uint64(h.ID[:]), binary.BigEndian.Uint64(other.ID[:]); mine != theirs {
		return cmp.Compare(theirs, mine)
	}
	return bytes.Compare(other.ID[:], h.ID[:])
}

// How much each kind of match multiplies a weight by.
const (
	prefixMatch = 2
	formMatch   = 3
	exactMatch  = 4
)

// clause is the terms that satisfy one word or label of a query.
type clause struct {
	matches []match
	size    int // in postings
}

type match struct {
	*term
	factor uint32
}

func (c *clause) add(t *term, factor uint32) {
	if t != nil {
		c.matches, c.size = append(c.matches, match{t, factor}), c.size+len(t.postings)
	}
}

// clauses returns the rarest first. Only its documents are ever candidates.
func (ix *Index) clauses(q Query) []clause {
	clauses := make([]clause, len(q.Words)+len(q.Labels))
	for i, word := range q.Words {
		c := &clauses[i]
		c.add(ix.terms[word], exactMatch)
		for _, form := range otherForms(word) {
			c.add(ix.terms[form], formMatch)
		}
		for _, t := range ix.byPrefix[prefixOf(word)] {
			if len(t.text) > len(word) && strings.HasPrefix(t.text, word) {
				c.add(t, prefixMatch)
			}
		}
	}
	for i, label := range q.Labels {
		clauses[len(q.Words)+i].add(ix.terms[labelMark+Fold(label)], 0)
	}
	if len(clauses) == 0 {
		clauses = make([]clause, 1)
		clauses[0].add(ix.terms[labelMark], 0)
	}
	slices.SortFunc(clauses, func(a, b clause) int { return cmp.Compare(a.size, b.size) })
	return clauses
}

// tally is how one document stands in a search.
type tally struct {
	score   uint32
	best    uint16 // the part of the score that the latest clause gave
	clauses uint8  // how many it has met
	known   bool
}

// scan is one search's working memory. It is returned to the pool zeroed.
type scan struct {
	tallies    []tally // by slot
	reads      []bool  // by audience
	candidates []uint32
}

var scans = sync.Pool{New: func() any { return new(scan) }}

// Search returns a page of hits, best first, and how many there are on all pages.
func (ix *Index) Search(q Query) (hits []Hit, total int) {
	s := scans.Get().(*scan)
	defer scans.Put(s)
	s.tallies, s.reads, s.candidates = atLeast(s.tallies, len(ix.ids)), atLeast(s.reads, len(ix.audiences)), s.candidates[:0]
	ix.admit(s, q, true)
	defer ix.admit(s, q, false)

	clauses := ix.clauses(q)
	for i, c := range clauses {
		for _, m := range c.matches {
			s.meet(m, uint8(i))
		}
	}
	for _, slot := range slices.Backward(s.candidates) { // later ones tend to win ties, so few others displace them
		t := s.tallies[slot]
		s.tallies[slot] = tally{}
		if int(t.clauses) < len(clauses) || (!s.reads[ix.audience[slot]] && !t.known) {
			continue
		}
		total++
		full := len(hits) == q.Limit
		if full && (q.Limit == 0 || t.score < hits[len(hits)-1].Score) {
			continue
		}
		hit := Hit{ix.ids[slot], t.score}
		if (full && hit.compare(hits[len(hits)-1]) > 0) || (q.After != nil && hit.compare(*q.After) <= 0) {
			continue
		}
		if full {
			hits = hits[:len(hits)-1]
		}
		at, _ := slices.BinarySearchFunc(hits, hit, Hit.compare)
		hits = slices.Insert(hits, at, hit)
	}
	return hits, total
}

// admit marks what the reader may see, or unmarks it.
func (ix *Index) admit(s *scan, q Query, may bool) {
	s.reads[0] = may
	for _, audience := range q.Audiences {
		s.reads[ix.audiences[audience]] = may
	}
	for _, id := range q.Known {
		if slot, found := ix.slots[id]; found {
			s.tallies[slot].known = may
		}
	}
}

// meet credits a match to the documents that have met all the earlier clauses.
func (s *scan) meet(m match, earlier uint8) {
	tallies, reads := s.tallies, s.reads
	for _, p := range m.postings {
		t := &tallies[p.slot]
		if t.clauses < earlier || !reads[p.audience()] {
			continue
		}
		if t.clauses == earlier {
			if t.clauses, t.best = earlier+1, 0; earlier == 0 {
				s.candidates = append(s.candidates, p.slot)
			}
		}
		if score := p.weight() * m.factor; score > uint32(t.best) {
			t.score, t.best = t.score+score-uint32(t.best), uint16(score)
		}
	}
}

func atLeast[T any](zeroed []T, n int) []T {
	if len(zeroed) < n {
		return make([]T, n+n/4)
	}
	return zeroed
}
