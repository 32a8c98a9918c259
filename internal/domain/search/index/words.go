package index

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// maxWord is the most characters of a word that count.
const maxWord = 64

// plainLetters spells the letters whose stroke or ligature Unicode does not take apart.
var plainLetters = strings.NewReplacer("ø", "o", "ł", "l", "đ", "d", "ð", "d", "ħ", "h", "ı", "i", "æ", "ae", "œ", "oe", "þ", "th")

// accents are the marks that people leave out when they type: those of Latin, Greek and
// Cyrillic, and the vowel points of Hebrew and Arabic. In other scripts a mark changes the word.
var accents = &unicode.RangeTable{R16: []unicode.Range16{
	{Lo: 0x0300, Hi: 0x036f, Stride: 1}, {Lo: 0x0591, Hi: 0x05bd, Stride: 1}, {Lo: 0x05c1, Hi: 0x05c2, Stride: 1},
	{Lo: 0x064b, Hi: 0x0655, Stride: 1}, {Lo: 0xfe00, Hi: 0xfe0f, Stride: 1},
}}

// Fold returns text without case or accents.
func Fold(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return strings.ToLower(text)
	}
	bare := strings.Map(func(r rune) rune {
		if unicode.Is(accents, r) {
			return -1
		}
		return r
	}, norm.NFKD.String(cases.Fold().String(norm.NFKD.String(text))))
	return norm.NFC.String(plainLetters.Replace(bare))
}

// Words returns the folded words of a text. A number after a word, as in agent007, is a word
// of its own, and so is each character of a script that is written without spaces.
func Words(text string) (words []string) {
	text = Fold(text)
	start, length, letters := 0, 0, 0 // of the word so far; letters are those at its end
	end := func(at int) {
		if 0 < length && length <= maxWord {
			words = append(words, text[start:at])
		}
		length, letters = 0, 0
	}
	for i, r := range text {
		digit := unicode.IsNumber(r)
		switch {
		case !digit && !unicode.IsLetter(r) && !unicode.IsMark(r):
			end(i)
			continue
		case r >= utf8.RuneSelf && unicode.In(r, unspaced...):
			end(i)
			words = append(words, string(r))
			continue
		case digit && letters >= minPrefix:
			end(i)
		case length == maxWord:
			words = append(words, text[start:i])
		}
		if length == 0 {
			start = i
		}
		length, letters = length+1, letters+1
		if digit {
			letters = 0
		}
	}
	end(len(text))
	return words
}

var unspaced = []*unicode.RangeTable{unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar}

// splitCamels returns text with a space at each hump, as in bookMeeting, or "" if it has none.
func splitCamels(text string) string {
	var spaced strings.Builder
	start, previous := 0, ' '
	for i, r := range text {
		if unicode.IsUpper(r) && unicode.IsLower(previous) {
			spaced.WriteString(text[start:i] + " ")
			start = i
		}
		previous = r
	}
	if start == 0 {
		return ""
	}
	return spaced.String() + text[start:]
}

var stopWords = strings.Fields("a an and any are as at be by can for from i in is it me my of on or some that the to who with")

// Keywords returns the words of a query, each once, without those that say nothing unless all do.
func Keywords(query string) []string {
	words := Words(query)
	slices.Sort(words)
	words = slices.Compact(words)
	if telling := slices.DeleteFunc(slices.Clone(words), func(w string) bool { return slices.Contains(stopWords, w) }); len(telling) > 0 {
		return telling
	}
	return words
}

// endings pairs an English ending with what may stand in its place in another form of the word.
var endings = [][2]string{{"s", ""}, {"es", ""}, {"ies", "y"}, {"y", "ies"}, {"ing", ""}, {"ing", "e"}, {"e", "ing"}, {"ed", ""}, {"ed", "e"}}

// otherForms returns the forms of a word that do not begin with it, as "recipe" for "recipes".
func otherForms(word string) (forms []string) {
	for _, ending := range endings {
		if stem, cut := strings.CutSuffix(word, ending[0]); cut && len(stem) >= minPrefix {
			forms = append(forms, stem+ending[1])
		}
	}
	return forms
}
