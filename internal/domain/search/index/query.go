package index

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"
	"strings"
	"sync"
)

// MaxCount is where a search stops counting.
const MaxCount = 1000

// Query finds the documents that have all its words and labels, where the reader can see them.
type Query struct {
	Words     []string // from [Keywords]
	Labels    []string
	Audiences []Audience    // the reader's
	Known     []ID          // documents that the reader sees whatever their audience
	Keep      func(ID) bool // if set, a further condition
	After     *Hit          // the last hit of the previous page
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
	peaks   peaks
}

type match struct {
	postings []posting
	factor   uint32
}

func (c *clause) add(t *term, factor uint32) {
	if t == nil {
		return
	}
	c.matches = append(c.matches, match{t.postings, factor})
	for block, peak := range t.peaks {
		if peak > 0 {
			c.peaks.raise(uint32(block), (peak-1)*factor)
		}
	}
	if t.peaks == nil {
		for _, p := range t.postings {
			c.peaks.raise(p.slot/blockSize, p.weight()*factor)
		}
	}
}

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
	return clauses
}

// bound returns the best score that a document in a block could have, if any could match at all.
func bound(clauses []clause, block int) (score uint32, possible bool) {
	for _, c := range clauses {
		if block >= len(c.peaks) || c.peaks[block] == 0 {
			return 0, false
		}
		score += c.peaks[block] - 1
	}
	return score, true
}

// scan is one search under way.
type scan struct {
	Query
	reads   []bool          // by audience
	known   map[uint32]bool // by slot
	tallies [blockSize]tally
	hits    []Hit
	total   int
}

// tally is how one document of the current block stands.
type tally struct {
	score   uint32
	best    uint16 // the part of the score that the latest clause gave
	clauses uint16 // how many it has met
}

var scans = sync.Pool{New: func() any { return &scan{known: map[uint32]bool{}} }}

// Search returns a page of hits, best first, and how many there are on all pages, up to [MaxCount].
func (ix *Index) Search(q Query) (hits []Hit, total int) {
	s := scans.Get().(*scan)
	defer scans.Put(s)
	s.begin(ix, q)
	clauses := ix.clauses(q)
	for block, greatest := range slices.Backward(ix.greatest) { // later documents tend to win ties
		best, possible := bound(clauses, block)
		if !possible || (s.total >= MaxCount && !s.improves(Hit{greatest, best})) {
			continue
		}
		first := uint32(block * blockSize)
		clear(s.tallies[:])
		for i, c := range clauses {
			for _, m := range c.matches {
				s.meet(m.postings[firstFrom(m.postings, first):], first+blockSize, m.factor, uint16(i))
			}
		}
		s.collect(ix, first, uint16(len(clauses)))
	}
	return s.hits, min(s.total, MaxCount)
}

func (s *scan) begin(ix *Index, q Query) {
	s.Query, s.hits, s.total = q, nil, 0
	s.reads = append(s.reads[:0], make([]bool, len(ix.audiences))...)
	s.reads[0] = true
	for _, audience := range q.Audiences {
		s.reads[ix.audiences[audience]] = true
	}
	clear(s.known)
	for _, id := range q.Known {
		if slot, found := ix.slots[id]; found {
			s.known[slot] = true
		}
	}
}

// meet credits postings, up to a slot, to the documents that have met all the earlier clauses.
func (s *scan) meet(postings []posting, end, factor uint32, earlier uint16) {
	for _, p := range postings {
		if p.slot >= end {
			return
		}
		t := &s.tallies[p.slot%blockSize]
		if t.clauses < earlier || !s.reads[p.audience()] {
			continue
		}
		if t.clauses == earlier {
			t.clauses, t.best = earlier+1, 0
		}
		if score := p.weight() * factor; score > uint32(t.best) {
			t.score, t.best = t.score+score-uint32(t.best), uint16(score)
		}
	}
}

// collect takes the block's documents that have met every clause.
func (s *scan) collect(ix *Index, first uint32, clauses uint16) {
	for i := blockSize - 1; i >= 0; i-- {
		slot := first + uint32(i)
		if s.tallies[i].clauses < clauses || (!s.reads[ix.audience[slot]] && !s.known[slot]) {
			continue
		}
		hit := Hit{ix.ids[slot], s.tallies[i].score}
		if s.Keep != nil && !s.Keep(hit.ID) {
			continue
		}
		s.total++
		if s.improves(hit) && (s.After == nil || hit.compare(*s.After) > 0) {
			at, _ := slices.BinarySearchFunc(s.hits, hit, Hit.compare)
			s.hits = slices.Insert(s.hits[:min(len(s.hits), s.Limit-1)], at, hit)
		}
	}
}

// improves reports whether the page has room for a hit, or a worse one to give up for it.
func (s *scan) improves(hit Hit) bool {
	return len(s.hits) < s.Limit || (s.Limit > 0 && hit.compare(s.hits[s.Limit-1]) < 0)
}
