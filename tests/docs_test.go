package tests

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var repository = os.DirFS("..")

// readFiles returns the text of each match by its path. Every pattern must have one.
func readFiles(t *testing.T, patterns ...string) map[string]string {
	files := map[string]string{}
	for _, pattern := range patterns {
		paths, err := fs.Glob(repository, pattern)
		require.NoError(t, err)
		require.NotEmpty(t, paths, pattern)
		for _, name := range paths {
			text, err := fs.ReadFile(repository, name)
			require.NoError(t, err)
			files[name] = string(text)
		}
	}
	return files
}

func readManual(t *testing.T) map[string]string {
	return readFiles(t, "README.md", "docs/*.md", "docs/*/*.md")
}

// The examples have tests of their own, so this makes the manual's code run.
func TestDocsQuoteOnlyTheExamples(t *testing.T) {
	words := func(code string) string { return strings.Join(strings.Fields(code), " ") }
	var examples string
	for _, code := range readFiles(t, "*example_test.go", "*/example_test.go", "examples/*/main.go") {
		examples += words(code) + "\n"
	}
	goBlock, blocks := regexp.MustCompile("(?s)```go\n(.*?)```"), 0
	for page, text := range readManual(t) {
		for _, block := range goBlock.FindAllStringSubmatch(text, -1) {
			blocks++
			assert.True(t, strings.Contains(examples, words(block[1])), "%s: no example has:\n%s", page, block[1])
		}
	}
	assert.Positive(t, blocks)
}

var (
	fencedCode  = regexp.MustCompile("(?s)```.*?```")
	inlineCode  = regexp.MustCompile("`[^`]*`")
	linkTarget  = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	punctuation = regexp.MustCompile(`[^\pL\pN _-]`)
)

// anchors are named as GitHub names them.
func anchors(page string) (names []string) {
	for _, title := range heading.FindAllStringSubmatch(fencedCode.ReplaceAllString(page, ""), -1) {
		names = append(names, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(title[1]), ""), " ", "-"))
	}
	return names
}

func TestDocsLinksLeadSomewhere(t *testing.T) {
	manual, listed := readManual(t), map[string]bool{"README.md": true}
	for page, text := range manual {
		prose := inlineCode.ReplaceAllString(fencedCode.ReplaceAllString(text, ""), "")
		for _, link := range linkTarget.FindAllStringSubmatch(prose, -1) {
			if strings.Contains(link[1], "://") {
				continue
			}
			file, anchor, anchored := strings.Cut(link[1], "#")
			target := page
			if file != "" {
				target = path.Join(path.Dir(page), file)
			}
			if _, err := fs.Stat(repository, target); assert.NoError(t, err, "%s links to %s", page, link[1]) && anchored {
				assert.Contains(t, anchors(manual[target]), anchor, "%s links to %s", page, link[1])
			}
			listed[target] = listed[target] || page == "README.md"
		}
	}
	for page := range manual {
		assert.True(t, listed[page], "the README does not list %s", page)
	}
}
