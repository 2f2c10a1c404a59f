package metrics_test

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/core/enqueue"
	"github.com/weirq/weir/internal/core/queue"
	"github.com/weirq/weir/internal/provider"
	"github.com/weirq/weir/internal/provider/dockerhub/fakehub"
	"github.com/weirq/weir/internal/provider/drivers"
	"github.com/weirq/weir/internal/server/metrics"
	"github.com/weirq/weir/internal/testutil/configtest"
	"github.com/weirq/weir/internal/testutil/hubtest"
	"github.com/weirq/weir/internal/testutil/pgtest"
)

func scrape(t *testing.T, m *metrics.Metrics) string {
	w := httptest.NewRecorder()
	m.ServeHTTP(w, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/metrics", nil))
	require.Equal(t, http.StatusOK, w.Code, w.Body.String())
	return w.Body.String()
}

func getValue(t *testing.T, page, series string) float64 {
	t.Helper()
	_, rest, found := strings.Cut(page, "\n"+series+" ")
	require.True(t, found, "no series %s in\n%s", series, page)
	text, _, _ := strings.Cut(rest, "\n")
	n, err := strconv.ParseFloat(text, 64)
	require.NoError(t, err)
	return n
}

func TestMetrics_ReportQueueHealthWithoutTargetNames(t *testing.T) {
	t.Parallel()
	ctx, pool, hub := t.Context(), pgtest.Pool(t), hubtest.Start(t)
	cfg := configtest.Publish(t, pool, "sources:\n"+hub.Source("hub", "dockerhub-search", "queries: [marker-query]"))
	m := metrics.New(pool, slog.New(slog.DiscardHandler))
	exec := func(sql string) {
		_, err := pool.Exec(ctx, sql)
		require.NoError(t, err)
	}

	driver, err := drivers.New(pool, drivers.Options{Observe: m.ObserveRequest}).For(cfg, "hub")
	require.NoError(t, err)
	_, err = driver.Repositories(ctx, "marker-query", provider.Position{Number: 1})
	require.NoError(t, err)
	hub.Inject(fakehub.Match{}, fakehub.Fault{Status: http.StatusBadGateway, Body: "marker-body"})
	_, err = driver.Repositories(ctx, "marker-query", provider.Position{Number: 1})
	require.Error(t, err)

	q := queue.New(pool)
	defer q.Close()
	_, err = enqueue.New(pool).Enqueue(ctx, []string{"marker/a@" + fakehub.Digest("a"), "marker/b@" + fakehub.Digest("b"), "marker/c"}, weirtype.EnqueueOptions{Query: "marker-query"})
	require.NoError(t, err)
	_, err = q.Claim(ctx, weirtype.ClaimRequest{Owner: "marker-owner"})
	require.NoError(t, err)
	m.ObserveClaim(time.Second, false)
	exec("UPDATE weir.leases SET expires_at = now()")
	exec("UPDATE weir.ready SET due_at = now() - interval '1 hour'")
	exec(`INSERT INTO weir.query_states (source, query, policy_hash, incomplete, deep_at)
		SELECT source, query, policy_hash, false, now() - interval '74 hours' FROM weir.source_queries`)

	exec(`INSERT INTO weir.summary (refresh_at, document) VALUES (now(), json_build_object(
		'coverage', json_build_object('computed_at', now() - interval '1 hour', 'gaps', 2, 'groups', json_build_array(json_build_object(
			'source', 'hub', 'scanner', 'default', 'covered', 4, 'oldest_scan', now() - interval '2 hours',
			'gaps_by_reason', '{"failed": 3, "missing": 1}'::json, 'allowed_by_reason', '{"failed": 1, "missing": 1}'::json))),
		'findings', '[{"source": "hub", "scanner": "default", "severity": "high", "count": 7}]'::json))`)

	page := scrape(t, m)
	require.EqualValues(t, 2, getValue(t, page, `weir_coverage_gaps{reason="failed",scanner="default",source="hub"}`))
	require.NotContains(t, page, `reason="missing"`, "an accepted gap is not reported")
	require.Zero(t, getValue(t, page, "weir_coverage_complete"))
	require.EqualValues(t, 7, getValue(t, page, `weir_findings{scanner="default",severity="high",source="hub"}`))
	require.InDelta(t, 7200, getValue(t, page, `weir_oldest_scan_age_seconds{scanner="default",source="hub"}`), 600)
	require.InDelta(t, 3600, getValue(t, page, "weir_summary_age_seconds"), 600)
	const digests = `{kind="digest",scanner="default",source="hub"`
	require.EqualValues(t, 1, getValue(t, page, "weir_targets"+digests+`,status="pending"}`))
	require.EqualValues(t, 1, getValue(t, page, "weir_targets"+digests+`,status="leased"}`))
	require.EqualValues(t, 1, getValue(t, page, "weir_expired_leases"+digests+"}"))
	require.InDelta(t, 3600, getValue(t, page, "weir_oldest_due_age_seconds"+digests+"}"), 600)
	require.InDelta(t, 7200, getValue(t, page, `weir_deep_pass_lateness_seconds{source="hub"}`), 600)
	require.Positive(t, getValue(t, page, `weir_provider_requests_total{category="server_error",host="`+hub.Host+`",purpose="resolving"}`))
	require.EqualValues(t, 1, getValue(t, page, `weir_claim_duration_seconds_sum{long_poll="false"}`))
	for _, marker := range []string{"marker", hubtest.Username, hubtest.Secret} {
		require.NotContains(t, page, marker)
	}

	listMetricNames := func(text string) []string {
		found := regexp.MustCompile(`\bweir_[a-z_]+`).FindAllString(regexp.MustCompile(`_(bucket|sum|count)\b`).ReplaceAllString(text, ""), -1)
		return slices.Compact(slices.Sorted(slices.Values(found)))
	}
	manual, err := os.ReadFile("../../../docs/reference/monitoring.md")
	require.NoError(t, err)
	require.Equal(t, listMetricNames(page), listMetricNames(string(manual)))
	alerts, err := os.ReadFile("../../../deploy/alerts.yml")
	require.NoError(t, err)
	require.Subset(t, listMetricNames(page), listMetricNames(string(alerts)))

	require.NoError(t, queue.ExpireLeases(ctx, pool))
	exec("UPDATE weir.sources SET paused = true")
	page = scrape(t, m)
	require.EqualValues(t, 1, getValue(t, page, `weir_source_paused{source="hub"}`))
	require.EqualValues(t, 1, getValue(t, page, "weir_recent_lease_expiries"))
	require.Zero(t, getValue(t, page, "weir_oldest_due_age_seconds"+digests+"}"), "a paused source's rows are not overdue")

	exec("ALTER SCHEMA weir RENAME TO unreadable")
	page = scrape(t, m)
	require.Zero(t, getValue(t, page, "weir_database_up"))
	require.NotContains(t, page, "weir_targets")
}
