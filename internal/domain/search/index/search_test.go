package index_test

import (
	"fmt"
	"math/bits"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/parley-relay/parley/internal/domain/search/index"
)

func Example() {
	ix := index.NewIndex()
	ix.Put(index.Document{ID: index.ID{1}, Fields: []index.Field{{Text: "Crème brûlée recipes", Weight: 5}}})
	ix.Put(index.Document{ID: index.ID{2}, Fields: []index.Field{{Text: "A secret recipe for creme fraiche", Weight: 5, Audience: "cooks"}}})

	_, total := ix.Search(index.Query{Words: index.Keywords("CREME recipe"), Limit: 10})
	_, forCooks := ix.Search(index.Query{Words: index.Keywords("CREME recipe"), Limit: 10, Audiences: []index.Audience{"cooks"}})
	fmt.Println(total, forCooks)
	// Output: 1 2
}

func TestWords(t *testing.T) {
	for text, want := range map[string]string{
		"Café cafe\u0301 CAFÉ":         "cafe cafe cafe",
		"Straße Łódź Søren İstanbul":   "strasse lodz soren istanbul",
		"ΟΔΌΣ οδός Ёлка":               "οδοσ οδοσ елка",
		"a2a agent007":                 "a2a agent 007",
		"book_meeting.v2, (ＡＩ)":        "book meeting v2 ai",
		"東京tour 한국어":                   "東 京 tour 한국어",
		"किताब":                        "किताब",
		"— 🙂 \x00 \xff":                "",
		strings.Repeat("a", 64) + " b": strings.Repeat("a", 64) + " b",
		strings.Repeat("a", 70) + " b": strings.Repeat("a", 64) + " b",
	} {
		if got := strings.Join(index.Words(text), " "); got != want {
			t.Errorf("Words(%q) = %q, want %q", text, got, want)
		}
	}
}

// indexOf gives each text a document whose id is its position.
func indexOf(texts ...string) *index.Index {
	ix := index.NewIndex()
	for i, text := range texts {
		ix.Put(index.Document{ID: index.ID{byte(i)}, Fields: []index.Field{{Text: text, Weight: 5}}})
	}
	return ix
}

func find(ix *index.Index, query string) (positions []int) {
	hits, _ := ix.Search(index.Query{Words: index.Keywords(query), Limit: 100})
	for _, hit := range hits {
		positions = append(positions, int(hit.ID[0]))
	}
	return positions
}

func TestRanking(t *testing.T) {
	ix := indexOf("book", "book a table for two", "bookkeeping", "books", "bookMeeting", "book book book a book")
	for query, want := range map[string][]int{
		"book":          {4, 0, 5, 1, 3, 2}, // whole words, the shorter texts first, and then prefixes
		"books":         {3, 4, 0, 5, 1},
		"book a table":  {1},
		"booking table": {1},
		"meetings":      {4},
		"bookmeeting":   {4},
		"bo":            nil,
		"book chair":    nil,
		"for":           {1},
	} {
		if got := find(ix, query); !slices.Equal(got, want) {
			t.Errorf("%q finds %v, want %v", query, got, want)
		}
	}
}

func TestHiddenTextChangesNothing(t *testing.T) {
	plain, secretive := indexOf("lemon tart", "lemon"), indexOf("lemon tart", "lemon")
	secretive.Put(index.Document{ID: index.ID{0}, Labels: []index.Label{{Name: "sweet", Audience: "a"}}, Fields: []index.Field{
		{Text: "lemon tart", Weight: 5}, {Text: "lemon curd", Weight: 15, Audience: "a"},
	}})
	secretive.Put(index.Document{ID: index.ID{9}, Audience: "a", Fields: []index.Field{{Text: "lemon", Weight: 15}}})
	for _, q := range []index.Query{{Words: []string{"lemon"}}, {Words: []string{"lemon", "curd"}}, {Labels: []string{"sweet"}}, {}} {
		q.Limit, q.Audiences = 10, []index.Audience{"a"}
		if _, total := secretive.Search(q); total == 0 {
			t.Errorf("%+v finds nothing", q)
		}
		q.Audiences = []index.Audience{"b"}
		if got, want := fmt.Sprint(secretive.Search(q)), fmt.Sprint(plain.Search(q)); got != want {
			t.Errorf("%+v finds %s, want %s", q, got, want)
		}
	}
}

func TestPagesCoverEveryHitOnceWhateverWasReplaced(t *testing.T) {
	var texts []string
	for i := range 50 {
		texts = append(texts, "tea"+strings.Repeat(" leaf", i%4))
	}
	ix := indexOf(texts...)
	want := find(ix, "tea")
	for i := range 25 { // which shuffles their slots
		ix.Delete(index.ID{byte(i)})
	}
	if got := len(find(ix, "tea")); got != 25 {
		t.Fatalf("%d are left, want 25", got)
	}
	for i := range 50 {
		ix.Put(index.Document{ID: index.ID{byte(i)}, Fields: []index.Field{{Text: texts[i], Weight: 5}}})
	}
	var got []int
	q := index.Query{Words: []string{"tea"}, Limit: 7}
	for hits, _ := ix.Search(q); len(hits) > 0; hits, _ = ix.Search(q) {
		for _, hit := range hits {
			got, q.After = append(got, int(hit.ID[0])), &hit
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("the pages hold %v, want %v", got, want)
	}
}

func TestPassingOverBlocksLosesNoHit(t *testing.T) {
	random, ix := rand.New(rand.NewPCG(1, 2)), index.NewIndex()
	const documents = 7000
	for n := range documents + 500 {
		id := n
		if n >= documents {
			id = random.IntN(documents + 500)
			ix.Delete(index.ID{0, byte(random.IntN(256))})
		}
		weight := uint8(1 + bits.TrailingZeros(uint(1+random.IntN(2000)))) // heavy ones are rare
		ix.Put(index.Document{ID: index.ID{byte(id >> 8), byte(id)}, Fields: []index.Field{
			{Text: []string{"tea", "teapot", "tea green"}[random.IntN(3)], Weight: weight}, {Text: "green", Weight: 1},
		}})
	}
	for _, text := range []string{"", "tea", "green tea"} {
		q := index.Query{Words: index.Keywords(text), Limit: 2 * documents} // a page that never fills passes over nothing
		all, _ := ix.Search(q)
		q.Limit = 10
		for _, from := range []int{0, 5, 100, 5000} {
			q.After = nil
			if from > 0 {
				q.After = &all[from-1]
			}
			if page, total := ix.Search(q); !slices.Equal(page, all[from:from+10]) || total != index.MaxCount {
				t.Errorf("%q from %d finds %v of %d, want %v", text, from, page, total, all[from:from+10])
			}
		}
	}
}

func FuzzTextFindsItselfUntilDeleted(f *testing.F) {
	for _, seed := range []string{"Crème brûlée", "東京 tour", "bookMeeting", "\xff=a", "ǅ ﬃ ẞ"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		words := index.Words(text)
		if slices.ContainsFunc(words, func(w string) bool { return w == "" || !utf8.ValidString(w) }) {
			t.Fatalf("Words(%q) = %q", text, words)
		}
		ix := indexOf(text)
		found := find(ix, text)
		ix.Delete(index.ID{})
		if len(found) != 1 || find(ix, text) != nil {
			t.Errorf("%q finds %v, and once deleted %v", text, found, find(ix, text))
		}
	})
}
