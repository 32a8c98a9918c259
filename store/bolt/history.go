package bolt

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"slices"
)

// History is a set of lists of ids, such as one agent's failed calls or one account's
// revocations. Adding to each list as it happens would dirty a page per list in every
// commit. So a commit appends its postings to a journal, and now and then the journal
// is folded into the lists. Readers consult both.
const (
	listSize    = idSize + crc32.Size
	postingSize = listSize + idSize
	foldAt      = 32 << 10 // postings; bounds both a fold and a reader's scan
)

func historyList(owner, facet string) []byte {
	list := make([]byte, idSize, listSize)
	copy(list, idBytes(owner))
	return binary.BigEndian.AppendUint32(list, crc32.ChecksumIEEE([]byte(facet)))
}

func (t *tx) post(list, id []byte) { t.postings = append(append(t.postings, list...), id...) }

// flushHistory ends a commit. The journal's sequence counts its postings, and gives
// each commit's entry a key.
func (t *tx) flushHistory() {
	if len(t.postings) == 0 {
		return
	}
	journal := t.bucket(journalBucket)
	count := journal.Sequence() + uint64(len(t.postings)/postingSize)
	if count >= foldAt {
		t.fold()
		return
	}
	t.put(journalBucket, binary.BigEndian.AppendUint64(nil, count), t.postings)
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
	var postings [][]byte
	t.eachUnfolded(func(posting []byte) { postings = append(postings, posting) })
	if len(postings) == 0 {
		return
	}
	slices.SortFunc(postings, bytes.Compare)
	for _, posting := range postings {
		t.put(historyBucket, posting, nil)
	}
	t.postings = nil
	t.fail(t.btx.DeleteBucket([]byte(journalBucket)))
	delete(t.buckets, journalBucket)
	t.ensureBucket(journalBucket)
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

func (t *tx) collect(page *newest, bucket string, lists [][]byte) {
	for _, list := range lists {
		for id := range t.scan(bucket, list, page.before, true) {
			if !page.offer(id) {
				break
			}
		}
	}
}

func (t *tx) collectHistory(page *newest, lists [][]byte) {
	wanted := make(map[string]bool, len(lists))
	for _, list := range lists {
		wanted[string(list)] = true
	}
	t.eachUnfolded(func(posting []byte) {
		if wanted[string(posting[:listSize])] {
			page.offer(posting[listSize:])
		}
	})
	t.collect(page, historyBucket, lists)
}
