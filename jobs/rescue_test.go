package jobs_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/jobs"
)

func TestRescue_FailsJobsThatNoNodeWorks(t *testing.T) {
	f := newFixture(t)
	f.exec(`INSERT INTO weir.nodes (id, version, seen_at) VALUES ('live', '', now() + '1h'), ('silent', '', now() - interval '1m');
		INSERT INTO weir.river_job (kind, queue, args, state, attempt, max_attempts, attempted_at, attempted_by)
		SELECT 'query_pass', 'unworked', '{}', 'running', 1, max_attempts, now() - interval '1m', ARRAY[node]
		FROM (VALUES ('live', 1), ('self', 1), ('silent', 1), ('deleted', 3)) v (node, max_attempts)`)

	f.startNode(jobs.Options{NodeID: "self"})

	f.waitForRows(3, "river_job WHERE queue = 'unworked' AND state <> 'running'")
	require.Equal(t, "live running, self discarded job_lost, silent discarded node_lost, deleted available node_lost", queryValue[string](f,
		"SELECT string_agg(concat_ws(' ', attempted_by[1], state, errors[1]->>'error'), ', ' ORDER BY id) FROM weir.river_job WHERE queue = 'unworked'"))
}

func TestRescue_KeepsJobThatItsNodeWorks(t *testing.T) {
	f, block := startEveryKind(t, "query_pass")
	f.waitForRequest(block)

	// The copy shows when the rescuer has run.
	f.exec(`INSERT INTO weir.river_job (kind, queue, args, state, attempt, max_attempts, attempted_at, attempted_by)
		SELECT kind, 'unworked', args, state, 1, 1, attempted_at, attempted_by FROM weir.river_job WHERE kind = 'query_pass' AND state = 'running'`)

	f.waitForRows(1, "river_job WHERE queue = 'unworked' AND state = 'discarded'")
	require.Equal(t, 1, f.countRows("river_job WHERE kind = 'query_pass' AND state = 'running'"))
}
