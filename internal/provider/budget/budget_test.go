package budget

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/internal/provider"
	"github.com/weirq/weir/internal/testutil"
	"github.com/weirq/weir/internal/testutil/pgtest"
)

const (
	host = "hub.test"
)

func execSQL(t *testing.T, pool *pgxpool.Pool, sql string, args ...any) {
	t.Helper()
	_, err := pool.Exec(t.Context(), sql, args...)
	require.NoError(t, err)
}

// setTokens leaves exactly that many tokens in the bucket until the next grant.
func setTokens(t *testing.T, pool *pgxpool.Pool, tokens float64) {
	t.Helper()
	execSQL(t, pool, "UPDATE weir.budgets SET tokens = $1, granted_at = now() + interval '1 hour'", tokens)
}

func countGranted(t *testing.T, b *Budget, purpose provider.Purpose, requestedCount int) int {
	t.Helper()
	g, err := b.requestGrants(purpose, requestedCount)
	require.NoError(t, err)
	return int(g.Granted)
}

func TestBudget_TwoNodesUse90PercentAndNeverExceedIt(t *testing.T) {
	t.Parallel()
	for _, perMinute := range []int{1, 7, 150, 6000} {
		t.Run(fmt.Sprint(perMinute), func(t *testing.T) {
			t.Parallel()
			pool := pgtest.Pool(t)
			nodes := []*Budget{New(pool, host, perMinute), New(pool, host, perMinute)}
			purposes := []provider.Purpose{provider.Discovering, provider.Resolving}
			random := rand.New(rand.NewPCG(1, uint64(perMinute)))

			// Moving granted_at back simulates elapsed time; times holds one entry per request.
			var (
				times   []time.Time
				skipped time.Duration
			)
			for skipped < 200*time.Second {
				n := countGranted(t, nodes[random.IntN(2)], purposes[random.IntN(2)], 1000)
				step := time.Duration(200+random.IntN(800)) * time.Millisecond
				var at time.Time
				require.NoError(t, pool.QueryRow(t.Context(),
					"UPDATE weir.budgets SET granted_at = granted_at - $1::interval RETURNING granted_at + $1::interval", step).Scan(&at))
				for range n {
					times = append(times, at.Add(skipped))
				}
				skipped += step
			}

			for i := perMinute; i < len(times); i++ {
				require.Greater(t, times[i].Sub(times[i-perMinute]), time.Minute, "request %d", i)
			}
			afterBurst := len(times) - (1 + perMinute/20)
			require.GreaterOrEqual(t, float64(afterBurst), 0.9*float64(perMinute)*skipped.Minutes()-1)
		})
	}
}

func TestBudget_ConcurrentNodesNeverShareAToken(t *testing.T) {
	t.Parallel()
	pool := pgtest.Pool(t)
	require.Equal(t, 1, countGranted(t, New(pool, host, 1), provider.Discovering, 1))
	for range 10 {
		setTokens(t, pool, 1.05)
		var (
			group sync.WaitGroup
			total atomic.Int32
		)
		for range 4 {
			group.Go(func() {
				g, _ := New(pool, host, 1).requestGrants(provider.Discovering, 1)
				total.Add(g.Granted)
			})
		}
		group.Wait()
		require.EqualValues(t, 1, total.Load())
	}
}

func TestBudget_PrioritizesDiscoveryWithoutStarvation(t *testing.T) {
	t.Parallel()
	for _, order := range [][]provider.Purpose{{provider.Discovering, provider.Resolving}, {provider.Resolving, provider.Discovering}} {
		pool := pgtest.Pool(t)
		countGranted(t, New(pool, host, 1), provider.Resolving, 1)
		grantOrder := ""
		for range 8 {
			setTokens(t, pool, 1)
			for _, purpose := range order {
				if countGranted(t, New(pool, host, 1), purpose, 5) == 1 {
					grantOrder += string(purpose[0])
				}
			}
		}
		require.Equal(t, "dddrdddr", grantOrder, "when %s requests first", order[0])
	}
}

func TestBudget_WaitingRequestsShareOneQuery(t *testing.T) {
	t.Parallel()
	const requests = 50
	b := New(pgtest.Pool(t), host, 1_000_000)
	var roundTripCount atomic.Int32
	requestGrants, open := b.resolving.requestGrants, make(chan struct{})
	b.resolving.requestGrants = func(requestedCount int) (grant, error) {
		<-open
		roundTripCount.Add(1)
		return requestGrants(requestedCount)
	}
	results := make(chan error)
	for range requests {
		go func() { results <- b.wait(t.Context(), provider.Resolving) }()
	}
	waitForQueueLength(t, &b.resolving, requests)
	close(open)
	for range requests {
		require.NoError(t, <-results)
	}
	require.LessOrEqual(t, roundTripCount.Load(), int32(2))
}

func TestBudget_WaitEndsOnGrantCooldownOrCancellation(t *testing.T) {
	t.Parallel()
	pool := pgtest.Pool(t)
	b := New(pool, host, 1)
	require.NoError(t, b.wait(t.Context(), provider.Discovering))
	setTokens(t, pool, 0)
	results := make(chan error)
	start := func(ctx context.Context) {
		go func() { results <- b.wait(ctx, provider.Discovering) }()
		waitForQueueLength(t, &b.discovering, 1)
	}

	ctx, cancel := context.WithCancel(t.Context())
	start(ctx)
	cancel()
	require.ErrorIs(t, <-results, context.Canceled)
	waitForQueueLength(t, &b.discovering, 0)

	start(t.Context())
	setTokens(t, pool, 1)
	require.NoError(t, <-results)

	start(t.Context())
	require.NoError(t, New(pool, host, 1).applyRateLimit(t.Context(), rateLimit{pause: time.Hour}))
	require.EqualError(t, <-results, "cooldown")
}

func TestBudget_GrantsNothingWithoutTheDatabase(t *testing.T) {
	t.Parallel()
	pool := pgtest.Pool(t)
	b := New(pool, host, 1000)
	require.NoError(t, b.wait(t.Context(), provider.Resolving))
	pool.Close()
	require.EqualError(t, b.wait(t.Context(), provider.Resolving), "internal")
}

func TestBudget_GrantRestoresSynchronousCommit(t *testing.T) {
	t.Parallel()
	conn, err := pgtest.Pool(t).Acquire(t.Context())
	require.NoError(t, err)
	defer conn.Release()
	_, err = conn.Exec(t.Context(), "SET synchronous_commit = on")
	require.NoError(t, err)
	require.Equal(t, 1, countGranted(t, New(conn, host, 100), provider.Resolving, 1))
	var setting string
	require.NoError(t, conn.QueryRow(t.Context(), "SHOW synchronous_commit").Scan(&setting))
	require.Equal(t, "on", setting)
}

func TestRead_ReportsRecentUse(t *testing.T) {
	t.Parallel()
	pool := pgtest.Pool(t)
	used := func() int {
		statuses, err := Read(t.Context(), pool)
		require.NoError(t, err)
		require.Len(t, statuses, 1)
		return statuses[0].Used
	}
	b := New(pool, host, 6000)
	countGranted(t, b, provider.Discovering, 4)
	countGranted(t, b, provider.Resolving, 6)
	require.InDelta(t, 10, used(), 2)
	execSQL(t, pool, "UPDATE weir.budgets SET granted_at = granted_at - interval '2 minutes'")
	require.Zero(t, used())
	countGranted(t, b, provider.Resolving, 1)
	require.Equal(t, 1, used())
}

func waitForQueueLength(t *testing.T, l *waitQueue, n int) {
	t.Helper()
	testutil.WaitUntil(t, "the queue length", func() bool {
		l.mu.Lock()
		defer l.mu.Unlock()
		return len(l.waiting) == n
	})
}
