package jobs_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/internal/provider/dockerhub/fakehub"
	"github.com/weirq/weir/jobs"
)

func TestRunner_FindsAndResolvesRepositories(t *testing.T) {
	t.Parallel()
	for _, pollOnly := range []bool{false, true} {
		t.Run(fmt.Sprint("poll only ", pollOnly), func(t *testing.T) {
			f := newFixture(t)
			f.SetSearch("a", fakehub.Names("a", 5)...)
			f.SetSearch("b", "nginx")
			f.Inject(fakehub.Match{Query: "a", Page: 2}, fakehub.Fault{Status: 404, Times: 1})
			f.Inject(fakehub.Match{Query: "b"}, fakehub.Fault{Status: 404, Times: 1})
			f.publish("queries: [a, b]", "pass_interval: 500ms", "retry: {backoff_min: 1ms, lease: 1h}")

			f.leaderTicksOnly = true
			f.startNode(jobs.Options{PollOnly: pollOnly})

			f.waitForRows(6, "target_queue WHERE kind = 'digest'")
			for _, kind := range []string{"tick", "query_pass", "page_retry", "range_retry", "resolver_anchor"} {
				f.waitForRows(1, "river_job WHERE state = 'completed' AND kind = '"+kind+"'")
			}
			require.Zero(t, f.countRows("river_job WHERE max_attempts <> 1 OR errors IS NOT NULL"))
		})
	}
}

func TestRunner_DispatchesAnchorsAfterPassWithoutPolling(t *testing.T) {
	f := newFixture(t)
	f.SetSearch("a", fakehub.Names("a", 6)...)
	first := f.Inject(fakehub.Match{Query: "a", Page: 1}, fakehub.Fault{Block: true})
	f.publish("queries: [a]", "retry: {lease: 1h}")
	f.startNode(jobs.Options{DispatchInterval: time.Hour})
	f.waitForRequest(first)
	f.disableTicks()

	first.Clear()

	f.waitForRows(6, "target_queue WHERE kind = 'digest'")
	require.Equal(t, 6, f.countRows("river_job WHERE kind = 'resolver_anchor'"))
}

func TestRunner_ShortPassIntervalNeedsNoTick(t *testing.T) {
	t.Parallel()
	for _, passInterval := range []string{"0s", "20ms"} {
		t.Run(passInterval, func(t *testing.T) {
			f := newFixture(t)
			f.publish("queries: [a, b, c]", "pass_interval: "+passInterval, "retry: {lease: 1h}")

			// A tick that holds the source's lock would make a pass leave the next one to it.
			first := f.Inject(fakehub.Match{Query: "a"}, fakehub.Fault{Block: true})
			f.startNode(jobs.Options{})
			f.waitForRequest(first)
			f.disableTicks()
			first.Clear()

			f.waitForRows(5, "passes")
			require.Equal(t, "abcab", queryValue[string](f, "SELECT left(string_agg(query, '' ORDER BY id), 5) FROM weir.passes"))
		})
	}
}

func TestRunner_ShutdownReleasesAllLeases(t *testing.T) {
	f := newFixture(t)
	f.SetSearch("a", fakehub.Names("a", 4)...)
	f.Inject(fakehub.Match{Query: "a", Page: 2}, fakehub.Fault{Status: 403, Times: 1})
	blocks := []*fakehub.Injection{
		f.Inject(fakehub.Match{Query: "a", Page: 2}, fakehub.Fault{Block: true}),
		f.Inject(fakehub.Match{Query: "b"}, fakehub.Fault{Block: true}),
		f.Inject(fakehub.Match{Endpoint: fakehub.Tags}, fakehub.Fault{Block: true}),
	}
	f.publish("queries: [a, b]", "pass_interval: 0s", "retry: {backoff_min: 1ms, lease: 1h}")
	stop := f.startNode(jobs.Options{})
	for _, block := range blocks {
		f.waitForRequest(block)
	}
	f.waitUntil("both anchors", func() bool { return blocks[2].Hits() >= 2 })

	stop()

	require.False(t, queryValue[bool](f, "SELECT weir.discovery_is_busy('hub')"))
	require.Equal(t, 1, f.countRows("retries WHERE token IS NULL AND due_at <= now()"))
	require.Equal(t, 2, f.countRows("targets WHERE status = 'pending' AND attempts = 0"))
	require.NotContains(t, f.log.String(), "a job failed")

	f.ClearFaults()
	f.startNode(jobs.Options{})
	f.waitForRows(4, "target_queue WHERE kind = 'digest'")
}

func TestTick_ContinuesAfterFailedStep(t *testing.T) {
	f := newFixture(t)
	f.SetSearch("a", "nginx")
	f.publish("queries: [a]")
	f.exec("DROP FUNCTION weir.expire_leases")

	f.startNode(jobs.Options{})

	f.waitForRows(1, "target_queue WHERE kind = 'digest'")
	f.waitForRows(3, "river_job WHERE kind = 'tick' AND errors[1]->>'error' LIKE 'leases: database (SQLSTATE 42883)'")
	require.Equal(t, 1, strings.Count(f.log.String(), `category="leases: database (SQLSTATE 42883)"`), "repeats are not logged")
}

func TestPruneJobs_KeepsPassJobs(t *testing.T) {
	f := newFixture(t)
	f.exec(`INSERT INTO weir.river_job (kind, queue, args, max_attempts, state, finalized_at)
		SELECT kind, queue, '{}', 1, 'completed', now() - interval '5 minutes'
		FROM (VALUES ('tick', 'tick', 1), ('resolver_anchor', 'resolver', 6000), ('query_pass', 'discovery', 1)) v (kind, queue, n),
		     generate_series(1, n)`)

	f.startNode(jobs.Options{})

	f.waitForRows(1, "river_job WHERE args->>'task' = 'prune_jobs' AND state = 'completed'")
	require.Equal(t, "query_pass", queryValue[string](f, "SELECT string_agg(DISTINCT kind, ' ') FROM weir.river_job WHERE attempt = 0 AND state = 'completed'"))
}

func TestRunner_CompletesJobInFinalTransaction(t *testing.T) {
	f, block := startEveryKind(t, "query_pass", func(f *fixture) {
		f.exec(`CREATE FUNCTION check_job() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
				ASSERT (SELECT state FROM weir.river_job WHERE args->>'token' = OLD.token) = 'completed';
				RETURN NULL;
			END $$;
			CREATE CONSTRAINT TRIGGER check_job AFTER UPDATE ON weir.rotations INITIALLY DEFERRED
			FOR EACH ROW WHEN (OLD.pass_id IS NOT NULL AND NEW.pass_id IS NULL) EXECUTE FUNCTION check_job();
			CREATE CONSTRAINT TRIGGER check_job AFTER DELETE ON weir.retries INITIALLY DEFERRED
			FOR EACH ROW EXECUTE FUNCTION check_job()`)
	})
	block.Clear()

	f.waitForCompletion()
	require.Zero(t, f.countRows("river_job WHERE errors IS NOT NULL"))
}
