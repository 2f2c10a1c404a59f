package hold_test

import (
	"errors"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/weirq/weir/client"
	"github.com/weirq/weir/internal/base/config"
	"github.com/weirq/weir/internal/core/configstore"
	"github.com/weirq/weir/internal/core/queue"
)

const roundCount = 25

func TestApply_ConcurrentRepeatIsDuplicate(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.pauseSource()
	for range roundCount {
		f.addDigests("old", 5)
		p := f.planHold()
		results := make([]string, 2)
		var applies errgroup.Group
		for i := range results {
			applies.Go(func() error {
				outcome, err := f.tryApply(f.ctx, p)
				results[i] = outcome.Result
				return err
			})
		}
		require.NoError(t, applies.Wait())
		require.ElementsMatch(t, []string{client.Applied, client.Duplicate}, results)
	}
	require.EqualValues(t, 5*roundCount, queryValue[int64](f, `SELECT count(*) FROM weir.policy_events`))
	f.requireInvariants()
}

func TestApply_BlocksResumeAndPublish(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.addDigests("old", 3)
	f.pauseSource()
	blockingTx, applied := f.startBlockedApply(f.ctx, f.planHold())
	resumed := runAsync(func() error { _, err := f.Resume(f.ctx, "hub"); return err })
	published := runAsync(f.restoreQuery)
	f.waitUntilBlocked(3)

	require.NoError(t, blockingTx.Rollback(f.ctx))
	require.NoError(t, errors.Join(<-applied, <-resumed, <-published))
	require.Empty(t, f.claimRows(10))
}

// restoreQuery publishes a config that lists the query "old".
func (f *fixture) restoreQuery() error {
	cfg, err := config.Parse([]byte(formatHubConfig("keep", "old") + "    retry: {lease: 1h}"))
	if err == nil {
		_, err = configstore.Publish(f.ctx, f.pool, cfg)
	}
	return err
}

// A deadlock would appear as a writer's error or as an interrupted apply.
func TestApply_IsAtomicUnderConcurrentWrites(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	random := rand.New(rand.NewPCG(1, 2))
	applyDuration := 50 * time.Millisecond
	for range 2 * roundCount {
		f.publishQueries("keep")
		f.pauseSource()
		anchors := f.addAnchors("old", 3)
		found := slices.Concat(anchors, f.addDigests("old", 3), []string{anchors[0] + ":v1"})
		f.enqueueTargets("hub", "old", found...)
		p, coldBefore := f.planHold(), f.countCold()

		writers := []func() error{
			func() error {
				_, err := f.Resume(f.ctx, "hub")
				_, claimErr := f.Claim(f.ctx, client.ClaimRequest{Owner: "writer", Limit: 2, Lease: time.Hour})
				return errors.Join(err, claimErr)
			},
			func() error {
				err := f.restoreQuery()
				_, resumeErr := f.Resume(f.ctx, "hub")
				_, dispatchErr := f.dispatchAnchors()
				return errors.Join(err, resumeErr, dispatchErr)
			},
			func() error { _, err := queue.Adopt(f.ctx, f.pool, "hub", "keep", anchors); return err },
			func() error { _, err := f.Enqueue(f.ctx, found, client.EnqueueOptions{Query: "keep"}); return err },
		}
		// Start each writer after a random delay of up to twice applyDuration.
		var writerGroup errgroup.Group
		for _, writer := range writers {
			delay := time.Duration(random.Float64() * 2 * float64(applyDuration))
			writerGroup.Go(func() error { time.Sleep(delay); return writer() })
		}
		startedAt := time.Now()
		outcome, err := f.tryApply(f.ctx, p)
		applyDuration = min(time.Since(startedAt), 100*time.Millisecond)
		require.NoError(t, writerGroup.Wait())

		if refusal, ok := errors.AsType[*client.Refusal](err); ok {
			require.NotEqual(t, client.Interrupted, refusal.Cause, refusal)
		} else {
			require.NoError(t, err)
			require.Equal(t, p.Entries, outcome.Changed)
		}
		require.Equal(t, coldBefore+outcome.Changed, f.countCold())
		f.requireInvariants()
		f.execSQL(`UPDATE weir.leases SET expires_at = now()`)
	}
}
