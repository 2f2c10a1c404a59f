package worker_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/core/enqueue"
	"github.com/weirq/weir/internal/service"
	"github.com/weirq/weir/internal/testutil"
	"github.com/weirq/weir/internal/testutil/configtest"
	"github.com/weirq/weir/internal/testutil/pgtest"
	"github.com/weirq/weir/internal/worker"
)

var errScan = errors.New("the scan went wrong")

type fixture struct {
	t             *testing.T
	pool          *pgxpool.Pool
	service       *service.Service
	faultyBackend *faultyBackend
}

// newFixture enqueues the targets "0000" and up, which fail at their maxAttempts-th attempt.
func newFixture(t *testing.T, targets, maxAttempts int) *fixture {
	t.Helper()
	pool := pgtest.Pool(t)
	configtest.Publish(t, pool, fmt.Sprintf("sources: {feed: {driver: external, scan: {max_attempts: %d}}}", maxAttempts))
	f := &fixture{t: t, pool: pool, service: service.New(pool, service.Options{Direct: true})}
	f.faultyBackend = &faultyBackend{Backend: f.service}
	t.Cleanup(func() {
		f.service.Close()
		pgtest.CheckQueueInvariants(t, pool)
	})
	names := make([]string, targets)
	for i := range names {
		names[i] = fmt.Sprintf("%04d", i)
	}
	f.enqueue(names...)
	return f
}

func (f *fixture) enqueue(targets ...string) {
	f.t.Helper()
	_, err := enqueue.New(f.pool).Enqueue(f.t.Context(), targets, weirtype.EnqueueOptions{Source: "feed"})
	require.NoError(f.t, err)
}

func (f *fixture) run(ctx context.Context, opts worker.Options, handler worker.Handler) error {
	opts.Logger = slog.New(slog.DiscardHandler)
	return worker.Run(ctx, f.faultyBackend, opts, handler)
}

func (f *fixture) drain(opts worker.Options, handler worker.Handler) {
	f.t.Helper()
	opts.Drain = true
	require.NoError(f.t, f.run(f.t.Context(), opts, handler))
}

// startWorker runs a worker until stop is called.
func (f *fixture) startWorker(opts worker.Options, handler worker.Handler) (stop func()) {
	ctx, cancel := context.WithCancel(f.t.Context())
	returned := make(chan error, 1)
	go func() { returned <- f.run(ctx, opts, handler) }()
	return func() {
		cancel()
		require.NoError(f.t, <-returned)
	}
}

func (f *fixture) queryColumn(sql string) []string {
	f.t.Helper()
	rows, _ := f.pool.Query(f.t.Context(), sql)
	values, err := pgx.CollectRows(rows, pgx.RowTo[string])
	require.NoError(f.t, err)
	return values
}

// countByStatus returns lines such as "3 done after 1", by status and attempts.
func (f *fixture) countByStatus() []string {
	f.t.Helper()
	return f.queryColumn("SELECT format('%s %s after %s', count(*), status, attempts) FROM weir.targets GROUP BY status, attempts ORDER BY status, attempts")
}

func (f *fixture) waitForCounts(expected ...string) {
	f.t.Helper()
	testutil.WaitUntil(f.t, "the row counts", func() bool { return fmt.Sprint(f.countByStatus()) == fmt.Sprint(expected) })
}

func succeed(context.Context, *worker.Job) (any, error) { return nil, nil }

// faultyBackend is the real queue behind a connection with injectable faults.
type faultyBackend struct {
	worker.Backend
	renewalsFail atomic.Bool
	// acksFail fails every acknowledgement; claims still succeed.
	acksFail       atomic.Bool
	rejectionCount atomic.Int64
	// lostResponseCount is how many more acknowledgements commit but return errConnection.
	lostResponseCount atomic.Int64
	// nextDelay delays the next Claim, in nanoseconds.
	nextDelay atomic.Int64
}

var errConnection = errors.New("the connection was cut")

func (b *faultyBackend) Claim(ctx context.Context, req weirtype.ClaimRequest) ([]weirtype.Claim, error) {
	time.Sleep(time.Duration(b.nextDelay.Swap(0)))
	return b.Backend.Claim(ctx, req)
}

func (b *faultyBackend) Renew(ctx context.Context, leases []weirtype.Lease, d time.Duration) (weirtype.Receipt, error) {
	if b.renewalsFail.Load() {
		return weirtype.Receipt{}, errConnection
	}
	return b.Backend.Renew(ctx, leases, d)
}

func (b *faultyBackend) Complete(ctx context.Context, acks []weirtype.Ack) (weirtype.Receipt, error) {
	if b.acksFail.Load() {
		b.rejectionCount.Add(1)
		return weirtype.Receipt{}, errConnection
	}
	return b.Backend.Complete(ctx, acks)
}

func (b *faultyBackend) Exchange(ctx context.Context, acks []weirtype.Ack, req weirtype.ClaimRequest) (weirtype.Receipt, []weirtype.Claim, error) {
	if len(acks) > 0 && b.acksFail.Load() {
		b.rejectionCount.Add(1)
		return weirtype.Receipt{}, nil, errConnection
	}
	if b.lostResponseCount.Add(-1) >= 0 {
		_, err := b.Complete(ctx, acks)
		return weirtype.Receipt{}, nil, errors.Join(err, errConnection)
	}
	return b.Backend.Exchange(ctx, acks, req)
}
