package layout

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const top = "../.."

var (
	codeBlock   = regexp.MustCompile("(?s)```.*?```")
	heading     = regexp.MustCompile(`(?m)^#+ (.*)`)
	punctuation = regexp.MustCompile(`[^\w -]`)
	link        = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	sourcePath  = regexp.MustCompile("`((?:cmd|contrib|ctld|deploy|noded|proto|sched)/[\\w/.*-]+)`")
)

func prose(t *testing.T, page string) string {
	t.Helper()
	text, err := os.ReadFile(page)
	if err != nil {
		t.Fatal(err)
	}
	return codeBlock.ReplaceAllString(string(text), "")
}

func anchors(t *testing.T, page string) (names []string) {
	for _, h := range heading.FindAllStringSubmatch(prose(t, page), -1) {
		names = append(names, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(h[1]), ""), " ", "-"))
	}
	return names
}

func exists(pattern string) bool {
	found, _ := filepath.Glob(pattern)
	return len(found) > 0
}

func TestDocsPointAtWhatExists(t *testing.T) {
	readme := filepath.Join(top, "README.md")
	pages, _ := filepath.Glob(filepath.Join(top, "docs", "*.md"))
	for _, page := range append(pages, readme) {
		if page != readme && !strings.Contains(prose(t, readme), "(docs/"+filepath.Base(page)+")") {
			t.Errorf("README.md does not list %s", page)
		}
		text := prose(t, page)
		for _, l := range link.FindAllStringSubmatch(text, -1) {
			target, anchor := page, l[2]
			if l[1] != "" {
				target = filepath.Join(filepath.Dir(page), l[1])
			}
			if !exists(target) || anchor != "" && !slices.Contains(anchors(t, target), anchor) {
				t.Errorf("%s has a broken link: %s", page, l[0][1:])
			}
		}
		for _, path := range sourcePath.FindAllStringSubmatch(text, -1) {
			if !exists(filepath.Join(top, path[1])) {
				t.Errorf("%s names %s, which does not exist", page, path[1])
			}
		}
	}
}
