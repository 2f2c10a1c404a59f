package explain_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/core/queue"
	"github.com/weirq/weir/internal/inspect/explain"
	"github.com/weirq/weir/internal/provider/dockerhub/fakehub"
)

// search returns every hit, read one per page.
func (f fixture) search(text string) (names []string) {
	f.t.Helper()
	for request := (weirtype.SearchRequest{Text: text, Limit: 1}); ; {
		page, err := explain.Search(f.t.Context(), f.Pool, request, weirtype.Scope{})
		require.NoError(f.t, err)
		for _, hit := range page.Hits {
			require.NotEmpty(f.t, hit.Rows, hit.Target)
			names = append(names, hit.Target)
		}
		if request.After = page.Next; page.Next == "" {
			return names
		}
	}
}

func TestSearch_FindsPartialReferences(t *testing.T) {
	f := newFixture(t)
	digest := f.Registry.PushImage("team/nginx-dev", "1.4", "1.4", "linux/amd64").Digest
	f.Registry.PushImage("team/nginx-dev", "1.4.1", "1.4.1", "linux/amd64")
	repository, pinnedDigest := f.Name("team/nginx-dev"), fakehub.Digest("pinned")
	f.Discover("team/nginx-dev")
	f.Enqueue("", "", repository+":1.4.1")
	f.Resolve()
	f.Enqueue("", "", f.Name("vendor/db@"+pinnedDigest))
	image := repository + "@" + digest.String()

	for text, expected := range map[string]struct {
		explained string
		hits      []string
	}{
		digest.Hex[:12]:                     {digest.String(), []string{image}},
		digest.String()[:15]:                {digest.String(), []string{image}},
		digest.String()[:19] + "…":          {digest.String(), []string{image}},
		strings.ToUpper(digest.Hex[:12]):    {digest.String(), []string{image}},
		image[:len(image)-52] + "…":         {image, []string{image}},
		pinnedDigest[7:19]:                  {pinnedDigest, []string{f.Name("vendor/db@" + pinnedDigest)}},
		"team/nginx-dev:1.4":                {repository + ":1.4", []string{repository + ":1.4", repository + ":1.4.1"}},
		repository + ":1.4":                 {repository + ":1.4", []string{repository + ":1.4", repository + ":1.4.1"}},
		"nginx-dev:1.4.1":                   {repository + ":1.4.1", []string{repository + ":1.4.1"}},
		"nginx-dev":                         {repository, []string{repository}},
		"NGINX-DEV":                         {repository, []string{repository}},
		"NGINX":                             {"", []string{repository}},
		"team/nginx-dev:1.":                 {"", []string{repository + ":1.4", repository + ":1.4.1"}},
		"other/nginx-dev@" + digest.Hex[:8]: {"", nil},
	} {
		require.Equal(t, expected.hits, f.search(text), text)
		if e := f.explain(text); expected.explained == "" {
			require.False(t, e.Found, text)
			require.Subset(t, e.Similar, expected.hits, text)
		} else {
			require.True(t, e.Found, text)
			require.Equal(t, expected.explained, e.Target, text)
		}
	}

	f.Enqueue("", "", f.Name("other/nginx-dev"))
	ambiguous := f.explain("nginx-dev")
	require.False(t, ambiguous.Found)
	require.Equal(t, []string{f.Name("other/nginx-dev"), repository}, ambiguous.Similar)
}

func TestExplain_LabelsLastAttemptFailed(t *testing.T) {
	f := newFixture(t, "scan: {max_attempts: 2}")
	for range 2 {
		f.Exec(`UPDATE weir.ready SET due_at = '2020-01-01'; UPDATE weir.target_queue SET due_at = '2020-01-01' WHERE kind = 'digest'`)
		q := queue.New(f.Pool) // A new claim cursor, since the row moved behind the old one.
		claims, err := q.Claim(t.Context(), weirtype.ClaimRequest{Scanner: "syft"})
		q.Close()
		require.NoError(t, err)
		f.Complete(claims, weirtype.Retry, `{"exit_code":1}`)
	}
	for range 2 {
		history := f.getRow(f.image).History
		require.Equal(t, []string{"retry", "failed"}, []string{history[0].Outcome, history[1].Outcome})
		f.Rescan()
		f.Scan(weirtype.Done, "")
	}
}
