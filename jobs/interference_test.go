package jobs_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/internal/core/discovery"
	"github.com/weirq/weir/internal/provider/dockerhub/fakehub"
	"github.com/weirq/weir/jobs"
)

// listInterferences returns the operations that River UI or SQL can apply to a running job.
func listInterferences() map[string]func(f *fixture, id int64) {
	return map[string]func(*fixture, int64){
		"cancel": func(f *fixture, id int64) {
			_, err := f.river.JobCancel(f.t.Context(), id)
			require.NoError(f.t, err)
		},
		"delete": func(f *fixture, id int64) { f.exec("DELETE FROM weir.river_job WHERE id = $1", id) },
		"run twice": func(f *fixture, id int64) {
			f.exec(`INSERT INTO weir.river_job (kind, queue, args, max_attempts, tags)
				SELECT kind, queue, args, 1, '{copy}' FROM weir.river_job WHERE id = $1`, id)
			if f.countRows("river_job WHERE tags = '{copy}' AND kind = 'resolver_anchor'") == 0 {
				f.waitForRows(1, "river_job WHERE tags = '{copy}' AND finalized_at IS NOT NULL")
			}
		},
	}
}

// startEveryKind starts a node whose work uses every kind of job, and blocks the
// first request of one kind.
func startEveryKind(t *testing.T, kind string, before ...func(*fixture)) (*fixture, *fakehub.Injection) {
	f := newFixture(t)
	f.SetSearch("a", fakehub.Names("a", 6)...)
	f.SetSearch("b", fakehub.Names("b", 4)...)
	f.Inject(fakehub.Match{Query: "a", Page: 3}, fakehub.Fault{Status: 403, Times: 1})
	f.Inject(fakehub.Match{Query: "b", Page: 1}, fakehub.Fault{Status: 403, Times: 1})
	block := f.Inject(map[string]fakehub.Match{
		"query_pass":      {Query: "a", Page: 2},
		"page_retry":      {Query: "a", Page: 3},
		"range_retry":     {Query: "b", Page: 2},
		"resolver_anchor": {Repository: "a/repo-0001"},
	}[kind], fakehub.Fault{Block: true, Times: 1})
	f.publish("queries: [b, a]", "pass_interval: 1h", "retry: {backoff_min: 1ms, lease: 1h}")
	require.NoError(t, discovery.RequestPass(t.Context(), f.pool, "hub", "a", false))
	for _, prepare := range before {
		prepare(f)
	}
	f.startNode(jobs.Options{})
	return f, block
}

// waitForCompletion waits for all ten repositories to be resolved, and checks that nothing was duplicated.
func (f *fixture) waitForCompletion() {
	f.t.Helper()
	f.waitForRows(10, "target_queue WHERE kind = 'anchor' AND status = 'done'")
	f.waitForRows(2, "passes WHERE outcome LIKE 'completed%'")
	f.waitUntil("the work to end", func() bool {
		return f.countRows("retries")+f.countRows("river_job WHERE queue NOT IN ('tick', 'maintenance') AND finalized_at IS NULL") == 0
	})
	require.Equal(f.t, 20, f.countRows("target_queue"))
	require.Equal(f.t, 2, f.countRows("passes WHERE outcome <> 'failed'"))
	require.Equal(f.t, "anchor done 10, digest pending 10",
		queryValue[string](f, "SELECT string_agg(concat_ws(' ', kind, status, n), ', ' ORDER BY kind) FROM weir.counts WHERE n <> 0"))
}

func TestRunner_SurvivesInterferenceWithRunningJob(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"query_pass", "page_retry", "range_retry", "resolver_anchor"} {
		for name, interfere := range listInterferences() {
			t.Run(name+" "+kind, func(t *testing.T) {
				f, block := startEveryKind(t, kind)
				f.waitForRequest(block)
				runningJob := fmt.Sprintf("river_job WHERE kind = '%s' AND state = 'running'", kind)
				if kind == "resolver_anchor" {
					runningJob += " AND args->>'anchor_id' = (SELECT id::text FROM weir.target_queue WHERE target = 'docker.io/a/repo-0001')"
				}
				id := queryValue[int64](f, "SELECT id FROM weir."+runningJob)

				interfere(f, id)
				if name == "cancel" {
					f.waitForRows(1, fmt.Sprint("river_job WHERE state = 'cancelled' AND id = ", id))
				}
				block.Clear()

				f.waitForCompletion()
			})
		}
	}
}

func TestRunner_ReplayedJobsChangeNothing(t *testing.T) {
	f, block := startEveryKind(t, "query_pass")
	block.Clear()
	f.waitForCompletion()
	f.ResetLog()

	for _, id := range queryValue[[]int64](f, "SELECT array_agg(id) FROM weir.river_job WHERE state = 'completed' AND kind <> 'maintenance'") {
		_, err := f.river.JobRetry(t.Context(), id)
		require.NoError(t, err)
	}

	f.waitUntil("every kind to run again", func() bool {
		return queryValue[int](f, "SELECT count(DISTINCT kind) FROM weir.river_job WHERE attempt = 2 AND finalized_at IS NOT NULL AND kind <> 'maintenance'") == 5
	})
	f.waitForCompletion()
	require.Empty(t, f.Requests(fakehub.Match{}))
}

func TestRunner_RedispatchesWorkOfRemovedJob(t *testing.T) {
	f, block := startEveryKind(t, "query_pass", func(f *fixture) {
		// The first job of each kind is cancelled before any worker can fetch it.
		f.exec(`CREATE FUNCTION cancel_first() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
				IF NOT EXISTS (SELECT FROM weir.river_job WHERE kind = NEW.kind) THEN
					NEW.state := 'cancelled';
					NEW.finalized_at := now();
				END IF;
				RETURN NEW;
			END $$;
			CREATE TRIGGER cancel_first BEFORE INSERT ON weir.river_job FOR EACH ROW EXECUTE FUNCTION cancel_first()`)
	})
	block.Clear()

	for _, work := range [][2]string{
		{"query_pass", "rotations"}, {"page_retry", "retries"}, {"range_retry", "retries"}, {"resolver_anchor", "leases"},
	} {
		cancelled := "river_job WHERE state = 'cancelled' AND kind = '" + work[0] + "'"
		f.waitForRows(1, cancelled)
		f.exec("UPDATE weir." + work[1] + " SET expires_at = now() WHERE replace(token::text, '-', '') IN " +
			"(SELECT replace(args->>'token', '-', '') FROM weir." + cancelled + ")")
	}

	f.waitForCompletion()
}
