// Package docs_test checks the manual against the code.
package docs_test

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/internal/base/config"
)

const repositoryRoot = "../.."

// codeBlockPattern captures a fenced block's language and content.
var codeBlockPattern = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")

// readPages returns the manual's text by path from the repository's root.
func readPages(t *testing.T) map[string]string {
	t.Helper()
	root := os.DirFS(repositoryRoot)
	pages := map[string]string{}
	for _, pattern := range []string{"*.md", "docs/*.md", "docs/*/*.md"} {
		paths, err := fs.Glob(root, pattern)
		require.NoError(t, err)
		require.NotEmpty(t, paths, pattern)
		for _, pagePath := range paths {
			content, err := fs.ReadFile(root, pagePath)
			require.NoError(t, err)
			pages[pagePath] = string(content)
		}
	}
	return pages
}

// listFragments returns the URL fragment that GitHub gives each heading of page.
func listFragments(page string) (fragments []string) {
	punctuation := regexp.MustCompile(`[^\w -]`)
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.+)$`).FindAllStringSubmatch(codeBlockPattern.ReplaceAllString(page, ""), -1) {
		fragments = append(fragments, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-"))
	}
	return fragments
}

func TestLinks_ResolveToFilesAndHeadings(t *testing.T) {
	t.Parallel()
	pages := readPages(t)
	relativeLink := regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	for pagePath, page := range pages {
		for _, link := range relativeLink.FindAllStringSubmatch(codeBlockPattern.ReplaceAllString(page, ""), -1) {
			targetPath, fragment := pagePath, link[2]
			if link[1] != "" {
				targetPath = path.Join(path.Dir(pagePath), link[1])
			}
			_, err := fs.Stat(os.DirFS(repositoryRoot), targetPath)
			if assert.NoError(t, err, "link in %s", pagePath) && fragment != "" {
				assert.Contains(t, listFragments(pages[targetPath]), fragment, "link from %s to %s", pagePath, targetPath)
			}
		}
	}
}

func TestReadme_LinksToEveryPage(t *testing.T) {
	t.Parallel()
	pages := readPages(t)
	for pagePath := range pages {
		if strings.HasPrefix(pagePath, "docs/") {
			assert.True(t, strings.Contains(pages["README.md"], "]("+pagePath+")"), "README.md has no link to %s", pagePath)
		}
	}
}

func TestConfigExamples_AreValid(t *testing.T) {
	t.Parallel()
	configKey := regexp.MustCompile(`^(scanners|sources|reports|retention|notifications):`)
	exampleCount := 0
	for pagePath, page := range readPages(t) {
		for _, block := range codeBlockPattern.FindAllStringSubmatch(page, -1) {
			example := block[2]
			if block[1] != "yaml" || !configKey.MatchString(example) {
				continue
			}
			if !strings.Contains("\n"+example, "\nsources:") {
				example += "sources: {builds: {driver: external}}\n"
			}
			_, err := config.Parse([]byte(example))
			assert.NoError(t, err, "example in %s", pagePath)
			exampleCount++
		}
	}
	require.Positive(t, exampleCount)
}
