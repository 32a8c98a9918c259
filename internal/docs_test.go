package internal_test

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"
)

var relativeLink = regexp.MustCompile(`\]\(([^):#]+)(#[^)]*)?\)`)

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	for _, pattern := range []string{"../*.md", "../docs/*.md"} {
		pages, _ := filepath.Glob(pattern)
		if len(pages) == 0 {
			t.Errorf("no page matches %s", pattern)
		}
		for _, page := range pages {
			text, err := os.ReadFile(page)
			if err != nil {
				t.Fatal(err)
			}
			for _, link := range relativeLink.FindAllSubmatch(text, -1) {
				if _, err := os.Stat(filepath.Join(filepath.Dir(page), string(link[1]))); err != nil {
					t.Errorf("%s: %v", page, err)
				}
			}
		}
	}
}
