package jobs_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client"
	"github.com/weirq/weir/internal/testutil/configtest"
	"github.com/weirq/weir/internal/testutil/findingtest"
	"github.com/weirq/weir/jobs"
)

// scanTargets completes the targets with one report, through a client that has no River client.
func (f *fixture) scanTargets(targets ...string) {
	configtest.Publish(f.t, f.pool, "sources: {ci: {driver: external, platform: github}}")
	c := client.New(f.pool)
	defer c.Close()
	_, err := c.Enqueue(f.t.Context(), targets, client.EnqueueOptions{Source: "ci"})
	require.NoError(f.t, err)
	claims, err := c.Claim(f.t.Context(), client.ClaimRequest{Owner: "worker", Limit: len(targets), Lease: time.Hour})
	require.NoError(f.t, err)
	findingtest.CompleteClaims(f.t, c, claims, func(string) string { return findingtest.BuildSyftReport("a@1", "b@1") })
}

func TestIndexJob_IndexesASharedReportOnce(t *testing.T) {
	f := newFixture(t)
	f.scanTargets("first")
	f.startNode(jobs.Options{})
	f.waitForRows(1, "latest_reports WHERE lists_packages")
	f.exec("DELETE FROM weir.packages") // A second parse would insert them again.
	f.scanTargets("second", "third")
	f.waitForRows(3, "latest_reports WHERE lists_packages")
	require.Zero(t, f.countRows("packages"))
	require.Zero(t, f.countRows("index_requests"))
}

func TestIndexJob_RunsAgainAfterAStoreOutageAndALostJob(t *testing.T) {
	f := newFixture(t)
	f.scanTargets("first")
	f.exec("ALTER TABLE weir.blob_chunks RENAME TO unavailable")
	f.startNode(jobs.Options{})
	f.waitForRows(1, "river_job WHERE kind = 'index_report' AND state = 'discarded'")
	require.Zero(t, f.countRows("report_indexes"), "an outage is not recorded as the report's state")

	f.exec(`ALTER TABLE weir.unavailable RENAME TO blob_chunks;
		DELETE FROM weir.river_job WHERE kind = 'index_report';
		UPDATE weir.index_requests SET due_at = now()`)
	f.waitForRows(1, "latest_reports WHERE lists_packages")
}

func TestIndexJob_IndexesADamagedReportAfterItsRepair(t *testing.T) {
	f := newFixture(t)
	f.scanTargets("first")
	f.exec("DELETE FROM weir.blob_chunks")
	f.startNode(jobs.Options{})
	f.waitForRows(1, "latest_reports l JOIN weir.report_indexes USING (report_id) WHERE state = 'damaged' AND NOT is_pending")
	f.scanTargets("second")
	f.waitForRows(2, "latest_reports WHERE lists_packages")
}

func TestIndexJob_CompletesWhenItsReportIsPruned(t *testing.T) {
	f := newFixture(t)
	f.scanTargets("first")
	prune, err := f.pool.Begin(t.Context())
	require.NoError(t, err)
	defer func() { _ = prune.Rollback(t.Context()) }()
	_, err = prune.Exec(t.Context(), "DELETE FROM weir.reports")
	require.NoError(t, err)
	f.startNode(jobs.Options{})
	f.waitUntil("the index job to wait for the prune", func() bool {
		return queryValue[bool](f, `SELECT EXISTS (
			SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock' AND query LIKE '%StoreReportIndex%')`)
	})

	require.NoError(t, prune.Commit(t.Context()))

	f.waitForRows(1, "river_job WHERE kind = 'index_report' AND finalized_at IS NOT NULL")
	require.Zero(t, f.countRows("river_job WHERE kind = 'index_report' AND state = 'discarded'"))
	require.Zero(t, f.countRows("index_requests"))
}
