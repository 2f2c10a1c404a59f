package web_test

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/core/queue"
	"github.com/weirq/weir/internal/provider/dockerhub/fakehub"
	"github.com/weirq/weir/internal/server/web"
	"github.com/weirq/weir/internal/testutil/servertest"
)

// listMeasuredPaths returns every page that refreshes, and every form of search.
func listMeasuredPaths() []string {
	digest := fmt.Sprintf("sha256:%064d", 1)
	return []string{
		"/", "/?period=7d", "/sources/ci", "/sources/hub", "/scanners", "/retries", "/holds",
		"/targets", "/targets?cursor=4000", "/targets?cursor=-4000", "/targets?status=leased", "/targets?owner=steady", "/targets?target=team/r1", "/enqueue",
		"/targets?q=team/", "/targets?q=nobody/knows",
		"/target?name=held0/repo-0001", "/target?name=1",
		"/target?name=team/r1", "/target?name=team/r1:v1", "/target?name=team/r1@" + digest, "/target?name=big/one",
		"/target?name=" + digest, "/target?name=" + fakehub.Digest("never seen"),
	}
}

func TestPageCost_MeasuresEveryRoute(t *testing.T) {
	t.Parallel()
	for _, route := range web.ListRoutes() {
		// These pages do not refresh.
		if !strings.HasPrefix(route, "GET ") || slices.Contains([]string{"/coverage", "/coverage.csv", "/findings", "/packages", "/coverage.zip", "/rescan", "/workloads", "/hold", "/holds/review"}, route[len("GET "):]) {
			continue
		}
		mux := http.NewServeMux()
		mux.Handle(route, http.NotFoundHandler())
		require.True(t, slices.ContainsFunc(listMeasuredPaths(), func(path string) bool {
			_, pattern := mux.Handler(httptest.NewRequestWithContext(t.Context(), http.MethodGet, path, nil))
			return pattern == route
		}), "add %s to listMeasuredPaths", route)
	}
}

// TestPageCost_IsIndependentOfQueueSize counts the blocks that each page touches in all of
// Weir's tables and indexes, before and after they grow fourfold. The first size
// is past the bound of every list and search.
func TestPageCost_IsIndependentOfQueueSize(t *testing.T) {
	f := newFixture(t, twoSources)
	// With one connection, the statistics that it flushes are those of the pages.
	config := f.pool.Config()
	config.MinConns, config.MaxConns = 0, 1
	single, err := pgxpool.NewWithConfig(context.WithoutCancel(t.Context()), config)
	require.NoError(t, err)
	t.Cleanup(single.Close)
	server := servertest.Start(t, single)
	f.exec(`DO $$ DECLARE t regclass; BEGIN
		FOR t IN SELECT oid FROM pg_class WHERE relnamespace = 'weir'::regnamespace AND relkind = 'r' LOOP
			EXECUTE format('ALTER TABLE %s SET (autovacuum_enabled = off)', t);
		END LOOP; END $$`)

	readBlockCounts := func() (n map[string]int) {
		for _, conn := range f.pool.AcquireAllIdle(t.Context()) {
			_, err := conn.Exec(t.Context(), "SELECT pg_stat_force_next_flush()")
			conn.Release()
			require.NoError(t, err)
		}
		_, err := single.Exec(t.Context(), "SELECT pg_stat_force_next_flush()")
		require.NoError(t, err)
		require.NoError(t, single.QueryRow(t.Context(),
			"SELECT json_object_agg(relname, pg_stat_get_blocks_fetched(oid)) FROM pg_class WHERE relnamespace = 'weir'::regnamespace").Scan(&n))
		return n
	}
	// The minimum of three requests excludes what others add: the first marks dead index
	// entries, and the other server's connections may report late.
	measureBlocks := func(path string) map[string]int {
		minimum, before := map[string]int{}, readBlockCounts()
		for i := range 3 {
			f.requireStatus(http.StatusOK, server.Do(f.viewer, "GET "+path, ""))
			after := readBlockCounts()
			for relation := range after {
				if n := after[relation] - before[relation]; i == 0 || n < minimum[relation] {
					minimum[relation] = n
				}
			}
			before = after
		}
		maps.DeleteFunc(minimum, func(_ string, n int) bool { return n == 0 })
		return minimum
	}

	f.growTables(0)
	f.enqueue("current", fakehub.Names("steady", 5)...)
	f.claim("steady", 5)
	small := map[string]map[string]int{}
	for _, path := range listMeasuredPaths() {
		small[path] = measureBlocks(path)
	}
	require.Positive(t, small["/targets"]["target_queue"])

	for round := 1; round < 4; round++ {
		f.growTables(round)
	}
	compareCosts := func(when string) {
		f.vacuumQueue()
		for _, path := range listMeasuredPaths() {
			// An index may have gained a level, or a join another bounded plan.
			large := measureBlocks(path)
			assert.LessOrEqual(t, sumBlocks(large), 2*sumBlocks(small[path])+30, "%s %s:\n%v\n%v", path, when, small[path], large)
		}
	}
	compareCosts("without statistics")
	f.exec("ANALYZE")
	compareCosts("with statistics")
}

func sumBlocks(blocks map[string]int) (total int) {
	for _, n := range blocks {
		total += n
	}
	return total
}

// vacuumQueue does what autovacuum does after a burst of claims.
func (f *fixture) vacuumQueue() { f.exec("VACUUM (INDEX_CLEANUP ON) weir.leases, weir.ready") }

// growTables adds to every table that grows with target_queue or with time.
func (f *fixture) growTables(round int) {
	f.t.Helper()
	ctx, first, last := f.t.Context(), round*weirtype.MaxBatch+1, (round+1)*weirtype.MaxBatch

	// Repositories with one image each, and more images for one large repository.
	var anchors, images []string
	for i := first; i <= last; i++ {
		repository := fmt.Sprintf("docker.io/team/r%d", i)
		anchors, images = append(anchors, repository), append(images, fmt.Sprintf("%s@sha256:%064d", repository, i))
		if i%10 == 0 {
			images = append(images, fmt.Sprintf("docker.io/big/one@sha256:%064d", i))
		}
	}
	for kind, targets := range map[string][]string{queue.KindAnchor: append(anchors, "docker.io/big/one"), queue.KindDigest: images} {
		_, err := queue.Admit(ctx, f.pool, queue.Admission{Source: "hub", Kind: kind, Query: "nginx", Targets: targets})
		require.NoError(f.t, err)
	}
	_, err := queue.Admit(ctx, f.pool, queue.Admission{Source: "hub", Kind: queue.KindAnchor, Query: "retired", Targets: fakehub.Names(fmt.Sprint("docker.io/old", round), weirtype.MaxBatch)})
	require.NoError(f.t, err)
	f.exec(`INSERT INTO weir.tags (source, repository, tag, digest, image_digest, image_platform)
		SELECT 'hub', repository, 'v' || ltrim(substr(digest, 8), '0'), digest, digest, 'linux/amd64'
		FROM unnest($1::text[]) image, split_part(image, '@', 1) repository, split_part(image, '@', 2) digest`, images)
	f.exec(`INSERT INTO weir.listings (anchor_id, listed_at, completed_at)
		SELECT id, now(), now() FROM weir.target_queue WHERE kind = 'anchor' ON CONFLICT DO NOTHING`)
	f.exec(`INSERT INTO weir.contents (digest, scanner, state, target_id, token)
		SELECT split_part(target, '@', 2), scanner, 'scanned', id, gen_random_uuid() FROM weir.target_queue WHERE source = 'hub' AND kind = 'digest'
		ON CONFLICT DO NOTHING`)
	f.exec(`INSERT INTO weir.passes (source, query, kind, outcome, requested, finished_at)
		SELECT 'hub', query, 'ordinary', 'completed', false, now() FROM generate_series(1, 1000), unnest('{nginx,redis}'::text[]) query`)

	for _, n := range []int{weirtype.MaxBatch, len(images) - weirtype.MaxBatch} {
		var acks []weirtype.Ack
		for _, claim := range f.claim("burst", n) {
			acks = append(acks, weirtype.Ack{Lease: claim.Lease, Outcome: weirtype.Done})
		}
		_, err := f.queue.Complete(ctx, acks)
		require.NoError(f.t, err)
	}

	f.enqueue("retired", fakehub.Names(fmt.Sprint("held", round), 1000)...)
	f.applyHold("retired")
	f.post(http.StatusSeeOther, "/sources/ci/resume", nil)
	require.NoError(f.t, queue.Sweep(ctx, f.pool))
	f.vacuumQueue()
}
