package explain_test

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/inspect/explain"
	"github.com/weirq/weir/internal/provider/dockerhub/fakehub"
	"github.com/weirq/weir/internal/testutil/coveragetest"
)

const app = "team/app"

type fixture struct {
	*coveragetest.Fixture
	t *testing.T
	// image is the target behind team/app:1.
	image string
}

func newFixture(t *testing.T, settings ...string) fixture {
	t.Parallel()
	f := fixture{Fixture: coveragetest.New(t, settings...), t: t}
	f.image = f.Name(app + "@" + f.Registry.PushImage(app, "1", "one", "linux/amd64").Digest.String())
	f.Discover(app)
	f.Resolve()
	return f
}

func (f fixture) explain(text string) weirtype.Explanation {
	f.t.Helper()
	e, err := explain.Explain(f.t.Context(), f.Pool, text, explain.Options{})
	require.NoError(f.t, err)
	return e
}

// getRow returns the last row of a target's explanation, which is its own.
func (f fixture) getRow(target string) weirtype.ExplainedRow {
	f.t.Helper()
	rows := f.explain(target).Rows
	require.Equal(f.t, target, rows[len(rows)-1].Target.Target)
	return rows[len(rows)-1]
}

func (f fixture) getNotes(text string) string {
	f.t.Helper()
	e := f.explain(text)
	return strings.Join(e.Notes, "\n") + "\nSimilar: " + strings.Join(e.Similar, ", ") + "\n"
}

func listTargets(e weirtype.Explanation) (targets []string) {
	for _, row := range e.Rows {
		targets = append(targets, row.Target.Target)
	}
	return targets
}

func TestExplain_FindsRowsOfEachKind(t *testing.T) {
	f := newFixture(t)
	arm := f.Registry.PushImage(app, "", "two", "linux/arm64")
	index := f.Registry.PushIndex(app, "2", arm, f.Registry.PushImage(app, "", "two", "unknown/unknown")).Digest
	f.Resolve()
	repo, armImage, pinned := f.Name(app), f.Name(app+"@"+arm.Digest.String()), f.Name("z/other@"+fakehub.Digest("manual"))
	f.Enqueue("", "", pinned)
	f.Enqueue("ci", "", "Build #1", "1")

	for text, expected := range map[string][]string{
		repo:                        {weirtype.ExplainedRepository, repo, f.image, armImage},
		"docker://" + repo + ":2":   {weirtype.ExplainedTag, repo, armImage},
		repo + "@" + index.String(): {weirtype.ExplainedIndex, repo, armImage},
		index.String():              {weirtype.ExplainedIndex, repo, armImage},
		armImage:                    {weirtype.ExplainedImage, repo, armImage},
		arm.Digest.String():         {weirtype.ExplainedImage, repo, armImage},
		arm.Digest.Hex:              {weirtype.ExplainedImage, repo, armImage},
		pinned:                      {weirtype.ExplainedImage, pinned},
		fakehub.Digest("manual"):    {weirtype.ExplainedImage, pinned},
		f.Name("z/other"):           {weirtype.ExplainedRepository, pinned},
		"\tBuild #1 \n":             {weirtype.ExplainedExternal, "Build #1"},
		"1":                         {weirtype.ExplainedExternal, "1"},

		strconv.FormatInt(f.getRow(armImage).ID, 10): {weirtype.ExplainedImage, repo, armImage},
	} {
		e := f.explain(text)
		require.True(t, e.Found, text)
		require.Equal(t, expected, append([]string{e.Kind}, listTargets(e)...), text)
	}

	require.Equal(t, `the query "team/*" of reg`, f.getRow(armImage).FoundBy)
	require.Equal(t, "an enqueue into reg", f.getRow(pinned).FoundBy)
	require.Contains(t, f.getNotes(repo+":2"), "marked attestation is not queued: it is not a runnable image")
}

func TestExplain_ShowsTagHistory(t *testing.T) {
	f := newFixture(t, "scan: {rescan_interval: 7d}")
	f.Scan(weirtype.Done, "")
	require.Contains(t, f.getRow(f.image).Next, "due in 7d")
	moved := f.Registry.PushImage(app, "1", "two", "linux/amd64")
	f.Resolve()

	tags := f.explain(f.Name(app + ":1")).Tags
	require.Len(t, tags, 2)
	require.Equal(t, moved.Digest.String(), tags[0].Digest)
	require.Nil(t, tags[0].Until)
	require.Equal(t, tags[0].Since, *tags[1].Until)
	require.True(t, f.getRow(f.image).Superseded)
	require.Contains(t, f.getRow(f.image).Next, "no tag points at it")
	require.Contains(t, f.getNotes(f.image), "It is superseded")

	f.Registry.DeleteTag(app, "1")
	f.Resolve()
	require.Contains(t, f.getNotes(f.Name(app+":1")), "The tag has been gone since")
}

func TestExplain_ShowsAttemptsAndHolds(t *testing.T) {
	f := newFixture(t)
	f.Scan(weirtype.Done, `{"output":"/reports/1","output_sha256":"abc"}`)
	f.Rescan()
	f.Scan(weirtype.Retry, `{"log":"\u0000"}`)
	f.Configure("syft", "other/*")
	holdHash := f.Apply("", "not ours <b>")
	require.Contains(t, f.getRow(f.image).Next, "--reactivate "+holdHash)
	f.Configure("syft, grype", "other/*")
	require.Contains(t, f.getNotes(f.image), "grype gets no row")
	reactivationHash := f.Apply(holdHash, "ours after all")

	row := f.getRow(f.image)
	require.Len(t, row.History, 2)
	require.Equal(t, []string{"done", "retry", `{"log":"\u0000"}`}, []string{row.History[0].Outcome, row.History[1].Outcome, string(row.History[1].Result)})
	require.Equal(t, []weirtype.RowHold{
		{Action: "hold", At: row.Holds[0].At, Actor: "operator", Reason: "not ours <b>", Hash: holdHash, From: "deferred", To: "cold"},
		{Action: "reactivate", At: row.Holds[1].At, Actor: "operator", Reason: "ours after all", Hash: reactivationHash, From: "cold", To: "deferred"},
	}, row.Holds)
	require.Regexp(t, "grype is new", f.getNotes(f.image))
	require.Regexp(t, "not in the config now.*used 1 of 8", row.FoundBy+row.Next)
}

func TestExplain_DescribesNextStep(t *testing.T) {
	f := newFixture(t, "scan: {max_per_hour: 30}")
	next := func(expected string) {
		t.Helper()
		require.Contains(t, f.getRow(f.image).Next, expected)
	}
	next("a worker of the scanner syft")
	next("30 claims an hour")
	claims := f.Claim("syft")
	next("worker is scanning it")
	f.Exec(`UPDATE weir.leases SET reserved = true`)
	next("is to deliver the result")
	f.Exec(`UPDATE weir.leases SET expires_at = now()`)
	next("expired")
	f.Exec(`UPDATE weir.leases SET expires_at = now() + interval '1 hour'`)
	f.Complete(claims, weirtype.Failed, "")
	next("failed after 1 attempt, and rescan_interval is off")
	f.Configure("syft", "other/*")
	next("`weir rescan --source reg --scanner syft --include-retired " + f.image + "`")
	f.Configure("grype", "other/*")
	next("the scanner syft has left")
	f.Pause()
	next("weir source resume reg")
	f.Configure("grype", "other/*", "enabled: false")
	next("is enabled in the config")
}

func TestExplain_ShowsAnchorListing(t *testing.T) {
	f := newFixture(t)
	anchor := func() weirtype.ExplainedRow { return f.explain(f.Name(app)).Rows[0] }
	require.Contains(t, anchor().Next, "resolved again at each refresh_interval; that is due in")
	f.Configure("syft", coveragetest.Query, "resolver: {refresh_interval: off}")
	require.Contains(t, anchor().Next, "later tags are not seen")

	f.Registry.StubResponse("/tags/list", http.StatusBadGateway, "")
	f.Resolve()
	require.Equal(t, "server_error (HTTP 502)", anchor().Listing.Failure)
	require.NotNil(t, anchor().Listing.CompletedAt)
	require.Contains(t, anchor().Next, "A running node resolves it")
	f.Configure("syft", "other/*")
	require.Contains(t, anchor().Next, "its query is retired")
}

func TestExplain_DescribesUnknownTarget(t *testing.T) {
	f := newFixture(t)
	for text, expected := range map[string]string{
		f.Name("team/apq"):         "Similar: " + f.Name(app) + "\n",
		"team/ap":                  "Similar: " + f.Name(app) + "\n",
		"sha256:0123456789ab":      "has not seen this digest",
		f.Name("x/y"):              "No query of reg has found",
		f.Name(app + ":9"):         "knows the repository",
		"registry.example.com/a/b": "no source serves registry.example.com",
		fakehub.Digest("unseen"):   "has not seen this digest",
		"Not a name":               "not a reference",
		"99":                       "No row has this id",
	} {
		require.False(t, f.explain(text).Found, text)
		require.Contains(t, f.getNotes(text), expected)
	}
	for _, text := range []string{"", "a\x00b", "\xff", strings.Repeat("a", 2000)} {
		_, err := explain.Explain(t.Context(), f.Pool, text, explain.Options{})
		require.ErrorAs(t, err, new(*weirtype.InvalidError))
	}
}

func TestExplain_CostIsBounded(t *testing.T) {
	f := newFixture(t)
	f.Exec(`ANALYZE`) // Statistics of empty tables produce the worst plans.
	f.SeedRepositories(2, 2500)
	repo := f.Name("team/app1")
	for range 2 {
		var e weirtype.Explanation
		require.Less(t, f.CountRowsRead(func() { e = f.explain(repo) }), int64(2000))
		require.True(t, e.Truncated)
		require.Len(t, e.Tags, explain.MaxTags)
		require.Len(t, e.Rows, explain.MaxTargets)

		tag := e.Tags[explain.MaxTags-1]
		for _, text := range []string{repo + ":" + tag.Tag, tag.Digest, tag.IndexDigest, tag.Digest[:19], repo + "@" + tag.Digest, fakehub.Digest("unseen"), "5000"} {
			require.Less(t, f.CountRowsRead(func() { e = f.explain(text) }), int64(50), text)
			require.False(t, e.Truncated, text)
		}
		require.Less(t, f.CountRowsRead(func() {
			_, err := explain.Search(t.Context(), f.Pool, weirtype.SearchRequest{Text: "team/", After: "", Limit: 10}, weirtype.Scope{})
			require.NoError(t, err)
		}), int64(100))
		f.Exec(`ANALYZE`)
	}
}

func TestExplain_UnknownDigestCostIsBounded(t *testing.T) {
	f := newFixture(t)
	var read []int64
	for _, host := range []string{"a.example", "b.example"} {
		f.Exec(`INSERT INTO weir.target_queue (source, platform, kind, scanner, target, priority, lane_id, status)
			SELECT 'ci', 'github', 'digest', 'syft', $1 || '/' || n || '@' || $2, 0, 1, 'done' FROM generate_series(1, 6000) n`, host, fakehub.Digest("other"))
		read = append(read, f.CountRowsRead(func() { require.False(t, f.explain(fakehub.Digest("unseen")).Found) }))
	}
	require.InDelta(t, read[0], read[1], 50)
}

func TestExplain_AcceptsAbbreviatedDigest(t *testing.T) {
	f := newFixture(t)
	digest := f.explain(f.image).Tags[0].Digest
	require.Equal(t, f.explain(digest).Rows, f.explain(digest[:19]).Rows)
	require.Equal(t, digest, f.explain(digest[:19]).Target)

	samePrefixDigest := digest[:19] + strings.Repeat("f", 52)
	f.Exec(`INSERT INTO weir.tags (source, repository, tag, digest, image_digest, image_platform, skip)
		SELECT source, repository, 'twin', $1, '', '', 'unreadable' FROM weir.tags`, samePrefixDigest)
	require.False(t, f.explain(digest[:19]).Found)
	require.Equal(t, []string{digest, samePrefixDigest}, f.explain(digest[:19]).Similar)
}

func TestExplain_KeepsLatestAttempts(t *testing.T) {
	f := newFixture(t)
	f.Exec(`INSERT INTO weir.results (target_id, claimed_at, finished_at, token, attempt, outcome, owner)
		SELECT $1, now(), now() + n * interval '1 second', gen_random_uuid(), n, 'released', '' FROM generate_series(1, 2000) n`, f.getRow(f.image).ID)
	row := f.getRow(f.image)
	require.EqualValues(t, 2000, row.HistoryTotal)
	require.LessOrEqual(t, len(row.History), explain.MaxAttempts)
	require.EqualValues(t, 2000, row.History[len(row.History)-1].Attempt)
	require.True(t, f.explain(f.image).Truncated)
}

func TestSearch_PagesThroughPrefix(t *testing.T) {
	f := newFixture(t)
	f.Configure("syft, grype", coveragetest.Query)
	expected := []string{f.Name(app), f.image}
	for i := range 5 {
		expected = append(expected, fmt.Sprint("team/a_", i))
	}
	f.Enqueue("ci", "", append([]string{"team/b", "team"}, expected[2:]...)...)

	var actual []string
	for page := (weirtype.SearchPage{}); len(actual) == 0 || page.Next != ""; {
		var err error
		page, err = explain.Search(t.Context(), f.Pool, weirtype.SearchRequest{Text: "team/a", After: page.Next, Limit: 3}, weirtype.Scope{})
		require.NoError(t, err)
		require.NotEmpty(t, page.Hits)
		for _, hit := range page.Hits {
			actual = append(actual, hit.Target)
		}
	}
	require.Equal(t, expected, actual)

	page, err := explain.Search(t.Context(), f.Pool, weirtype.SearchRequest{Text: "team/a_0", After: "", Limit: 3}, weirtype.Scope{})
	require.NoError(t, err)
	require.Len(t, page.Hits[0].Rows, 2)
	page, err = explain.Search(t.Context(), f.Pool, weirtype.SearchRequest{Text: "team/%", After: "", Limit: 3}, weirtype.Scope{})
	require.NoError(t, err)
	require.Empty(t, page.Hits)
	for prefix, limit := range map[string]int{"a": -1, "b": weirtype.MaxSearchLimit + 1, "\x00": 1} {
		_, err := explain.Search(t.Context(), f.Pool, weirtype.SearchRequest{Text: prefix, After: "", Limit: limit}, weirtype.Scope{})
		require.ErrorAs(t, err, new(*weirtype.InvalidError))
	}
}
