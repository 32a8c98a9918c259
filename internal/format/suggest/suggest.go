// Package suggest finds the known word that someone probably meant to write.
// It ignores letter case, and the marks between the parts of a word: "-", "_", "." and spaces.
package suggest

import (
	"strings"

	"github.com/hbollon/go-edlib"
)

// maxWord is the longest word that is compared, since a comparison costs its length.
const maxWord = 128

// minPart is the shortest word that counts as a part of another.
const minPart = 3

var separators = strings.NewReplacer("-", "", "_", "", ".", "", " ", "")

func fold(word string) string { return separators.Replace(strings.ToLower(word)) }

// Nearest returns the known word that is most like word, or "" if none is much like it.
// It is generous ("max" gives "maximum"), so use it to explain a refusal.
func Nearest(word string, known []string) string {
	if meant := Misspelt(word, known); meant != "" {
		return meant
	}
	return closest(word, known, func(given, candidate string, edits int) bool {
		if min(len(given), len(candidate)) >= minPart && (strings.Contains(candidate, given) || strings.Contains(given, candidate)) {
			return true
		}
		return edits*5 <= max(len(given), len(candidate))*2 // two letters in five may differ
	})
}

// Misspelt returns the known word that word is a slip of the hand away from, or "" if there is none.
// It is strict enough to decide on a refusal where other words are allowed too.
// A known word gives itself.
func Misspelt(word string, known []string) string {
	return closest(word, known, func(_, candidate string, edits int) bool {
		switch {
		case len(candidate) < 4:
			return edits == 0
		case len(candidate) < 10:
			return edits <= 1
		}
		return edits <= 2
	})
}

// closest returns the first of the known words that need the fewest edits, among those that are near.
func closest(word string, known []string, near func(given, candidate string, edits int) bool) string {
	if len(word) > maxWord {
		return ""
	}
	given := fold(word)
	best, fewest := "", 0
	for _, name := range known {
		if name == word {
			return name
		}
		if len(name) > maxWord {
			continue
		}
		candidate := fold(name)
		edits := edlib.OSADamerauLevenshteinDistance(given, candidate)
		if near(given, candidate, edits) && (best == "" || edits < fewest) {
			best, fewest = name, edits
		}
	}
	return best
}
