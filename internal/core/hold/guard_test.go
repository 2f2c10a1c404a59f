package hold_test

import (
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/require"
)

func TestGuards_RejectDirectSQL(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.addDigests("back", 1) // row 1: held by event 1, and reactivated by event 3
	f.addDigests("old", 1)  // row 2: held by event 2
	f.addDigests("keep", 1) // row 3: never held
	f.applyPlan(f.planReactivation(f.applyHold(), "back"))
	before := f.getChecksum()

	const (
		event       = `INSERT INTO weir.policy_events (apply_id, target_id, reverses_id, from_status, to_status, query, prior_updated_at) `
		insertApply = `WITH a AS (INSERT INTO weir.policy_applies (hash, reverses, source, platform, entries, actor, reason)
			SELECT 'h', hash, source, platform, 1, '', '' FROM weir.policy_applies WHERE id = 1 RETURNING id) `
		insertRow = `INSERT INTO weir.target_queue (lane_id, priority, source, platform, kind, scanner, target, status, hold_event_id)
			VALUES (1, 0, 'hub', 'docker', 'digest', 'default', 'x', 'cold', `
	)
	for sql, expectedMessage := range map[string]string{
		`UPDATE weir.policy_events SET from_status = 'deferred'`: "append-only",
		`DELETE FROM weir.policy_events`:                         "append-only",
		`TRUNCATE weir.policy_events`:                            "append-only",
		`UPDATE weir.policy_applies SET reason = 'x'`:            "append-only",
		`DELETE FROM weir.policy_apply_groups`:                   "append-only",
		`DELETE FROM weir.policy_applies`:                        "append-only",
		`TRUNCATE weir.policy_applies CASCADE`:                   "append-only",
		`DELETE FROM weir.target_queue WHERE id = 2`:             "never deleted",
		`TRUNCATE weir.target_queue CASCADE`:                     "never deleted",

		`UPDATE weir.target_queue SET status = 'cold' WHERE id = 3`:                          "cold_exactly_with_an_event",
		`UPDATE weir.target_queue SET status = 'pending' WHERE id = 2`:                       "cold_exactly_with_an_event",
		`UPDATE weir.target_queue SET status = 'cold', hold_event_id = 99 WHERE id = 3`:      "no audit event",
		`UPDATE weir.target_queue SET status = 'cold', hold_event_id = 2 WHERE id = 3`:       "no audit event",
		`UPDATE weir.target_queue SET status = 'cold', hold_event_id = 1 WHERE id = 1`:       "no audit event",
		`UPDATE weir.target_queue SET status = 'cold', hold_event_id = 3 WHERE id = 1`:       "no audit event",
		`UPDATE weir.target_queue SET status = 'pending', hold_event_id = NULL WHERE id = 2`: "no audit event",
		`UPDATE weir.target_queue SET hold_event_id = 1 WHERE id = 2`:                        "no audit event",
		`UPDATE weir.target_queue SET query = 'keep' WHERE id = 2`:                           "attribution",
		`UPDATE weir.target_queue SET source = 'other' WHERE id = 2`:                         "attribution",
		insertRow + `2)`:    "only through",
		insertRow + `NULL)`: "cold_exactly_with_an_event",

		insertApply + event + `SELECT id, 1, 1, 'cold', 'pending', 'back', now() FROM a`: "reversed_once",
		insertApply + event + `SELECT id, 2, 2, 'cold', 'deferred', 'old', now() FROM a`: "matches neither",
		event + `VALUES (99, 3, NULL, 'pending', 'cold', 'keep', now())`:                 "matches neither",
	} {
		_, err := f.pool.Exec(f.ctx, sql)
		var pgErr *pgconn.PgError
		require.ErrorAs(t, err, &pgErr, sql)
		require.Contains(t, pgErr.Message, expectedMessage, sql)
	}
	require.Equal(t, before, f.getChecksum())
}

func TestGuards_DoNotFireOnQueueWrites(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.addDigests("old", 2)
	explain := func(sql string) string { return queryValue[string](f, "EXPLAIN (ANALYZE, FORMAT YAML) "+sql) }
	for _, sql := range []string{
		`UPDATE weir.target_queue SET status = 'done', attempts = 1, due_at = now(), updated_at = now()`,
		`UPDATE weir.target_queue SET query = 'keep'`,
		`INSERT INTO weir.target_queue (lane_id, priority, source, platform, kind, scanner, target) VALUES (1, 0, 'hub', 'docker', 'digest', 'default', 'x')`,
	} {
		plan := explain(sql)
		require.True(t, strings.Contains(plan, "Triggers:") && !strings.Contains(plan, "Trigger Name"), plan)
	}
}
