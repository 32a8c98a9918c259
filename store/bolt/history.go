package bolt

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"slices"
	"sort"

	"github.com/parley-relay/parley/store/internal/engine"
)

// History is a set of lists of ids, such as one agent's failed calls or one account's
// revocations. Adding to each list as it happens would dirty a page per list in every
// commit. So a commit appends its postings to a journal, and now and then the journal
// is folded into the lists. Readers consult both.
//
// An id begins with its time. A list is stored as runs, one for each quarter of a second
// that it has ids in: the key is the list and the start that they share, and the value is their ends.
const (
	listSize    = idSize + crc32.Size
	postingSize = listSize + idSize
	runKeySize  = listSize + 5
	endSize     = postingSize - runKeySize
	foldAt      = 64 << 10 // postings; bounds both a fold and a reader's scan
	perEntry    = 16       // bbolt rewrites an entry's last four neighbours, which should fit in a page
)

// list names one list of history.
type list [listSize]byte

func historyList(owner, facet string) list { return listOf(idBytes(owner), facetCode(facet)) }

func facetCode(facet string) uint32 { return crc32.ChecksumIEEE([]byte(facet)) }

func listOf(owner []byte, facetCode uint32) (l list) {
	copy(l[:], owner)
	binary.BigEndian.PutUint32(l[idSize:], facetCode)
	return l
}

func (t *tx) post(l list, id []byte) { t.postings = append(append(t.postings, l[:]...), id...) }

// flushHistory ends a commit. The journal's sequence counts its postings, and so gives
// each entry a key.
func (t *tx) flushHistory() {
	defer engine.Recover(&t.err) // it runs outside any job
	if len(t.postings) == 0 {
		return
	}
	journal := t.bucket(journalBucket)
	count := journal.Sequence()
	if count+uint64(len(t.postings)/postingSize) >= foldAt {
		t.fold()
		return
	}
	for entry := range slices.Chunk(t.postings, perEntry*postingSize) {
		count += uint64(len(entry) / postingSize)
		t.put(journalBucket, binary.BigEndian.AppendUint64(nil, count), entry)
	}
	t.fail(journal.SetSequence(count))
}

func (t *tx) eachUnfolded(visit func(posting []byte)) {
	each := func(postings []byte) {
		for posting := range slices.Chunk(postings, postingSize) {
			visit(posting)
		}
	}
	for _, postings := range t.scan(journalBucket, nil, nil, false) {
		each(postings)
	}
	each(t.postings)
}

func (t *tx) fold() {
	postings := make([][postingSize]byte, 0, int(t.bucket(journalBucket).Sequence())+len(t.postings)/postingSize)
	t.eachUnfolded(func(posting []byte) { postings = append(postings, [postingSize]byte(posting)) })
	if len(postings) == 0 {
		return
	}
	slices.SortFunc(postings, func(a, b [postingSize]byte) int { return bytes.Compare(a[:], b[:]) })
	for len(postings) > 0 {
		key := postings[0][:runKeySize]
		ends := slices.Collect(slices.Chunk(t.bucket(historyBucket).Get(key), endSize))
		for ; len(postings) > 0 && bytes.HasPrefix(postings[0][:], key); postings = postings[1:] {
			ends = append(ends, postings[0][runKeySize:])
		}
		slices.SortFunc(ends, bytes.Compare)
		t.put(historyBucket, key, concat(ends...))
	}
	t.postings = nil
	t.emptyBucket(journalBucket)
}

// unpost takes an id out of a list.
func (t *tx) unpost(l list, id []byte) {
	t.fold() // or the journal would put it back
	posting := concat(l[:], id)
	key, end := posting[:runKeySize], posting[runKeySize:]
	ends := t.bucket(historyBucket).Get(key)
	at, found := sort.Find(len(ends)/endSize, func(i int) int { return bytes.Compare(end, ends[i*endSize:][:endSize]) })
	if found && len(ends) == endSize {
		t.delete(historyBucket, key)
	} else if found {
		t.put(historyBucket, key, concat(ends[:at*endSize], ends[(at+1)*endSize:]))
	}
}

// newest keeps the highest distinct ids below a bound, highest first.
type newest struct {
	before []byte
	limit  int
	ids    [][]byte
}

// offer reports whether a lower id could still get in.
func (n *newest) offer(id []byte) bool {
	if n.before != nil && bytes.Compare(id, n.before) >= 0 {
		return true
	}
	at, present := slices.BinarySearchFunc(n.ids, id, func(kept, id []byte) int { return bytes.Compare(id, kept) })
	if !present && at < n.limit {
		n.ids = slices.Insert(n.ids, at, id)
		n.ids = n.ids[:min(len(n.ids), n.limit)]
	}
	return at < n.limit
}

// collectHistory offers the list of each facet of each owner. It takes owners as sortedIDs gives them.
func (t *tx) collectHistory(page *newest, owners, facets []string) {
	if len(owners) == 0 || len(facets) == 0 {
		return
	}
	codes := make([]uint32, len(facets))
	for i, facet := range facets {
		codes[i] = facetCode(facet)
	}
	folded := t.bucket(historyBucket).Cursor()
	for _, owner := range intersect(owners, func(from string) string {
		key, _ := folded.Seek([]byte(from))
		return string(key[:min(len(key), idSize)])
	}) {
		for _, code := range codes {
			t.collectFolded(page, listOf([]byte(owner), code))
		}
	}
	wanted := make(map[string]bool, len(owners))
	for _, owner := range owners {
		wanted[owner] = true
	}
	t.eachUnfolded(func(posting []byte) {
		if slices.Contains(codes, binary.BigEndian.Uint32(posting[idSize:])) && wanted[string(posting[:idSize])] {
			page.offer(posting[listSize:])
		}
	})
}

func (t *tx) collectFolded(page *newest, l list) {
	for start, ends := range t.scan(historyBucket, l[:], page.before, true) {
		for at := len(ends) - endSize; at >= 0; at -= endSize {
			if !page.offer(concat(start, ends[at:at+endSize])) {
				return
			}
		}
	}
}
