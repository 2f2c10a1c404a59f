//go:build recorded

package dockerhub_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/internal/base/config"
	"github.com/weirq/weir/internal/provider"
	"github.com/weirq/weir/internal/provider/dockerhub/fakehub"
)

// TestClient_ParsesRecordedResponses serves real Docker Hub replies, which belong to
// others and are kept outside this repository, to the real client.
func TestClient_ParsesRecordedResponses(t *testing.T) {
	t.Parallel()
	dir := os.Getenv("WEIR_RECORDED_DIR")
	require.NotEmpty(t, dir, "set WEIR_RECORDED_DIR to the directory of recorded replies")
	second := &provider.Position{Number: 2}
	checksByFile := map[string]func(fixture, string){
		"auth-login-401.json": checkLoginRejection,
		"error-429-body.json": checkRateLimit,
		"search-v2-first-page.json": newPageCheck(config.DriverHubSearch, "nginx",
			provider.Page{Total: 284295, Next: second, Names: []string{"nginx", "nginx/nginx-ingress", "nginx/nginx-prometheus-exporter"}}),
		"search-v2-only-page.json": newPageCheck(config.DriverHubSearch, "countryyear",
			provider.Page{Total: 1, Names: []string{"exampleuser/countryyear"}}),
		"namespace-repositories.json": newPageCheck(config.DriverHubNamespace, "docker",
			provider.Page{Total: 287, Next: second, Names: []string{"docker/highland_builder", "docker/whalesay"}}),
		"tags-first-page.json":              newTagsCheck(2, "2.4.1", "2.4.0"),
		"tags-missing-digest-inactive.json": newTagsCheck(1, "latest", "1.7.0", "v1.0.0"),
	}

	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	for _, entry := range entries {
		if name := entry.Name(); name != "README.md" {
			require.Contains(t, checksByFile, name, "this file has no check")
		}
	}
	for name, check := range checksByFile {
		t.Run(name, func(t *testing.T) {
			body, err := os.ReadFile(filepath.Join(dir, name))
			require.NoError(t, err)
			check(newFixture(t), string(body))
		})
	}
}

func checkLoginRejection(f fixture, body string) {
	f.Inject(fakehub.Match{Endpoint: fakehub.Login}, fakehub.Fault{Status: 401, Body: body})
	require.EqualError(f.t, f.search(f.newSearchDriver()), rejectedError)
	require.EqualError(f.t, f.search(f.newSearchDriver()), rejectedError)
	require.Len(f.t, f.drainRequestLog(), 1)
}

func checkRateLimit(f fixture, body string) {
	f.Inject(fakehub.Match{Endpoint: fakehub.Search}, fakehub.Fault{Status: 429, Body: body})
	require.Equal(f.t, &provider.Failure{Category: provider.RateLimited, Status: 429, RetryAfter: time.Minute}, f.search(f.newSearchDriver()))
	require.EqualError(f.t, f.search(f.newSearchDriver()), "cooldown")
}

func newPageCheck(kind, query string, expected provider.Page) func(fixture, string) {
	return func(f fixture, body string) {
		f.Inject(fakehub.Match{Query: query}, fakehub.Fault{Body: body})
		page, err := f.newDriver(kind).Repositories(f.t.Context(), query, provider.Position{Number: 1})
		require.NoError(f.t, err)
		require.Equal(f.t, expected, page)
	}
}

// newTagsCheck expects one linux/amd64 image behind each tag, with the file's digests.
func newTagsCheck(pages int, names ...string) func(fixture, string) {
	return func(f fixture, body string) {
		var file struct {
			Results []struct {
				Digest string
				Images []struct{ Digest string }
			}
		}
		require.NoError(f.t, json.Unmarshal([]byte(body), &file))
		var expected []provider.Tag
		for i, row := range file.Results {
			expected = append(expected, provider.Tag{
				Name: names[i], Digest: row.Digest, Images: []provider.Image{{Digest: row.Images[0].Digest, Platform: "linux/amd64"}},
			})
		}

		f.Inject(fakehub.Match{Endpoint: fakehub.Tags, Page: 1}, fakehub.Fault{Body: body})
		f.Inject(fakehub.Match{Endpoint: fakehub.Tags, Page: 2}, fakehub.Fault{Body: `{"count":42,"next":null,"results":[]}`})
		tags, err := f.listTags(f.newDriver(config.DriverHubNamespace), "team/app", "")
		require.NoError(f.t, err)
		require.Len(f.t, tags, len(names))
		require.Equal(f.t, expected, tags)
		require.Equal(f.t, pages, f.Count(fakehub.Tags))
	}
}
