package jobs_test

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"log/slog"
	"net"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/internal/base/config"
	"github.com/weirq/weir/internal/provider/dockerhub/fakehub"
	"github.com/weirq/weir/internal/provider/drivers"
	"github.com/weirq/weir/internal/testutil"
	"github.com/weirq/weir/internal/testutil/configtest"
	"github.com/weirq/weir/internal/testutil/hubtest"
	"github.com/weirq/weir/internal/testutil/pgtest"
	"github.com/weirq/weir/jobs"
)

// fixture is a database and a Hub, on which tests start nodes.
type fixture struct {
	*hubtest.Hub
	t     *testing.T
	pool  *pgxpool.Pool
	river *jobs.Client
	log   logBuffer
	// leaderTicksOnly stops the fixture from inserting ticks.
	leaderTicksOnly bool
}

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	f := &fixture{t: t, Hub: hubtest.Start(t), pool: openPool(t)}
	var err error
	f.river, err = jobs.NewClient(f.pool)
	require.NoError(t, err)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(f.log.String())
		}
	})
	return f
}

// openPool raises the connect timeout, whose default expires on a stalled machine.
func openPool(t *testing.T) *pgxpool.Pool {
	base := pgtest.Pool(t)
	poolConfig := base.Config()
	poolConfig.ConnConfig.ConnectTimeout = testutil.Timeout
	poolConfig.ConnConfig.DialFunc = new(net.Dialer).DialContext
	pool, err := pgxpool.NewWithConfig(context.WithoutCancel(t.Context()), poolConfig)
	require.NoError(t, err)
	t.Cleanup(pool.Close)
	return pool
}

// publish publishes one search source, hub, with pages of two.
func (f *fixture) publish(settings ...string) {
	f.t.Helper()
	configtest.Publish(f.t, f.pool, "sources:\n"+f.Source("hub", config.DriverHubSearch, append(settings, "page_size: 2")...))
}

// startNode runs a node until stop is called or the test ends.
func (f *fixture) startNode(o jobs.Options) (stop func()) {
	f.t.Helper()
	o.NodeID = cmp.Or(o.NodeID, rand.Text())
	o.Log = slog.New(slog.NewTextHandler(&f.log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	if o.Drivers == nil {
		o.Drivers = drivers.New(f.pool, drivers.Options{})
	}
	runner, err := jobs.NewRunner(f.pool, o)
	require.NoError(f.t, err)
	ctx, cancel := context.WithCancel(context.WithoutCancel(f.t.Context()))
	stopped := make(chan error, 1)
	go func() { stopped <- runner.Run(ctx) }()
	stop = sync.OnceFunc(func() {
		cancel()
		require.NoError(f.t, <-stopped)
	})
	f.t.Cleanup(stop)
	return stop
}

func (f *fixture) exec(sql string, args ...any) {
	f.t.Helper()
	_, err := f.pool.Exec(f.t.Context(), sql, args...)
	require.NoError(f.t, err)
}

// countRows returns the number of rows of a table, which may carry a WHERE clause.
func (f *fixture) countRows(from string) int {
	f.t.Helper()
	return queryValue[int](f, "SELECT count(*) FROM weir."+from)
}

func queryValue[T any](f *fixture, sql string) (v T) {
	f.t.Helper()
	require.NoError(f.t, f.pool.QueryRow(f.t.Context(), sql).Scan(&v))
	return v
}

// waitForRows waits until there are at least n such rows.
func (f *fixture) waitForRows(n int, from string) {
	f.t.Helper()
	f.waitUntil(from, func() bool { return f.countRows(from) >= n })
}

// waitUntil inserts a tick before each check unless one is unfinished, so that a test
// depends neither on the tick interval nor on which node leads, and when.
func (f *fixture) waitUntil(description string, condition func() bool) {
	f.t.Helper()
	testutil.WaitUntil(f.t, description, func() bool {
		if !f.leaderTicksOnly && f.countRows("river_job WHERE kind = 'tick' AND finalized_at IS NULL") == 0 {
			_, err := f.river.Insert(f.t.Context(), jobs.TickArgs{}, nil)
			require.NoError(f.t, err)
		}
		return condition()
	})
}

// disableTicks cancels every later tick and maintenance job, including those that a
// newly elected leader inserts, and waits for the running ones.
func (f *fixture) disableTicks() {
	f.t.Helper()
	f.leaderTicksOnly = true
	f.exec(`CREATE FUNCTION cancel_job() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
			NEW.state := 'cancelled';
			NEW.finalized_at := now();
			RETURN NEW;
		END $$;
		CREATE TRIGGER cancel_job BEFORE INSERT ON weir.river_job FOR EACH ROW WHEN (NEW.queue IN ('tick', 'maintenance')) EXECUTE FUNCTION cancel_job();
		DELETE FROM weir.river_job WHERE queue IN ('tick', 'maintenance') AND state = 'available'`)
	f.waitUntil("the ticks to end", func() bool {
		return f.countRows("river_job WHERE queue IN ('tick', 'maintenance') AND finalized_at IS NULL") == 0
	})
}

func (f *fixture) waitForRequest(in *fakehub.Injection) {
	f.t.Helper()
	f.waitUntil("a request to match the fault", func() bool { return in.Hits() > 0 })
}

type logBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *logBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}
