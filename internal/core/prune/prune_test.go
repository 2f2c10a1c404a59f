package prune_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/core/prune"
	"github.com/weirq/weir/internal/core/report"
	"github.com/weirq/weir/internal/core/retention"
	"github.com/weirq/weir/internal/testutil"
	"github.com/weirq/weir/internal/testutil/configtest"
	"github.com/weirq/weir/internal/testutil/pgtest"
	"github.com/weirq/weir/queries"
)

const day = 24 * time.Hour

type fixture struct {
	t       *testing.T
	pool    *pgxpool.Pool
	archive *report.Archive
}

func newFixture(t *testing.T) fixture {
	t.Parallel()
	pool := pgtest.Pool(t)
	f := fixture{t, pool, report.NewArchive(pool, nil)}
	f.publishRetention("off")
	return f
}

func (f fixture) publishRetention(value string) {
	configtest.Publish(f.t, f.pool, "sources: {own: {driver: registry, url: 'https://r.test', queries: [app]}}\nretention: "+value)
}

func (f fixture) execSQL(sql string, args ...any) {
	f.t.Helper()
	_, err := f.pool.Exec(f.t.Context(), sql, args...)
	require.NoError(f.t, err)
}

func (f fixture) queryString(sql string) (value string) {
	f.t.Helper()
	require.NoError(f.t, f.pool.QueryRow(f.t.Context(), "SELECT coalesce(("+sql+")::text, '')").Scan(&value))
	return value
}

// uploadReport stores a report as if it had been uploaded 100 days ago. It returns nil for "".
func (f fixture) uploadReport(content string) *int64 {
	if content == "" {
		return nil
	}
	stored, err := f.archive.Upload(f.t.Context(), strings.NewReader(content), -1)
	require.NoError(f.t, err)
	f.execSQL("UPDATE weir.reports SET collect_at = NULL WHERE id = $1", stored.ID)
	return &stored.ID
}

func (f fixture) addResult(targetID, ageInDays int, outcome, reportContent string) {
	f.execSQL(`INSERT INTO weir.results (target_id, claimed_at, finished_at, token, attempt, outcome, owner, report_id)
		VALUES ($1, now(), now() - $2::interval, gen_random_uuid(), 1, $3, $4, $5)`,
		targetID, time.Duration(ageInDays)*day, outcome, fmt.Sprintf("%d:%dd", targetID, ageInDays), f.uploadReport(reportContent))
}

func (f fixture) listResults() string {
	return f.queryString("SELECT string_agg(owner, ' ' ORDER BY target_id, finished_at) FROM weir.results")
}

// pruneAfterDryRun prunes at 30 days, and checks that a dry run predicts it and changes nothing.
func (f fixture) pruneAfterDryRun() weirtype.PruneResult {
	f.t.Helper()
	predicted, err := prune.Run(f.t.Context(), f.pool, f.archive, weirtype.PruneRequest{OlderThan: 30 * day, DryRun: true})
	require.NoError(f.t, err)
	require.NoError(f.t, retention.CheckHistory(f.t.Context(), queries.New(f.pool), time.Time{}))
	result, err := prune.Run(f.t.Context(), f.pool, f.archive, weirtype.PruneRequest{OlderThan: 30 * day})
	require.NoError(f.t, err)
	predicted.Horizon, predicted.DryRun, predicted.IndexEntries = result.Horizon, false, result.IndexEntries
	require.Equal(f.t, predicted, result)
	return result
}

func TestPrune_KeepsEverythingCurrentSinceHorizon(t *testing.T) {
	f := newFixture(t)
	f.addResult(1, 90, "done", "replaced")
	f.addResult(1, 80, "done", "shared")
	f.addResult(1, 40, "done", "current at the horizon")
	f.addResult(1, 10, "done", "latest")
	f.addResult(2, 90, "done", "shared")
	f.addResult(2, 80, "retry", "")
	f.addResult(2, 70, "failed", "")
	f.addResult(3, 90, "done", "last report")
	f.addResult(3, 80, "done", "")
	f.addResult(3, 70, "done", "")
	_, err := f.archive.Upload(t.Context(), strings.NewReader("not acknowledged yet"), -1)
	require.NoError(t, err)

	result := f.pruneAfterDryRun()
	require.Equal(t, "1:40d 1:10d 2:90d 2:70d 3:90d 3:70d", f.listResults())
	require.Equal(t, []int64{4, 1}, []int64{result.Results, result.Reports})
	require.Equal(t, "5 5", f.queryString("SELECT count(*) || ' ' || (SELECT count(*) FROM weir.blob_chunks) FROM weir.reports"))
	require.Equal(t, "0", f.queryString("SELECT count(*) FROM weir.results WHERE report_id NOT IN (SELECT id FROM weir.reports)"))

	// A later prune with a longer age does not move the horizon back.
	_, err = prune.Run(t.Context(), f.pool, f.archive, weirtype.PruneRequest{OlderThan: 60 * day})
	require.NoError(t, err)
	require.NoError(t, retention.CheckHistory(t.Context(), queries.New(f.pool), result.Horizon))
	require.ErrorContains(t, retention.CheckHistory(t.Context(), queries.New(f.pool), result.Horizon.Add(-time.Second)), "has been pruned")
}

func TestPrune_KeepsInputOfSurvivingChainedResult(t *testing.T) {
	f := newFixture(t)
	f.addResult(1, 90, "done", "old input")
	f.addResult(1, 80, "done", "new input")
	f.addResult(2, 85, "done", "")
	f.execSQL("UPDATE weir.results SET input_report_id = $1 WHERE target_id = 2", f.uploadReport("old input"))

	require.Zero(t, f.pruneAfterDryRun().Reports)
	require.Equal(t, "1:80d 2:85d", f.listResults())
	require.Equal(t, "2", f.queryString("SELECT count(*) FROM weir.reports"))

	f.addResult(2, 75, "done", "")
	result, err := prune.Run(t.Context(), f.pool, f.archive, weirtype.PruneRequest{OlderThan: 30 * day})
	require.NoError(t, err)
	require.EqualValues(t, 1, result.Reports, "the input of a pruned result is collected")
	require.Equal(t, "1", f.queryString("SELECT count(*) FROM weir.reports"))
}

func TestPrune_KeepsALatestResultThatIsARetry(t *testing.T) {
	f := newFixture(t)
	f.addResult(1, 120, "retry", "")
	f.addResult(1, 110, "expired", "")
	f.pruneAfterDryRun()
	require.Equal(t, "1:110d", f.listResults())
}

func TestPrune_ContinuesAcrossBatches(t *testing.T) {
	f := newFixture(t)
	f.execSQL(`INSERT INTO weir.results (target_id, claimed_at, finished_at, token, attempt, outcome, owner)
		SELECT id, now(), now() - interval '31 days' - n * interval '1 minute', gen_random_uuid(), 1, 'done', ''
		FROM generate_series(1, 3) id, generate_series(1, 1500) n`)
	f.execSQL(`INSERT INTO weir.tags (until, source, repository, tag, digest, image_digest, image_platform)
		SELECT now() - interval '31 days', 'own', 'r.test/app', n % 7, 'i', n, '' FROM generate_series(1, 4500) n`)
	f.execSQL(`INSERT INTO weir.listing_history (anchor_id, since, until, listed_at, cut)
		SELECT n % 2 + 1, now(), now() - n * interval '1 day' + '1 hour', now(), false FROM generate_series(1, 4500) n;
		INSERT INTO weir.query_state_history (since, until, source, query, policy_hash) SELECT since, until, 'own', 'app', '' FROM weir.listing_history`)
	result := f.pruneAfterDryRun()
	require.Equal(t, "30 30", f.queryString("SELECT count(*) || ' ' || (SELECT count(*) FROM weir.query_state_history) FROM weir.listing_history"))
	require.Equal(t, []int64{4497, 4500}, []int64{result.Results, result.Tags})
	require.Equal(t, "3 0", f.queryString("SELECT count(*) || ' ' || (SELECT count(*) FROM weir.tags) FROM weir.results"))
}

func TestPrune_KeepsDigestsSupersededWithoutTheirHistory(t *testing.T) {
	f := newFixture(t)
	f.execSQL(`SELECT weir.admit('own', NULL, 'digest', NULL, 0, ARRAY(SELECT 'r.test/app@' || unnest('{a,b,c,d,e,f}'::text[])));
		INSERT INTO weir.tags (until, source, repository, tag, digest, image_digest, image_platform)
		SELECT now() - age::interval, 'own', 'r.test/app', 'latest', 'index', digest, '' FROM (VALUES ('a', '40d'), ('b', '20d'), ('c', NULL)) v (digest, age);
		INSERT INTO weir.pins (until, source, repository, digest, holder)
		SELECT now() - age::interval, 'own', 'r.test/app', digest, 'manual' FROM (VALUES ('d', '50d'), ('d', '40d'), ('e', '-1d')) v (digest, age)`)
	const listSuperseded = "SELECT string_agg(right(target, 1), '' ORDER BY target) FROM weir.target_queue WHERE weir.is_superseded(source, target)"
	require.Equal(t, "abd", f.queryString(listSuperseded))

	result := f.pruneAfterDryRun()
	require.Equal(t, []int64{1, 2}, []int64{result.Tags, result.Pins})
	require.Equal(t, "bc", f.queryString("SELECT string_agg(image_digest, '' ORDER BY image_digest) FROM weir.tags"))
	require.Equal(t, "abd", f.queryString(listSuperseded))
}

func (f fixture) addDictionaryEntries() {
	f.execSQL(`INSERT INTO weir.packages (hash, name, version, type, purl) SELECT gen_random_uuid(), '', '', '', '' FROM generate_series(1, 3);
		INSERT INTO weir.findings (hash, severity, advisory, aliases, search_keys, package, version, type, purl, fixed_version)
		SELECT gen_random_uuid(), 0, '', '{}', '{}', '', '', '', '', '' FROM generate_series(1, 3)`)
}

const insertIndex = `INSERT INTO weir.report_indexes
	(report_id, package_ids, finding_ids, state, cause, format, tool_name, tool_version, severity_counts, fixable_counts)
	VALUES ($1, $2, $2, 'indexed', '', '', '', '', '{}', '{}')`

func TestPrune_DeletesOnlyUnusedDictionaryEntries(t *testing.T) {
	f := newFixture(t)
	f.addDictionaryEntries()
	f.addResult(1, 90, "done", "old")
	f.addResult(1, 80, "done", "new")
	f.execSQL(insertIndex, f.uploadReport("old"), []int32{1, 2, 3})
	f.execSQL(insertIndex, f.uploadReport("new"), []int32{3})
	f.execSQL("INSERT INTO weir.first_seen_findings VALUES (1, now(), '{2}')")

	require.EqualValues(t, 3, f.pruneAfterDryRun().IndexEntries)
	require.Equal(t, "{3}", f.queryString("SELECT array_agg(id) FROM weir.packages"))
	require.Equal(t, "{2,3}", f.queryString("SELECT array_agg(id ORDER BY id) FROM weir.findings"))
}

func TestPrune_RemovesDeletedPackagesFromTheGINIndex(t *testing.T) {
	f := newFixture(t)
	f.addResult(1, 90, "done", "old")
	f.addResult(1, 80, "done", "new")
	f.execSQL("INSERT INTO weir.packages (hash, name, version, type, purl) SELECT gen_random_uuid(), n, '', '', '' FROM generate_series(1, 1500) n")
	f.execSQL(insertIndex, f.uploadReport("old"), []int32{1})
	f.execSQL("UPDATE weir.report_indexes SET package_ids = ARRAY(SELECT id FROM weir.packages)")
	f.execSQL(insertIndex, f.uploadReport("new"), []int32{1})
	const selectPageCount = "SELECT pg_relation_size('weir.report_indexes_by_package') / 8192"
	require.NotEqual(t, "2", f.queryString(selectPageCount))

	f.pruneAfterDryRun()
	require.Equal(t, "2", f.queryString(selectPageCount), "the metapage and the root")
	require.Equal(t, "0", f.queryString("SELECT deleted_package_count FROM weir.prune_horizon"))
}

func TestPrune_WaitsForRunningIndexer(t *testing.T) {
	f := newFixture(t)
	f.addDictionaryEntries()
	f.addResult(1, 90, "done", "report")
	reportID := f.uploadReport("report")
	indexer, err := f.pool.Begin(t.Context())
	require.NoError(t, err)
	defer func() { _ = indexer.Rollback(t.Context()) }()
	_, err = indexer.Exec(t.Context(), "SELECT pg_advisory_xact_lock_shared(hashtextextended('weir.dictionary', 0))")
	require.NoError(t, err)

	pruneResult := make(chan error, 1)
	go func() {
		_, err := prune.Run(t.Context(), f.pool, f.archive, weirtype.PruneRequest{OlderThan: day})
		pruneResult <- err
	}()
	testutil.WaitUntil(t, "the prune to wait for the dictionary lock", func() bool {
		return f.queryString("SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory'") == "1"
	})
	_, err = indexer.Exec(t.Context(), insertIndex, reportID, []int32{2})
	require.NoError(t, err)
	require.NoError(t, indexer.Commit(t.Context()))
	require.NoError(t, <-pruneResult)
	require.Equal(t, "{2}", f.queryString("SELECT array_agg(id) FROM weir.packages"))
}

func TestRunIfDue_FollowsConfiguredRetention(t *testing.T) {
	f := newFixture(t)
	f.addResult(1, 90, "done", "")
	f.addResult(1, 80, "done", "")
	require.NoError(t, prune.RunIfDue(t.Context(), f.pool, f.archive))
	require.Equal(t, "1:90d 1:80d", f.listResults())

	f.publishRetention("30d")
	require.NoError(t, prune.RunIfDue(t.Context(), f.pool, f.archive))
	require.Equal(t, "1:80d", f.listResults())

	f.addResult(1, 70, "done", "")
	require.NoError(t, prune.RunIfDue(t.Context(), f.pool, f.archive))
	require.Equal(t, "1:80d 1:70d", f.listResults(), "a second prune within a day")
}

func TestGetStorage_ComputesGrowthFromOldestSample(t *testing.T) {
	f := newFixture(t)
	require.NoError(t, retention.RecordStorageSample(t.Context(), f.pool))
	require.NoError(t, retention.RecordStorageSample(t.Context(), f.pool))
	storage, err := retention.GetStorage(t.Context(), f.pool)
	require.NoError(t, err)
	require.Nil(t, storage.GrowthBytesPerDay)

	f.execSQL("UPDATE weir.storage_samples SET sampled_at = now() - interval '240 hours', database_size = 0")
	storage, err = retention.GetStorage(t.Context(), f.pool)
	require.NoError(t, err)
	require.InEpsilon(t, storage.DatabaseBytes/10, *storage.GrowthBytesPerDay, 0.01)
}
