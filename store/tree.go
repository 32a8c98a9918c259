package store

import (
	"encoding/json"
	"fmt"
)

// Sealing is the scope of the audit log's Merkle tree. No call waits for it.
const Sealing Scope = "sealing"

// TreeHead is the state of the tree after the latest seal.
type TreeHead struct {
	Size       int64           `json:"size"`
	Root       []byte          `json:"root"`
	HighestID  string          `json:"highest_id,omitempty"` // of all the entries in the tree
	Checkpoint json.RawMessage `json:"checkpoint"`           // as it was signed
}

// TreeHeadKey is the key of the only [TreeHead].
const TreeHeadKey = "head"

// TreeHeads holds one record.
var TreeHeads = scopedTable("audit_head", func(TreeHead) string { return TreeHeadKey }, func(TreeHead) Scope { return Sealing })

// TileHeight is how many levels of the tree one [Tile] stands for. It is part of the format.
const TileHeight = 7

// Tile is a run of up to 2^TileHeight hashes, at the tree's level Level×TileHeight. The levels
// between are computed when they are needed. A full tile never changes.
type Tile struct {
	Level   int    `json:"level"`
	Number  int64  `json:"number"`
	Hashes  []byte `json:"hashes"`
	Entries []byte `json:"entries,omitempty"` // at level 0, the 16-byte id of each hash's entry
}

// TileKey puts the tiles of entries last, in order, so that the table grows at its end.
func TileKey(level int, number int64) string { return fmt.Sprintf("%d/%012x", 9-level, number) }

// Tiles is keyed by [TileKey].
var Tiles = scopedTable("audit_tiles", func(t Tile) string { return TileKey(t.Level, t.Number) }, func(Tile) Scope { return Sealing })

// Milestone notes the highest id in the tree when a tile of entries filled. Ids mostly rise
// with their place in the tree, so the first milestone past an id names the tile that has it.
type Milestone struct {
	HighestID string `json:"highest_id"`
	Tile      int64  `json:"tile"`
}

// Milestones sort by id, and then by tile.
var Milestones = scopedTable("audit_milestones",
	func(m Milestone) string { return fmt.Sprintf("%s/%012x", m.HighestID, m.Tile) },
	func(Milestone) Scope { return Sealing })

// Straggler locates an entry that milestones cannot, since a higher id was sealed before it.
type Straggler struct {
	ID   string `json:"id"`
	Tile int64  `json:"tile"`
}

// Stragglers is keyed by the entry's id.
var Stragglers = scopedTable("audit_stragglers", func(s Straggler) string { return s.ID }, func(Straggler) Scope { return Sealing })
