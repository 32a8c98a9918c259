package audit

import (
	"errors"
	"fmt"
	"slices"

	"github.com/google/uuid"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/store"
)

const (
	tileWidth = 1 << store.TileHeight
	idSize    = len(uuid.UUID{})
)

var errDamagedTree = errors.New("the audit log's stored tree does not match its last checkpoint")

// tree is the Merkle tree as of one head, read a tile at a time. Tiles only grow, so it
// stays true while another node seals. What is appended stays in memory until it is saved.
type tree struct {
	r      store.Reader
	head   store.TreeHead
	tiles  map[tileID]*store.Tile
	hashes map[int64]tlog.Hash // by tlog's stored index

	changed    []*store.Tile
	milestones []store.Milestone
	stragglers []store.Straggler
}

type tileID struct {
	level  int
	number int64
}

func openTree(r store.Reader) *tree {
	return &tree{r: r, head: store.TreeHeads.Ref(r, store.TreeHeadKey), tiles: map[tileID]*store.Tile{}, hashes: map[int64]tlog.Hash{}}
}

// tile returns a tile without whatever was added to it after the head.
func (t *tree) tile(level int, number int64) *store.Tile {
	tile, loaded := t.tiles[tileID{level, number}]
	if !loaded {
		tile = &store.Tile{Level: level, Number: number}
		if width := int(min(t.head.Size>>(level*store.TileHeight)-number*tileWidth, tileWidth)); width > 0 {
			stored := store.Tiles.Ref(t.r, store.TileKey(level, number))
			tile.Hashes = stored.Hashes[:min(len(stored.Hashes), width*tlog.HashSize)]
			tile.Entries = stored.Entries[:min(len(stored.Entries), width*idSize)]
		}
		t.tiles[tileID{level, number}] = tile
	}
	return tile
}

// ReadHashes implements [tlog.HashReader].
func (t *tree) ReadHashes(indexes []int64) ([]tlog.Hash, error) {
	hashes := make([]tlog.Hash, len(indexes))
	for i, index := range indexes {
		hash, known := t.hashes[index]
		if !known {
			at := tlog.TileForIndex(store.TileHeight, index)
			var err error
			hash, err = tlog.HashFromTile(at, t.tile(at.L, at.N).Hashes, index)
			if err != nil {
				return nil, fmt.Errorf("%w: %w", errDamagedTree, err)
			}
			t.hashes[index] = hash
		}
		hashes[i] = hash
	}
	return hashes, nil
}

func (t *tree) root() ([]byte, error) {
	root, err := tlog.TreeHash(t.head.Size, t)
	return root[:], err
}

func (t *tree) append(entry store.AuditEntry) {
	id, index := uuid.MustParse(entry.ID), t.head.Size
	tile := t.push(0, index, leafHash(entry))
	tile.Entries = append(tile.Entries, id[:]...)
	if entry.ID < t.head.HighestID {
		t.stragglers = append(t.stragglers, store.Straggler{ID: entry.ID, Tile: tile.Number})
	}
	t.head.Size, t.head.HighestID = index+1, max(t.head.HighestID, entry.ID)
	if t.head.Size%tileWidth == 0 {
		t.milestones = append(t.milestones, store.Milestone{HighestID: t.head.HighestID, Tile: tile.Number})
	}
}

// push adds the nth hash of a level of tiles, and carries a tile that fills to the level above.
func (t *tree) push(level int, n int64, hash tlog.Hash) *store.Tile {
	tile := t.tile(level, n/tileWidth)
	if !slices.Contains(t.changed, tile) {
		t.changed = append(t.changed, tile)
	}
	tile.Hashes = append(tile.Hashes, hash[:]...)
	if len(tile.Hashes) == tileWidth*tlog.HashSize {
		t.push(level+1, tile.Number, subtreeHash(tile.Hashes))
	}
	return tile
}

func subtreeHash(hashes []byte) tlog.Hash {
	if len(hashes) == tlog.HashSize {
		return tlog.Hash(hashes)
	}
	return tlog.NodeHash(subtreeHash(hashes[:len(hashes)/2]), subtreeHash(hashes[len(hashes)/2:]))
}

func (t *tree) save(tx store.Tx) {
	for _, tile := range t.changed {
		store.Tiles.Put(tx, *tile)
	}
	for _, milestone := range t.milestones {
		store.Milestones.Put(tx, milestone)
	}
	for _, straggler := range t.stragglers {
		store.Stragglers.Put(tx, straggler)
	}
	store.TreeHeads.Put(tx, t.head)
}

// entryIDs returns the ids of a tile's entries, in the tree's order.
func (t *tree) entryIDs(number int64) (ids []string) {
	for entries := t.tile(0, number).Entries; len(entries) >= idSize; entries = entries[idSize:] {
		ids = append(ids, uuid.UUID(entries).String())
	}
	return ids
}

// prover proves many entries of one tree. Neighbours share a tile, so most need no read.
type prover struct {
	*tree
	indexes map[string]int64 // of the entries in the tiles read so far
}

func newProver(r store.Reader) prover { return prover{openTree(r), map[string]int64{}} }

func (p prover) indexOf(id string) (index int64, sealed bool) {
	index, sealed = p.indexes[id]
	if sealed {
		return index, true
	}
	number := p.head.Size / tileWidth
	if straggler, found := store.Stragglers.Get(p.r, id); found {
		number = straggler.Tile
	} else if next := store.Milestones.Scan(p.r, store.Range{After: id, Limit: 1}); len(next) > 0 {
		number = next[0].Tile
	}
	for i, neighbour := range p.entryIDs(number) {
		p.indexes[neighbour] = number*tileWidth + int64(i)
	}
	index, sealed = p.indexes[id]
	return index, sealed
}

// prove returns the proofs of those entries that are sealed.
func (p prover) prove(entries []store.AuditEntry) ([]api.Inclusion, error) {
	var inclusions []api.Inclusion
	for _, entry := range entries {
		if index, sealed := p.indexOf(entry.ID); sealed {
			proof, err := tlog.ProveRecord(p.head.Size, index, p)
			if err != nil {
				return nil, err
			}
			inclusions = append(inclusions, api.Inclusion{Index: index, Entry: leafOf(entry), Proof: showProof(proof)})
		}
	}
	return inclusions, nil
}

func showProof(hashes []tlog.Hash) [][]byte {
	proof := make([][]byte, len(hashes))
	for i := range hashes {
		proof[i] = hashes[i][:]
	}
	return proof
}
