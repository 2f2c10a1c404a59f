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

func TestCompleter_FlushesWhileOtherHandlersBlock(t *testing.T) {
	t.Parallel()
	const concurrency = 8
	f := newFixture(t, 600, 1)
	var calls, running atomic.Int64
	release := make(chan struct{})
	defer f.startWorker(worker.Options{Concurrency: concurrency}, func(context.Context, *worker.Job) (any, error) {
		defer running.Add(-1)
		if running.Add(1) > concurrency {
			t.Error("more handlers ran concurrently than the concurrency allows")
		}
		if n := calls.Add(1); n > 400 && n < 400+concurrency {
			<-release
		}
		return nil, nil
	})()

	f.waitForCounts("593 done after 1", "7 leased after 1")
	close(release)
	f.waitForCounts("600 done after 1")
}

func TestCompleter_BoundsUnacknowledgedJobs(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 5000, 1)
	var calls atomic.Int64
	defer f.startWorker(worker.Options{Concurrency: 100, Lease: time.Hour}, func(context.Context, *worker.Job) (any, error) {
		if calls.Add(1) == 500 {
			f.faultyBackend.acksFail.Store(true)
		}
		return nil, nil
	})()

	testutil.WaitUntil(t, "6 rejected acknowledgements", func() bool { return f.faultyBackend.rejectionCount.Load() >= 6 })
	require.Less(t, calls.Load(), int64(3000))
	f.faultyBackend.acksFail.Store(false)
	f.waitForCounts("5000 done after 1")
	require.EqualValues(t, 5000, calls.Load())
}
