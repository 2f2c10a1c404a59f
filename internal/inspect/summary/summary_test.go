package summary_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/inspect/summary"
	"github.com/weirq/weir/internal/testutil/coveragetest"
)

func refreshNow(t *testing.T, f *coveragetest.Fixture) *summary.Summary {
	t.Helper()
	f.Exec("UPDATE weir.summary SET refresh_at = now()")
	require.NoError(t, summary.Refresh(t.Context(), f.Pool))
	stored, err := summary.Read(t.Context(), f.Pool)
	require.NoError(t, err)
	return stored
}

func TestGetCoverage_UsesTheStoredSummaryOnlyForALargeQueue(t *testing.T) {
	t.Parallel()
	f := coveragetest.New(t)
	getCoverage := func() *weirtype.CoverageSummary {
		coverage, err := summary.GetCoverage(t.Context(), f.Pool)
		require.NoError(t, err)
		return coverage
	}
	refreshNow(t, f)
	initialTotal := getCoverage().Total()
	f.Enqueue("ci", "", "build 1", "build 2")
	require.Greater(t, getCoverage().Total(), initialTotal)

	f.SeedRepositories(1, 1100)
	f.Exec("DELETE FROM weir.summary")
	require.Nil(t, getCoverage())
	storedTotal := refreshNow(t, f).Coverage.Total()
	require.Greater(t, storedTotal, int64(2200))

	f.Enqueue("ci", "", "build 3")
	f.Exec("UPDATE weir.summary SET refresh_at = now() + interval '1 hour'")
	require.NoError(t, summary.Refresh(t.Context(), f.Pool))
	require.Equal(t, storedTotal, getCoverage().Total(), "a refresh that is not due computes nothing")
	refreshNow(t, f)
	require.Greater(t, getCoverage().Total(), storedTotal)
}

func TestRefresh_CountsFindingsOfCurrentImagesAcrossPages(t *testing.T) {
	t.Parallel()
	f := coveragetest.New(t)
	f.Exec(`INSERT INTO weir.reports (size, stored_size, blob_key, sha256, store) VALUES (1, 1, gen_random_uuid(), repeat('a', 64), 'postgres')`)
	f.Exec(`INSERT INTO weir.report_indexes (report_id, state, cause, format, tool_name, tool_version, severity_counts, fixable_counts, finding_ids)
		SELECT id, 'indexed', '', '', '', '', '{0,0,0,0,2,1}', '{0,0,0,0,0,0}', '{1,2,3}' FROM weir.reports`)
	// The first page has only images that are not current; an external source's targets always are.
	f.Exec(`INSERT INTO weir.latest_reports (target_id, report_id, is_pending, lists_findings, target, source, scanner)
		SELECT n, r.id, false, true, 'target ' || n, CASE WHEN n <= 5000 THEN 'former' ELSE 'ci' END, (SELECT min(name) FROM weir.scanners)
		FROM generate_series(1, 10003) n, weir.reports r`)

	counts := map[weirtype.Severity]int64{}
	for _, findings := range refreshNow(t, f).Findings {
		require.Equal(t, "ci", findings.Source)
		counts[findings.Severity] = findings.Count
	}
	require.Equal(t, map[weirtype.Severity]int64{"unknown": 0, "negligible": 0, "low": 0, "medium": 0, "high": 2 * 5003, "critical": 5003}, counts)
}
