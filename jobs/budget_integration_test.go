//go:build integration

package jobs_test

import (
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/internal/core/queue"
	"github.com/weirq/weir/internal/provider/dockerhub/fakehub"
	"github.com/weirq/weir/jobs"
)

// It runs in real time, so it takes over a minute.
func TestIntegrationBudget_SharedByTwoNodes(t *testing.T) {
	const (
		perMinute = 150
		// burst is what a full bucket grants at once, and is excluded from the steady rate.
		burst = 1 + perMinute/20
	)
	f := newFixture(t)
	f.SetSearch("a", fakehub.Names("a", 20)...)
	f.publish("queries: [a]", "pass_interval: 2s", "requests_per_minute: 150")
	backlog := queue.Admission{Source: "hub", Kind: queue.KindAnchor}
	for _, name := range fakehub.Names("backlog", 400) {
		f.AddRepositories(name)
		backlog.Targets = append(backlog.Targets, "docker.io/"+name)
	}
	_, err := queue.Admit(t.Context(), f.pool, backlog)
	require.NoError(t, err)
	sent := func() []fakehub.Request { return f.Requests(fakehub.Match{}) }

	f.exec(`CREATE TABLE weir.grants (at timestamptz);
		CREATE FUNCTION record_grants() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
			INSERT INTO weir.grants SELECT NEW.granted_at FROM generate_series(1, NEW.used_this_minute -
				CASE date_trunc('minute', NEW.granted_at) WHEN date_trunc('minute', OLD.granted_at) THEN OLD.used_this_minute ELSE 0 END);
			RETURN NULL;
		END $$;
		CREATE TRIGGER record_grants AFTER UPDATE OF granted_at ON weir.budgets FOR EACH ROW EXECUTE FUNCTION record_grants()`)

	for range 2 {
		f.startNode(jobs.Options{})
	}
	for n := 1; n <= perMinute+3*burst; n++ {
		f.waitUntil("a backlog's requests", func() bool { return len(sent()) >= n })
		arrived := len(sent())
		require.LessOrEqual(t, arrived, f.countRows("grants"), "a request was sent without a grant")
	}

	// The limit is checked on the grants, since a stall can delay several requests into one burst.
	grants := queryValue[[]time.Time](f, "SELECT array_agg(at ORDER BY at) FROM weir.grants")
	for i, at := range grants[perMinute:] {
		require.Greater(t, at.Sub(grants[i]), time.Minute, "the minute from grant %d is over the budget", i)
	}
	used := getMedianRate(sent()[2*burst:], 2*burst)
	t.Logf("%.1f of %d requests a minute", used, perMinute)
	require.GreaterOrEqual(t, used, 0.9*perMinute)
	require.Equal(t, 2, f.Count(fakehub.Login), "each node has sent requests")

	f.Inject(fakehub.Match{}, fakehub.Fault{Times: 1, Status: http.StatusTooManyRequests, Header: map[string]string{"Retry-After": "600"}})
	f.waitForRows(1, "budgets WHERE cooldown_until > now()")
	const lastGrant = "SELECT granted_at FROM weir.budgets"
	granted := queryValue[time.Time](f, lastGrant)
	const cooldownPasses = "passes WHERE category = 'cooldown' AND requests = 0"
	f.waitForRows(1, cooldownPasses)
	f.waitUntil("the resolver to stop", func() bool { return f.countRows("leases") == 0 })
	before := len(sent())
	f.waitForRows(f.countRows(cooldownPasses)+2, cooldownPasses)
	require.Len(t, sent(), before)
	require.Equal(t, granted, queryValue[time.Time](f, lastGrant))
}

// getMedianRate returns the median requests per minute over every window of n requests.
// A stall leaves budget unused, but affects only a few windows.
func getMedianRate(requests []fakehub.Request, n int) float64 {
	slices.SortFunc(requests, func(a, b fakehub.Request) int { return a.At.Compare(b.At) })
	var rates []float64
	for i, r := range requests[n:] {
		rates = append(rates, float64(n)/r.At.Sub(requests[i].At).Minutes())
	}
	slices.Sort(rates)
	return rates[len(rates)/2]
}
