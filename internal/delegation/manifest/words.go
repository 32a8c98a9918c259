package manifest

import (
	"slices"
	"strings"

	"github.com/parley-relay/parley/internal/format/suggest"
)

// Scopes and categories are open words, but the relay itself acts on these. A slip in one
// of them would read as a rule and be none.
var (
	enforcedResources  = []string{financial, "calendar"}
	enforcedLevels     = []string{"never", "read", "rw"}
	enforcedCategories = append([]string{firstContact}, bindingCategories...)
)

// meanings settles the words that spelling alone would get wrong.
var meanings = map[string]string{
	// These are words in their own right.
	"honey": "honey", "monkey": "monkey", "regal": "regal", "lead": "lead", "head": "head", "real": "real", "ready": "ready",
	// These are further from what they mean than a slip is.
	"commit_finance": financial, "commit_finances": financial, "financial_commit": financial,
	"no": "never", "none": "never", "deny": "never", "denied": "never", "forbidden": "never", "false": "never", "off": "never",
	"wr": "rw",
}

// meantWord returns the enforced word that a word stands for, or else the word itself.
func meantWord(word string, enforced []string) string {
	if meaning, found := meanings[word]; found {
		if slices.Contains(enforced, meaning) {
			return meaning
		}
		return word
	}
	if meant := suggest.Misspelt(word, enforced); meant != "" {
		return meant
	}
	return word
}

func meantCategory(category string) string { return meantWord(category, enforcedCategories) }

func meantScope(scope string) string {
	resource, level, hasLevel := strings.Cut(scope, ":")
	resource = meantWord(resource, enforcedResources)
	if !hasLevel {
		return resource
	}
	return resource + ":" + meantWord(level, enforcedLevels)
}

// checkSpelling refuses an entry that is a near miss of an enforced word.
func checkSpelling(field string, list []string, meant func(string) string) error {
	for _, entry := range list {
		if word := meant(entry); word != entry {
			return invalid("%s has %.80q, which the relay would not act on; did you mean %.80s?", field, entry, word)
		}
	}
	return nil
}

// says reports whether a signed list holds a word. One that an earlier release signed may have it misspelt.
func says(list []string, word string, meant func(string) string) bool {
	return slices.ContainsFunc(list, func(entry string) bool { return entry == word || meant(entry) == word })
}
