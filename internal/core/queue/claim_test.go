package queue_test

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/core/queue"
	"github.com/weirq/weir/internal/testutil"
	"github.com/weirq/weir/internal/testutil/configtest"
)

func countBySource(claims []weirtype.Claim) map[string]int {
	counts := map[string]int{}
	for _, claim := range claims {
		counts[claim.Source]++
	}
	return counts
}

func TestClaim_OrdersByPriority(t *testing.T) {
	t.Parallel()
	f := newFixture(t, twoSources)
	f.enqueueWithOptions(weirtype.EnqueueOptions{Priority: -1}, formatDigest("a.example/low", 1))
	f.enqueueTargets(formatDigest("a.example/z-first", 1))
	f.enqueueTargets(formatDigest("a.example/a-second", 1))
	f.enqueueWithOptions(weirtype.EnqueueOptions{Priority: 9}, formatDigest("b.example/high", 1))

	require.Equal(t, []string{formatDigest("b.example/high", 1), formatDigest("a.example/z-first", 1)}, listTargetNames(f.claimRows(2)))
	require.Equal(t, []string{formatDigest("a.example/a-second", 1), formatDigest("a.example/low", 1)}, listTargetNames(f.claimRows(5)))
}

func TestClaim_SplitsBatchEquallyAmongSources(t *testing.T) {
	t.Parallel()
	f := newFixture(t, twoSources)
	f.enqueueTargets(formatDigests("a.example/big", 5000)...)
	f.enqueueTargets(formatDigests("b.example/small", 10)...)

	require.Equal(t, map[string]int{"a": 4, "b": 4}, countBySource(f.claimRows(8)))
	require.Equal(t, map[string]int{"a": 1, "b": 1}, countBySource(append(f.claimRows(1), f.claimRows(1)...)), "single claims alternate between sources")
	require.Equal(t, map[string]int{"a": 95, "b": 5}, countBySource(f.claimRows(100)), "one source's unused share goes to the other")
}

func TestClaim_SkipsStoppedSources(t *testing.T) {
	t.Parallel()
	f := newFixture(t, twoSources)
	f.enqueueTargets(formatDigest("a.example/app", 1), formatDigest("b.example/app", 1))
	f.execSQL("UPDATE weir.sources SET paused = true WHERE name = 'a'")
	configtest.Publish(t, f.pool, "supervisor: {sources: {b: {enabled: false}}}"+twoSources)
	require.Empty(t, f.claimRows(10))
	remaining, err := f.GetRemainingWork(t.Context(), "", nil)
	require.NoError(t, err)
	require.False(t, remaining.Outstanding)

	f.execSQL("UPDATE weir.sources SET paused = false")
	require.Equal(t, map[string]int{"a": 1}, countBySource(f.claimRows(10)))
}

func TestClaim_ConcurrentCallsGetDistinctRowsAndTokens(t *testing.T) {
	t.Parallel()
	f := newFixture(t, twoSources)
	f.enqueueTargets(formatDigests("a.example/app", 700)...)
	f.enqueueTargets(formatDigests("b.example/app", 300)...)

	var mu sync.Mutex
	ids, tokens, total := map[int64]bool{}, map[string]bool{}, 0
	var group errgroup.Group
	for limit := 5; limit < 13; limit++ {
		group.Go(func() error {
			q := queue.New(f.pool)
			for {
				claims, err := q.Claim(t.Context(), weirtype.ClaimRequest{Limit: limit, Lease: time.Hour})
				if err != nil || len(claims) == 0 {
					return err
				}
				if len(claims) > limit {
					t.Errorf("expected at most %d claims, got %d", limit, len(claims))
				}
				mu.Lock()
				for _, claim := range claims {
					ids[claim.ID], tokens[claim.Token] = true, true
					total++
				}
				mu.Unlock()
			}
		})
	}
	require.NoError(t, group.Wait())
	require.Equal(t, []int{1000, 1000, 1000}, []int{total, len(ids), len(tokens)})
}

func TestClaim_RejectsInvalidRequests(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "scanners: [syft, trivy]"+twoSources)
	for reason, req := range map[string]weirtype.ClaimRequest{
		"name one of syft, trivy": {},
		`unknown scanner "grype"`: {Scanner: "grype"},
		"limit of 5000":           {Scanner: "syft", Limit: 5001},
		"at least 1":              {Scanner: "syft", Limit: -1},
		"the lease is":            {Scanner: "syft", Lease: -time.Second},
		"the wait is":             {Scanner: "syft", Wait: time.Hour},
		"owner":                   {Scanner: "syft", Owner: "a\x00"},
	} {
		_, err := f.Claim(t.Context(), req)
		requireInvalid(t, err, reason)
	}
}

func TestClaim_EnforcesMaxPerHourAcrossNodes(t *testing.T) {
	t.Parallel()
	f := newFixture(t, `
sources:
  a: {driver: registry, url: "https://a.example", scan: {max_per_hour: 6}}
  b: {driver: registry, url: "https://b.example"}
`)
	f.enqueueTargets(formatDigests("a.example/app", 50)...)
	f.enqueueTargets(formatDigests("b.example/app", 20)...)
	require.Equal(t, map[string]int{"a": 1, "b": 20}, countBySource(f.claimRows(100)))

	claimed := 1
	for range 59 {
		f.advanceClock(time.Minute)
		claims, err := queue.New(f.pool).Claim(t.Context(), weirtype.ClaimRequest{Limit: 100, Lease: time.Hour})
		require.NoError(t, err)
		claimed += len(claims)
	}
	require.Equal(t, 6, claimed)

	f.advanceClock(24 * time.Hour)
	require.Len(t, f.claimRows(100), 1, "rate tokens do not accumulate while idle")
}

func TestClaim_LongPollsHoldNoConnection(t *testing.T) {
	t.Parallel()
	f := newFixture(t, twoSources)
	const waiters = 200 // many times the pool
	var group errgroup.Group
	for range waiters {
		group.Go(func() error {
			claims, err := f.Claim(t.Context(), weirtype.ClaimRequest{Wait: weirtype.MaxWait, Lease: time.Hour})
			if err == nil && len(claims) != 1 {
				t.Errorf("a waiter got %d claims", len(claims))
			}
			return err
		})
	}
	testutil.WaitUntil(t, "the long-polls to start", func() bool {
		return f.pool.Stat().AcquireCount() > waiters && f.pool.Stat().AcquiredConns() == 0
	})

	f.enqueueTargets(formatDigests("a.example/app", waiters)...)
	require.NoError(t, group.Wait())
}

func TestClaim_ReleasesRowsAfterCancellation(t *testing.T) {
	t.Parallel()
	f := newFixture(t, twoSources)
	f.enqueueTargets(formatDigest("a.example/app", 1))
	blocker, err := f.pool.Begin(t.Context())
	require.NoError(t, err)
	_, err = blocker.Exec(t.Context(), "LOCK weir.ready")
	require.NoError(t, err)

	ctx, cancel := context.WithCancel(t.Context())
	var group errgroup.Group
	group.Go(func() error {
		_, err := f.Claim(ctx, weirtype.ClaimRequest{})
		return err
	})
	testutil.WaitUntil(t, "the claim to block", func() bool {
		return len(f.queryColumn("SELECT 1 FROM pg_locks WHERE relation = 'weir.ready'::regclass AND NOT granted AND database = (SELECT oid FROM pg_database WHERE datname = current_database())")) > 0
	})
	cancel()
	require.NoError(t, blocker.Rollback(t.Context()))

	require.ErrorIs(t, group.Wait(), context.Canceled)
	require.Equal(t, []string{"released"}, f.queryColumn("SELECT outcome FROM weir.results"))
	require.Equal(t, 1, f.claimOne().Attempt)
}

func TestNotify_IsRateLimited(t *testing.T) {
	t.Parallel()
	f := newFixture(t, twoSources)
	conn, err := f.pool.Acquire(t.Context())
	require.NoError(t, err)
	defer conn.Release()
	_, err = conn.Exec(t.Context(), "LISTEN weir_ready")
	require.NoError(t, err)

	startedAt := time.Now()
	f.execSQL("DO $$ BEGIN FOR i IN 1..2000 LOOP PERFORM weir.wake_scanners(); COMMIT; END LOOP; END $$")
	allowed := int(time.Since(startedAt)/(5*time.Millisecond)) + 2
	f.execSQL("NOTIFY weir_ready, 'end'")

	notificationCount := 0
	for {
		notification, err := conn.Conn().WaitForNotification(t.Context())
		require.NoError(t, err)
		if notification.Payload == "end" {
			break
		}
		notificationCount++
	}
	require.Positive(t, notificationCount)
	require.LessOrEqual(t, notificationCount, allowed)
}

func TestClaim_ReturnsStoredOrRecordedImagePlatform(t *testing.T) {
	t.Parallel()
	f := newFixture(t, twoSources)
	f.execSQL(`SELECT weir.admit('a', NULL, 'digest', NULL, 0, '{a.example/r@1,a.example/r@2,a.example/r@3}', p_image_platforms => '{linux/arm64,"",""}');
		SELECT weir.record_tags('a', 'a.example/r', now(), '{v2}', '{2}', '{2}', '{linux/amd64}', '{NULL}')`)

	var platforms []string
	for _, claim := range f.claimRows(3) {
		platforms = append(platforms, claim.ImagePlatform)
	}

	require.Equal(t, []string{"linux/arm64", "linux/amd64", ""}, platforms)
}
