package worker_test

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/internal/testutil"
	"github.com/weirq/weir/internal/worker"
)

func failBelow(firstGood string) worker.Handler {
	return func(_ context.Context, job *worker.Job) (any, error) {
		if job.Target < firstGood {
			return nil, errScan
		}
		return nil, nil
	}
}

func TestCircuitBreaker_KeepsAttemptsUntilScannerRecovers(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 200, 1)
	var isRecovered atomic.Bool
	var failures atomic.Int64
	defer f.startWorker(worker.Options{Concurrency: 2, CircuitBreaker: true}, func(context.Context, *worker.Job) (any, error) {
		if isRecovered.Load() {
			return nil, nil
		}
		failures.Add(1)
		return nil, errScan
	})()

	testutil.WaitUntil(t, "7 failed scans", func() bool { return failures.Load() >= 7 })
	f.waitForCounts("200 pending after 0")
	require.Less(t, failures.Load(), int64(50), "the open circuit breaker stops fetching")
	isRecovered.Store(true)
	f.waitForCounts("200 done after 1")
}

func TestCircuitBreaker_KeepsAttemptsOfRetriedTargets(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 200, 2)
	_, err := f.pool.Exec(t.Context(), "UPDATE weir.target_queue SET attempts = 1")
	require.NoError(t, err)
	var failures atomic.Int64
	stop := f.startWorker(worker.Options{CircuitBreaker: true}, func(context.Context, *worker.Job) (any, error) {
		failures.Add(1)
		return nil, errScan
	})
	testutil.WaitUntil(t, "14 failed scans", func() bool { return failures.Load() >= 14 })
	stop()
	require.Equal(t, []string{"200 pending after 1"}, f.countByStatus())
}

func TestCircuitBreaker_DistinguishesSlowQueueFromEmptyQueue(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 20, 1)
	var failures atomic.Int64
	stop := f.startWorker(worker.Options{CircuitBreaker: true}, func(context.Context, *worker.Job) (any, error) {
		if failures.Add(1) == 1 {
			f.faultyBackend.nextDelay.Store(int64(2 * time.Second))
		}
		return nil, errScan
	})
	testutil.WaitUntil(t, "5 failed scans", func() bool { return failures.Load() >= 5 })
	stop()
	require.Equal(t, []string{"20 pending after 0"}, f.countByStatus())
}

func TestCircuitBreaker_CountsAttemptsOfBadImages(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		targets   int
		firstGood string
		expected  []string
	}{
		"alone":           {1, "0001", []string{"1 failed after 1"}},
		"among good ones": {20, "0001", []string{"19 done after 1", "1 failed after 1"}},
		"many in a row":   {20, "0006", []string{"14 done after 1", "6 failed after 1"}},
		"100 ahead of 10": {110, "0100", []string{"10 done after 1", "100 failed after 1"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, c.targets, 1)
			f.drain(worker.Options{CircuitBreaker: true}, failBelow(c.firstGood))
			require.Equal(t, c.expected, f.countByStatus())
		})
	}
}

func TestCircuitBreaker_CommitsSingleFailureWhenIdle(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 1, 1)
	defer f.startWorker(worker.Options{CircuitBreaker: true}, failBelow("z"))()
	f.waitForCounts("1 failed after 1")
}

func TestCircuitBreaker_ProbesWithTargetScannedByEarlierWorker(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 0, 1)
	f.enqueue("good")
	f.drain(worker.Options{}, succeed)
	f.enqueue("bad1", "bad2", "bad3", "bad4", "bad5")
	var probes []string
	f.drain(worker.Options{CircuitBreaker: true}, func(ctx context.Context, job *worker.Job) (any, error) {
		if job.Probe {
			probes = append(probes, job.Target)
		}
		return failBelow("good")(ctx, job)
	})
	require.Equal(t, []string{"good"}, probes)
	require.Equal(t, []string{"1 done after 1", "5 failed after 1"}, f.countByStatus())
	require.Len(t, f.queryColumn("SELECT '' FROM weir.results"), 6, "a probe stores no result")
}

func TestCircuitBreaker_DefersFailuresWithoutProbeTarget(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 5, 1)
	defer f.startWorker(worker.Options{CircuitBreaker: true}, failBelow("z"))()
	f.waitForCounts("5 deferred after 0")
}
