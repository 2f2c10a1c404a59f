package queue_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client/weirtype"
)

// These tests count the pages that a statement reads. A plan that scans a backlog reads
// thousands; an index lookup reads about a dozen per row.

const backlogSize = 6000

// sampleCount is the number of measurements of a cost, of which the minimum is used. DDL in any
// database of the server can invalidate a session's caches, and the statement that reloads them
// also reads catalog pages.
const sampleCount = 8

type pageCounter struct {
	t    *testing.T
	conn *pgx.Conn
}

func (f *fixture) newPageCounter(planCacheMode string) pageCounter {
	pooled, err := f.pool.Acquire(f.t.Context())
	require.NoError(f.t, err)
	f.t.Cleanup(pooled.Release)
	_, err = pooled.Exec(f.t.Context(), "SET plan_cache_mode = "+planCacheMode)
	require.NoError(f.t, err)
	return pageCounter{t: f.t, conn: pooled.Conn()}
}

func (m pageCounter) countPages(sql string) int {
	m.t.Helper()
	var plans []struct {
		Plan struct {
			Hit  int `json:"Shared Hit Blocks"`
			Read int `json:"Shared Read Blocks"`
		}
	}
	require.NoError(m.t, m.conn.QueryRow(m.t.Context(), "EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON) "+sql).Scan(&plans))
	return plans[0].Plan.Hit + plans[0].Plan.Read
}

func (m pageCounter) countMinPages(sql string) int {
	m.t.Helper()
	minPages := m.countPages(sql)
	for range sampleCount {
		minPages = min(minPages, m.countPages(sql))
	}
	return minPages
}

func buildClaimSQL(scanner, source, position string) string {
	return fmt.Sprintf(`SELECT * FROM weir.claim('%s', nullif('{%s}', '{}')::text[], 'meter', '1 hour',
		ARRAY[gen_random_uuid(), gen_random_uuid(), gen_random_uuid()], 0, %s)`, scanner, source, position)
}

const nullCursor = "NULL, NULL, NULL"

// measureSteps admits and processes three digests and three anchors, and returns each step's
// page count.
func (m pageCounter) measureSteps(n int) map[string]int {
	admit := func(kind, suffix string) string {
		return fmt.Sprintf(`SELECT * FROM weir.admit('a', NULL, '%s', 'one', 0, '{r%[2]d-1%[3]s,r%[2]d-2%[3]s,r%[2]d-3%[3]s}')`, kind, n, suffix)
	}
	pages := map[string]int{}
	for _, step := range [][2]string{
		{"empty claim", buildClaimSQL("default", "", nullCursor)},
		{"empty anchor lease", buildClaimSQL("", "a", nullCursor)},
		{"admit", admit("digest", "@x")},
		{"admit known", admit("digest", "@x")},
		{"admit anchors", admit("anchor", "")},
		{"adopt", fmt.Sprintf("SELECT weir.adopt('a', 'two', '{r%d-1}')", n)},
		{"claim", buildClaimSQL("default", "", nullCursor)},
		{"anchor lease", buildClaimSQL("", "a", nullCursor)},
		{"tags", fmt.Sprintf("SELECT weir.record_tags('a', 'r%d', now(), '{x}', '{d}', '{f}', '{p}', '{NULL}')", n)},
		{"superseded", fmt.Sprintf("SELECT weir.is_superseded('a', 'r%d@f')", n)},
	} {
		pages[step[0]] = m.countPages(step[1])
	}

	var held string
	require.NoError(m.t, m.conn.QueryRow(m.t.Context(), `SELECT format('%L, %L', array_agg(target_id), array_agg(token))
		FROM (SELECT * FROM weir.leases WHERE owner = 'meter' AND NOT anchor ORDER BY target_id) l`).Scan(&held))
	var anchor string
	require.NoError(m.t, m.conn.QueryRow(m.t.Context(),
		"SELECT format('%s, %L', target_id, token) FROM weir.leases WHERE owner = 'meter' AND anchor LIMIT 1").Scan(&anchor))
	pages["anchor"] = m.countPages("SELECT weir.leased_anchor(" + anchor + ", true)")
	pages["renew"] = m.countPages("SELECT weir.extend(false, " + held + ", '1 hour', false)")
	pages["content"] = m.countPages(fmt.Sprintf("SELECT * FROM weir.acquire_contents(%s, '{a%[2]d,b%[2]d,c%[2]d}')", held, n))
	pages["settle"] = m.countPages("SELECT weir.settle(false, " + held + ", '{done,retry,failed}', '{}', '{}')")
	pages["settle again"] = m.countPages("SELECT weir.settle(false, " + held + ", '{done,retry,failed}', '{}', '{}')")
	return pages
}

func TestCost_IsIndependentOfUnclaimableRows(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"auto", "force_generic_plan", "force_custom_plan"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, "scanners: [default, other]"+twoSources)
			for _, table := range f.queryColumn("SELECT tablename FROM pg_tables WHERE schemaname = 'weir'") {
				f.execSQL("ALTER TABLE weir." + table + " SET (autovacuum_enabled = off)")
			}
			f.execSQL("VACUUM ANALYZE") // the statistics now permanently report empty tables
			m := f.newPageCounter(mode)
			var small map[string]int
			for n := range 8 { // enough for every plan to be cached
				small = m.measureSteps(n)
			}

			f.enqueueTargets(formatDigests("a.example/cold", backlogSize)...)
			f.holdRows("target LIKE '%cold%'")
			f.enqueueWithOptions(weirtype.EnqueueOptions{Priority: 9}, formatDigests("a.example/later", backlogSize)...)
			for range 2 {
				acks := weirtype.NewReleaseAcks(f.claimFor("default", backlogSize/2))
				for i := range acks {
					acks[i].Delay = time.Hour
				}
				f.completeAcks(acks...)
			}
			f.claimFor("other", backlogSize/2) // a large lease table
			f.enqueueTargets(formatDigests("b.example/paused", backlogSize)...)
			f.execSQL("UPDATE weir.sources SET paused = true WHERE name = 'b'")
			retired := make([]string, backlogSize)
			for i := range retired {
				retired[i] = fmt.Sprintf("a.example/retired%d", i)
			}
			f.enqueueWithOptions(weirtype.EnqueueOptions{Query: "old"}, retired...)
			f.execSQL(`INSERT INTO weir.tags (source, repository, tag, digest, image_digest, image_platform)
				SELECT 'a', 'tagged' || i, 'x', md5(i::text), md5(i::text), 'p' FROM generate_series(1, $1) i`, 4*backlogSize)
			f.execSQL("VACUUM (INDEX_CLEANUP ON) weir.ready")

			large := m.measureSteps(8)
			for sampleIndex := range sampleCount {
				for step, pages := range m.measureSteps(9 + sampleIndex) {
					large[step] = min(large[step], pages)
				}
			}
			for step, pages := range large {
				require.LessOrEqual(t, pages, 2*small[step]+10, step)
			}
		})
	}
}

func TestClaim_CursorSkipsDeadIndexEntries(t *testing.T) {
	t.Parallel()
	f := newFixture(t, twoSources)
	f.enqueueTargets(formatDigests("a.example/app", 2*backlogSize)...)
	snapshot, err := f.pool.BeginTx(t.Context(), pgx.TxOptions{IsoLevel: pgx.RepeatableRead})
	require.NoError(t, err)
	defer snapshot.Rollback(t.Context())
	_, err = snapshot.Exec(t.Context(), "SELECT 1")
	require.NoError(t, err)
	m := f.newPageCounter("auto")
	clean := m.countMinPages(buildClaimSQL("default", "", nullCursor))

	f.claimRows(weirtype.MaxBatch)
	last := f.claimRows(weirtype.MaxBatch)[weirtype.MaxBatch-1]
	position := f.queryColumn("SELECT format('%L, %L, %L', ARRAY[lane_id], ARRAY[due_at], ARRAY[id]) FROM weir.target_queue WHERE id = $1", last.ID)[0]
	require.Greater(t, m.countMinPages(buildClaimSQL("default", "", nullCursor)), 3*clean)
	require.Less(t, m.countMinPages(buildClaimSQL("default", "", position)), 2*clean)
}

func TestSettle_UsesHOTUpdates(t *testing.T) {
	t.Parallel()
	f := newFixture(t, twoSources)
	f.enqueueTargets(formatDigests("a.example/app", 2000)...)
	f.claimRows(2000)

	tx, err := f.pool.Begin(t.Context())
	require.NoError(t, err)
	defer tx.Rollback(t.Context())
	_, err = tx.Exec(t.Context(), `SELECT weir.settle(false, array_agg(target_id), array_agg(token), array_agg('done'::text), '{}', '{}')
		FROM (SELECT * FROM weir.leases ORDER BY target_id) l`)
	require.NoError(t, err)
	var updated, hot int
	require.NoError(t, tx.QueryRow(t.Context(),
		"SELECT n_tup_upd, n_tup_hot_upd FROM pg_stat_xact_user_tables WHERE relid = 'weir.target_queue'::regclass").Scan(&updated, &hot))
	require.Equal(t, []int{2000, 2000}, []int{updated, hot})
}
