package queue_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/core/enqueue"
	"github.com/weirq/weir/internal/core/queue"
	"github.com/weirq/weir/internal/testutil"
	"github.com/weirq/weir/internal/testutil/configtest"
)

const (
	day                = 24 * time.Hour
	weeklyRescanConfig = `
sources:
  a: {driver: registry, url: "https://a.example", queries: [one], scan: {rescan_interval: 7d}}
`
)

func (f *fixture) runRescan(opts weirtype.RescanRequest) weirtype.RescanResult {
	f.t.Helper()
	report, err := queue.Rescan(f.t.Context(), f.pool, opts)
	require.NoError(f.t, err)
	return report
}

// supersedeDigest records that a tag pointed at target and no longer does.
func (f *fixture) supersedeDigest(target string) {
	repository, image, _ := strings.Cut(target, "@")
	f.execSQL(`INSERT INTO weir.tags (source, repository, tag, digest, image_digest, image_platform, until)
		VALUES ('a', $1, 'latest', $2, $2, 'linux/amd64', now())`, repository, image)
}

// seedMixedRows makes a current, a superseded and a retired digest done, and one cold.
func (f *fixture) seedMixedRows() {
	configtest.RetireQueries(f.t, f.pool, "a", "old")
	f.enqueueWithOptions(weirtype.EnqueueOptions{Query: "one"}, formatDigest("a.example/current", 1), formatDigest("a.example/moved", 2))
	f.enqueueWithOptions(weirtype.EnqueueOptions{Query: "old"}, formatDigest("a.example/retired", 3), formatDigest("a.example/z-held", 4))
	f.supersedeDigest(formatDigest("a.example/moved", 2))
	f.holdRows("target LIKE '%held%'")
	f.completeAll(weirtype.Done, f.claimRows(10)...)
}

func TestRescan_SkipsColdRetiredAndSupersededRows(t *testing.T) {
	t.Parallel()
	f := newFixture(t, twoSources)
	f.seedMixedRows()
	expected := weirtype.RescanResult{Requeued: 1, Skipped: map[string]int64{"cold": 1, "retired": 1, "superseded": 1}}

	require.Equal(t, expected, f.runRescan(weirtype.RescanRequest{DryRun: true}))
	require.Empty(t, f.claimRows(10))
	require.Equal(t, expected, f.runRescan(weirtype.RescanRequest{}))
	require.Equal(t, []string{"pending", "done", "done", "cold"}, f.listStatuses())

	f.runRescan(weirtype.RescanRequest{IncludeRetired: true, IncludeSuperseded: true})
	f.completeAll(weirtype.Done, f.claimRows(10)...)
	require.Equal(t, []string{"done", "done", "done", "cold"}, f.listStatuses())
	require.Len(t, f.queryColumn("SELECT 1 FROM weir.results"), 6, "earlier results stay")
}

func TestRescan_AppliesFilters(t *testing.T) {
	t.Parallel()
	f := newFixture(t, twoSources)
	f.enqueueWithOptions(weirtype.EnqueueOptions{Query: "one"}, formatDigests("a.example/old", 4)...)
	f.completeAll(weirtype.Done, f.claimRows(10)...)
	f.advanceClock(10 * day)
	f.enqueueTargets(formatDigests("b.example/new", 2)...)
	f.completeAll(weirtype.Failed, f.claimOne())
	f.completeAll(weirtype.Done, f.claimOne())

	for _, c := range []struct {
		opts     weirtype.RescanRequest
		expected int64
	}{
		{weirtype.RescanRequest{}, 6},
		{weirtype.RescanRequest{OlderThan: 7 * day}, 4},
		{weirtype.RescanRequest{Source: "b"}, 2},
		{weirtype.RescanRequest{Query: "one"}, 4},
		{weirtype.RescanRequest{Status: "failed"}, 1},
		{weirtype.RescanRequest{Targets: []string{"b.example/new", formatDigest("a.example/old", 1)}}, 3},
	} {
		c.opts.DryRun = true
		require.Equal(t, c.expected, f.runRescan(c.opts).Requeued, "%+v", c.opts)
	}
}

func TestRescan_ScansEachContentOnce(t *testing.T) {
	t.Parallel()
	f := newFixture(t, weeklyRescanConfig)
	f.enqueueTargets(formatDigest("a.example/app", 1), formatDigest("a.example/mirror", 1))
	require.Equal(t, 1, f.scanOnce(f.claimRows(10)))

	f.runRescan(weirtype.RescanRequest{})
	require.Equal(t, 1, f.scanOnce(f.claimRows(10)))

	f.advanceClock(5 * day)
	f.enqueueTargets(formatDigest("a.example/late-mirror", 1))
	f.runSweep()
	require.Zero(t, f.scanOnce([]weirtype.Claim{f.claimOne()}))
	require.Empty(t, f.claimRows(10))

	f.advanceClock(2 * day)
	f.runSweep()
	claims := f.claimRows(10)
	require.Len(t, claims, 3, "a shared result is as old as its scan")
	require.Equal(t, 1, f.scanOnce(claims))
}

func TestRescanInterval_QueuesBetween80And90Percent(t *testing.T) {
	t.Parallel()
	f := newFixture(t, weeklyRescanConfig)
	f.enqueueTargets(formatDigests("a.example/app", 128)...)
	f.completeAll(weirtype.Done, f.claimRows(128)...)
	countPendingAfter := func(percent time.Duration) int {
		f.advanceClock(7 * day / 100 * percent)
		f.runSweep()
		return len(f.queryColumn("SELECT 1 FROM weir.targets WHERE kind = 'digest' AND status = 'pending'"))
	}
	require.Zero(t, countPendingAfter(79))
	require.InDelta(t, 64, countPendingAfter(6), 8)
	require.Equal(t, 128, countPendingAfter(5))
}

func TestRescan_DeferredSkipsLeasedRows(t *testing.T) {
	t.Parallel()
	f := newFixture(t, twoSources)
	configtest.RetireQueries(t, f.pool, "a", "old")
	f.enqueueWithOptions(weirtype.EnqueueOptions{Query: "old"}, formatDigests("a.example/app", 2)...)
	f.completeAll(weirtype.Retry, f.claimRows(2)...)
	f.advanceClock(day)
	leased := f.claimOne()

	require.EqualValues(t, 1, f.runRescan(weirtype.RescanRequest{Status: "deferred", DryRun: true}).Requeued)
	require.EqualValues(t, 1, f.runRescan(weirtype.RescanRequest{Status: "deferred"}).Requeued)
	f.completeAll(weirtype.Done, leased)
	require.ElementsMatch(t, []string{"done", "pending"}, f.listStatuses())
}

func TestRescanInterval_AppliesToEarlierRowsAndRestoredTags(t *testing.T) {
	t.Parallel()
	f := newFixture(t, twoSources)
	f.seedMixedRows()
	f.advanceClock(30 * day)
	f.runSweep()
	require.Empty(t, f.claimRows(10), "rescanning is off")

	configtest.Publish(t, f.pool, weeklyRescanConfig)
	testutil.WaitUntil(t, "the rescan", func() bool { f.runSweep(); return f.listStatuses()[0] == "pending" })
	require.Equal(t, []string{"pending", "done", "done", "cold"}, f.listStatuses())

	f.execSQL("UPDATE weir.tags SET until = NULL")
	f.advanceClock(day)
	f.runSweep()
	require.Equal(t, []string{"pending", "pending", "done", "cold"}, f.listStatuses())
}

func TestSweep_AdvancesBackfillAfterSlowStart(t *testing.T) {
	t.Parallel()
	f := newFixture(t, twoSources)
	f.enqueueTargets(formatDigest("a.example/app", 1))
	f.execSQL(`CREATE FUNCTION slow() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM pg_sleep(0.5); RETURN NULL; END $$;
		CREATE TRIGGER slow AFTER INSERT ON weir.backfill EXECUTE FUNCTION slow()`)
	configtest.Publish(t, f.pool, "scanners: [default, grype]"+twoSources)
	f.runSweep()
	require.Len(t, f.claimFor("grype", 10), 1)
}

func TestBackfill_SkipsGapsInIDs(t *testing.T) {
	t.Parallel()
	f := newFixture(t, twoSources)
	f.enqueueTargets(formatDigest("a.example/app", 1))
	f.execSQL("ALTER TABLE weir.target_queue ALTER id RESTART 1000000000000")
	f.enqueueTargets(formatDigest("a.example/app", 2))
	configtest.Publish(t, f.pool, "scanners: [default, grype]"+twoSources)
	require.EqualValues(t, 2, f.runRescan(weirtype.RescanRequest{Scanner: "grype", DryRun: true}).Backfilled)
	require.EqualValues(t, 2, f.runRescan(weirtype.RescanRequest{Scanner: "grype"}).Backfilled)
}

func TestBackfill_SkipsColdAndSupersededTargets(t *testing.T) {
	t.Parallel()
	f := newFixture(t, twoSources)
	f.seedMixedRows()
	f.enqueueWithOptions(weirtype.EnqueueOptions{Priority: 5}, formatDigests("b.example/many", weirtype.MaxBatch)...)

	slow, err := f.pool.Begin(t.Context())
	require.NoError(t, err)
	_, err = enqueue.New(f.pool).EnqueueTx(t.Context(), slow, []string{formatDigest("a.example/slow", 1)}, weirtype.EnqueueOptions{})
	require.NoError(t, err)
	configtest.Publish(t, f.pool, "scanners: [default, grype]"+twoSources)
	f.runSweep()
	require.NoError(t, slow.Commit(t.Context()), "an admission that read the old config commits after the first sweep")

	expected := int64(weirtype.MaxBatch + 3)
	grype := weirtype.RescanRequest{Scanner: "grype", DryRun: true}
	require.Equal(t, expected, f.runRescan(grype).Backfilled)
	grype.DryRun = false
	require.Equal(t, expected, f.runRescan(grype).Backfilled)
	require.Equal(t, []string{"a 0 old 1", "a 0 one 1", "a 0 1", "b 5 5000"},
		f.queryColumn("SELECT concat_ws(' ', source, priority, query, count(*)) FROM weir.targets WHERE scanner = 'grype' GROUP BY source, priority, query ORDER BY source, query"))
}
