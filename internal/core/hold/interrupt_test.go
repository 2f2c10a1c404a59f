package hold_test

import (
	"context"
	"io"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client"
	"github.com/weirq/weir/internal/core/hold"
)

func requireInterrupted(t *testing.T, err error) {
	t.Helper()
	var refusal *client.Refusal
	require.ErrorAs(t, err, &refusal)
	require.Equal(t, client.Interrupted, refusal.Cause)
}

// replayRequest runs the job of the first request again, as River UI can.
func (f *fixture) replayRequest() {
	f.t.Helper()
	before := f.getChecksum()
	require.NoError(f.t, hold.RunRequest(f.ctx, f.pool, 1, nil))
	require.Equal(f.t, before, f.getChecksum())
}

func TestApply_InterruptionIsFinal(t *testing.T) {
	t.Parallel()
	for name, interrupt := range map[string]func(*fixture, context.CancelFunc){
		"the caller cancels": func(_ *fixture, cancel context.CancelFunc) { cancel() },
		"the connection dies": func(f *fixture, _ context.CancelFunc) {
			f.execSQL(`SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'`)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t)
			f.addDigests("old", 3)
			f.pauseSource()
			p := f.planHold()
			ctx, cancel := context.WithCancel(f.ctx)
			defer cancel()
			blockingTx, ended := f.startBlockedApply(ctx, p)

			interrupt(f, cancel)
			requireInterrupted(t, <-ended)
			require.NoError(t, blockingTx.Rollback(f.ctx))
			f.replayRequest()
			require.Zero(t, f.countCold())
			f.applyPlan(p)
		})
	}
}

func TestApply_CannotCommitEndedRequest(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.addDigests("old", 3)
	f.pauseSource()
	blockingTx, ended := f.startBlockedApply(f.ctx, f.planHold())
	_, err := blockingTx.Exec(f.ctx, `UPDATE weir.policy_requests SET state = 'interrupted', expires_at = NULL`)
	require.NoError(t, err)
	require.NoError(t, blockingTx.Commit(f.ctx))
	requireInterrupted(t, <-ended)
	require.Zero(t, f.countCold())
}

// noopDispatcher leaves a request queued, for the test to run.
type noopDispatcher struct{}

func (noopDispatcher) DispatchTx(context.Context, pgx.Tx, int64) error { return nil }

func (f *fixture) applyThroughJob(p plan) <-chan error {
	return runAsync(func() error {
		_, err := hold.Apply(f.ctx, f.pool, noopDispatcher{}, strings.NewReader(p.text), client.ApplyOptions{Hash: p.Hash, Reason: "retired"})
		return err
	})
}

func TestApply_IsInterruptedWhenItsJobIsCancelled(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.addDigests("old", 3)
	f.pauseSource()
	p := f.planHold()
	f.beginTx(`SELECT FROM weir.ready FOR UPDATE`)
	ended := f.applyThroughJob(p)
	f.waitUntil(`SELECT EXISTS (SELECT FROM weir.policy_requests WHERE state = 'queued')`)
	jobCtx, cancelJob := context.WithCancel(f.ctx)
	jobEnded := runAsync(func() error { return hold.RunRequest(jobCtx, f.pool, 1, nil) })
	f.waitUntilBlocked(1)

	cancelJob()
	require.Error(t, <-jobEnded)
	requireInterrupted(t, <-ended)
	require.Zero(t, f.countCold())
}

func TestApply_IsInterruptedWhenLeaseExpires(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.addDigests("old", 1)
	f.pauseSource()
	p := f.planHold()
	ended := f.applyThroughJob(p)
	f.waitUntil(`SELECT EXISTS (SELECT FROM weir.policy_requests WHERE state = 'queued')`)

	f.execSQL(`UPDATE weir.policy_requests SET state = 'running', expires_at = now()`)
	requireInterrupted(t, <-ended)
	f.applyPlan(p)
}

func TestRunRequest_IgnoresRefusedRequest(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.addDigests("old", 1)
	require.Equal(t, client.SourceNotStopped, f.requireRefused(f.planHold()).Cause)
	f.pauseSource()
	f.replayRequest()
	require.Equal(t, "refused", queryValue[string](f, `SELECT state FROM weir.policy_requests`))
}

func TestSweep_InterruptsExpiredUpload(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.addDigests("old", 5001)
	f.pauseSource()
	p := f.planHold()
	head, tail, _ := strings.Cut(p.text, "\nhash")
	r, upload := io.Pipe()
	ended := runAsync(func() error {
		_, err := f.Apply(f.ctx, r, client.ApplyOptions{Hash: p.Hash, Reason: "slow"})
		return err
	})
	_, err := io.WriteString(upload, head)
	require.NoError(t, err)
	f.waitUntil(`SELECT EXISTS (SELECT FROM weir.policy_batches)`)

	f.execSQL(`UPDATE weir.policy_requests SET expires_at = now()`)
	require.NoError(t, hold.Sweep(f.ctx, f.pool))
	require.Zero(t, queryValue[int64](f, `SELECT count(*) FROM weir.policy_batches`))
	_, err = io.WriteString(upload, "\nhash"+tail)
	require.NoError(t, err)
	require.NoError(t, upload.Close())
	requireInterrupted(t, <-ended)
}

func TestApply_ReportsProgress(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.addDigests("old", 5001)
	f.pauseSource()
	p := f.planHold()
	blockingTx := f.beginTx(`SELECT FROM weir.ready WHERE target_id = 5001 FOR UPDATE`)
	var last [2]int64
	_, err := f.Apply(f.ctx, strings.NewReader(p.text), client.ApplyOptions{Hash: p.Hash, Reason: "x", Progress: func(done, total int64) {
		if last = [2]int64{done, total}; done == 5000 {
			blockingTx.Rollback(f.ctx)
		}
	}})
	require.NoError(t, err)
	require.Equal(t, [2]int64{5001, 5001}, last)
}
