package chapter

import (
	"cmp"
	"encoding/binary"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/parley-relay/parley/internal/domain/search/index"
	"github.com/parley-relay/parley/store"
)

const (
	maxMatches    = 10
	skillsPerWord = 200
)

// askingWords say that something is wanted, but not what.
var askingWords = strings.Fields("anyone find help looking need needs please seeking someone want wanted we would")

// skillIndex finds members by their skills. Each node builds its own, again whenever the roster has changed.
type skillIndex struct {
	mu     sync.Mutex // guards the rest
	roster int64
	index  *index.Index
	skills []skill // a document's id is its place here
}

type skill struct {
	name    string
	holders []string
}

// fit is who suits an intent.
type fit struct {
	members []string // the best first
	total   int
	skills  []string
	score   float64 // the share of the intent's words that the best one has
}

func (ix *skillIndex) refresh(r store.Reader) {
	roster := stateOf(r).Roster
	if ix.index != nil && roster <= ix.roster {
		return
	}
	members := store.ChapterMembers.Scan(r, store.Range{})
	if len(members) == 0 { // or the store has failed, and then nothing must be remembered
		roster = 0
	}
	ix.roster, ix.index, ix.skills = roster, index.NewIndex(), nil
	places := map[string]int{}
	for _, m := range members {
		for _, name := range m.Skills {
			place, known := places[name]
			if !known {
				place = len(ix.skills)
				places[name], ix.skills = place, append(ix.skills, skill{name: name})
				doc := index.Document{Fields: []index.Field{{Text: name, Weight: 1}}}
				binary.BigEndian.PutUint64(doc.ID[:], uint64(place))
				ix.index.Put(doc)
			}
			ix.skills[place].holders = append(ix.skills[place].holders, m.ID)
		}
	}
}

// match ranks the other members by how well their skills fit the intent's words, and then by
// how long they have belonged. It may read every member, so call it outside any update.
func (ix *skillIndex) match(r store.Reader, intent store.Intent) fit {
	words := only(index.Keywords(intent.Text+" "+strings.Join(intent.Tags, " ")), func(w string) bool { return !slices.Contains(askingWords, w) })
	ix.mu.Lock()
	defer ix.mu.Unlock()
	ix.refresh(r)

	met, points, skills := map[string]int{}, map[string]uint32{}, map[string]bool{}
	for _, word := range words {
		hits, _ := ix.index.Search(index.Query{Words: []string{word}, Limit: skillsPerWord})
		counted := map[string]bool{} // a word counts once, by the member's best skill for it
		for _, hit := range hits {
			s := ix.skills[binary.BigEndian.Uint64(hit.ID[:])]
			for _, id := range s.holders {
				if id != intent.Member && !counted[id] {
					counted[id], skills[s.name] = true, true
					met[id]++
					points[id] += hit.Score
				}
			}
		}
	}
	ranked := slices.SortedFunc(maps.Keys(met), func(a, b string) int {
		return cmp.Or(cmp.Compare(met[b], met[a]), cmp.Compare(points[b], points[a]), cmp.Compare(a, b))
	})
	if len(ranked) == 0 {
		return fit{}
	}
	return fit{
		members: ranked[:min(len(ranked), maxMatches)], total: len(ranked), score: float64(met[ranked[0]]) / float64(len(words)),
		skills: slices.Sorted(maps.Keys(skills))[:min(len(skills), maxSkills)],
	}
}
