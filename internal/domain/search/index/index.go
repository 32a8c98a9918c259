// Package index owns ranked word search over documents whose parts have different readers.
//
// Text that a reader may not see has no effect on what they find, or on its order. A
// score depends only on the query and the one document, so it can serve in a cursor.
package index

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
)

// minPrefix is the length, in bytes, from which a word also finds the words that it begins.
const minPrefix = 3

// A search goes through the documents a block at a time, and passes over a block that
// cannot improve its page. So a word that every document has costs little more than a rare one.
const (
	blockSize  = 2048
	commonFrom = 256 // postings, from which a term keeps its best weight in each block
)

// ID names a document. Among equal scores the greater one comes first.
type ID [16]byte

// Audience names a group of readers. The empty one is everyone.
type Audience string

// Document is something to find.
type Document struct {
	ID       ID
	Audience Audience
	Fields   []Field
	Labels   []Label
}

// Field is text to match by its words. Its Weight is from 1 to 15.
type Field struct {
	Text     string
	Weight   uint8
	Audience Audience
}

// Label is a name to filter by. It matches only whole, and adds nothing to a score.
type Label struct {
	Name     string
	Audience Audience
}

// Index holds documents. Searches may run together, but not with a change.
type Index struct {
	slots     map[ID]uint32
	ids       []ID      // by slot
	audience  []uint32  // by slot
	termsOf   [][]*term // by slot
	greatest  []ID      // by block: no id in it is greater
	free      []uint32
	terms     map[string]*term
	byPrefix  map[string][]*term
	audiences map[Audience]uint32
}

// term is a word or a label, and where it occurs, in order of slot.
type term struct {
	text     string
	postings []posting
	peaks    peaks // nil until it is common; a deletion leaves them too high, which is safe
}

// peaks holds for each block 1 more than the best score in it, or 0 if there is nothing in it.
type peaks []uint32

func (p *peaks) raise(block, score uint32) {
	if missing := int(block) + 1 - len(*p); missing > 0 {
		*p = append(*p, make(peaks, missing)...)
	}
	(*p)[block] = max((*p)[block], score+1)
}

// posting packs an audience's number and a weight into one word, to keep long lists in cache.
type posting struct {
	slot uint32
	rest uint32
}

func (p posting) audience() uint32 { return p.rest >> 8 }
func (p posting) weight() uint32   { return p.rest & 0xff }

// labelMark keeps labels apart from words. On its own it is a label that every document has.
const labelMark = "="

// NewIndex returns an empty Index.
func NewIndex() *Index {
	return &Index{slots: map[ID]uint32{}, terms: map[string]*term{}, byPrefix: map[string][]*term{}, audiences: map[Audience]uint32{"": 0}}
}

// Put adds a document, or replaces the one with its ID.
func (ix *Index) Put(doc Document) {
	ix.Delete(doc.ID)
	slot := uint32(len(ix.ids))
	if last := len(ix.free) - 1; last >= 0 {
		slot, ix.free = ix.free[last], ix.free[:last]
	} else {
		ix.ids, ix.audience, ix.termsOf = append(ix.ids, ID{}), append(ix.audience, 0), append(ix.termsOf, nil)
	}
	ix.slots[doc.ID], ix.ids[slot], ix.audience[slot] = slot, doc.ID, ix.number(doc.Audience)
	if block := int(slot / blockSize); block == len(ix.greatest) {
		ix.greatest = append(ix.greatest, doc.ID)
	} else if bytes.Compare(doc.ID[:], ix.greatest[block][:]) > 0 {
		ix.greatest[block] = doc.ID
	}
	ix.add(slot, labelMark, 0, 0)
	for _, label := range doc.Labels {
		ix.add(slot, labelMark+Fold(label.Name), ix.number(label.Audience), 0)
	}
	for _, field := range doc.Fields {
		words, audience := Words(field.Text), ix.number(field.Audience)
		// A word counts for more in a short field, but never enough to outweigh a heavier field.
		weight := uint32(field.Weight&0xf)<<4 + uint32(15/max(len(words), 1))
		for _, word := range append(words, Words(splitCamels(field.Text))...) {
			ix.add(slot, word, audience, weight)
		}
	}
}

func (ix *Index) number(audience Audience) uint32 {
	n, known := ix.audiences[audience]
	if !known {
		n = uint32(len(ix.audiences))
		ix.audiences[audience] = n
	}
	return n
}

// add keeps only a term's best place for each audience, so that repeating a word gains nothing.
func (ix *Index) add(slot uint32, text string, audience, weight uint32) {
	t := ix.terms[text]
	if t == nil {
		t = &term{text: strings.Clone(text)} // or one word would keep its whole text alive
		ix.terms[t.text] = t
		if prefix := prefixOf(t.text); prefix != "" {
			ix.byPrefix[prefix] = append(ix.byPrefix[prefix], t)
		}
	}
	if t.peaks == nil && len(t.postings) >= commonFrom {
		for _, p := range t.postings {
			t.peaks.raise(p.slot/blockSize, p.weight())
		}
	}
	if t.peaks != nil {
		t.peaks.raise(slot/blockSize, weight)
	}
	added := posting{slot, audience<<8 | weight}
	from, to := t.run(slot)
	if i := slices.IndexFunc(t.postings[from:to], func(p posting) bool { return p.audience() == audience }); i >= 0 {
		t.postings[from+i].rest = max(t.postings[from+i].rest, added.rest)
		return
	}
	if from == to {
		ix.termsOf[slot] = append(ix.termsOf[slot], t)
	}
	t.postings = slices.Insert(t.postings, to, added)
}

func prefixOf(text string) string {
	if len(text) < minPrefix || strings.HasPrefix(text, labelMark) {
		return ""
	}
	return text[:minPrefix]
}

// run returns where a slot's postings are, or would be.
func (t *term) run(slot uint32) (from, to int) {
	from = firstFrom(t.postings, slot)
	for to = from; to < len(t.postings) && t.postings[to].slot == slot; {
		to++
	}
	return from, to
}

// firstFrom returns the index of the first posting that is not before a slot.
func firstFrom(postings []posting, slot uint32) int {
	if n := len(postings); n == 0 || postings[n-1].slot < slot {
		return n
	}
	i, _ := slices.BinarySearchFunc(postings, slot, func(p posting, slot uint32) int { return cmp.Compare(p.slot, slot) })
	return i
}

// Delete removes a document, if it is there.
func (ix *Index) Delete(id ID) {
	slot, found := ix.slots[id]
	if !found {
		return
	}
	for _, t := range ix.termsOf[slot] {
		from, to := t.run(slot)
		t.postings = slices.Delete(t.postings, from, to)
		if len(t.postings) > 0 {
			continue
		}
		delete(ix.terms, t.text)
		prefix := prefixOf(t.text)
		ix.byPrefix[prefix] = slices.DeleteFunc(ix.byPrefix[prefix], func(other *term) bool { return other == t })
		if len(ix.byPrefix[prefix]) == 0 {
			delete(ix.byPrefix, prefix)
		}
	}
	delete(ix.slots, id)
	ix.termsOf[slot], ix.free = nil, append(ix.free, slot)
}
