package discovery_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"iter"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/config"
	"github.com/weirq/weir/internal/core/discovery"
	"github.com/weirq/weir/internal/core/queue"
	"github.com/weirq/weir/internal/provider"
	"github.com/weirq/weir/internal/provider/dockerhub/fakehub"
	"github.com/weirq/weir/internal/provider/drivers"
	"github.com/weirq/weir/internal/testutil"
	"github.com/weirq/weir/internal/testutil/configtest"
	"github.com/weirq/weir/internal/testutil/hubtest"
	"github.com/weirq/weir/internal/testutil/pgtest"
)

// fixture replaces River, for one source named hub. Its pages hold two
// names, and nothing becomes due unless the test changes stored timestamps.
type fixture struct {
	*hubtest.Hub
	t       *testing.T
	pool    *pgxpool.Pool
	cfg     *config.Config
	crawler *discovery.Crawler
	// completions counts the calls of the CompleteJob callback.
	completions atomic.Int64

	mu         sync.Mutex
	dispatched []job
}

// newFixture gives the query a five pages, and publishes the settings.
func newFixture(t *testing.T, settings ...string) *fixture {
	t.Parallel()
	f := &fixture{t: t, Hub: hubtest.Start(t), pool: pgtest.Pool(t)}
	f.SetSearch("a", fakehub.Names("a", 10)...)
	f.publishSettings(settings...)
	f.restartCrawler()
	return f
}

func (f *fixture) publishSettings(settings ...string) {
	f.t.Helper()
	for _, line := range []string{
		"queries: [a]", "page_size: 2", "pass_interval: 1h", "retry: {backoff_min: 1h, backoff_max: 8h, lease: 1h}",
	} {
		key, _, _ := strings.Cut(line, " ")
		if !slices.ContainsFunc(settings, func(s string) bool { return strings.HasPrefix(s, key) }) {
			settings = append(slices.Clip(settings), line)
		}
	}
	f.cfg = configtest.Publish(f.t, f.pool, "sources:\n"+f.Source("hub", config.DriverHubSearch, settings...))
}

func (f *fixture) restartCrawler() {
	f.crawler = discovery.NewCrawler(f.pool, drivers.New(f.pool, drivers.Options{}), f, rand.Text(), slog.New(slog.DiscardHandler))
}

// job is a dispatched task of any of the three kinds.
type job struct {
	kind string
	discovery.RetryTask
}

// DispatchTx implements discovery.Dispatcher.
func (f *fixture) DispatchTx(_ context.Context, _ pgx.Tx, tasks discovery.Tasks) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, task := range tasks.Passes {
		f.dispatched = append(f.dispatched, job{"query_pass", discovery.RetryTask{Source: task.Source, Query: task.Query, Token: task.Token}})
	}
	for _, task := range tasks.PageRetries {
		f.dispatched = append(f.dispatched, job{"page_retry", task})
	}
	for _, task := range tasks.RangeRetries {
		f.dispatched = append(f.dispatched, job{"range_retry", task})
	}
	return nil
}

// runTick runs a tick and returns the jobs dispatched since the last call.
func (f *fixture) runTick() (jobs []job) {
	f.t.Helper()
	require.NoError(f.t, f.crawler.Tick(f.t.Context()))
	f.mu.Lock()
	defer f.mu.Unlock()
	jobs, f.dispatched = f.dispatched, nil
	return jobs
}

func (f *fixture) requireOneJob(kind string) job {
	f.t.Helper()
	jobs := f.runTick()
	require.Len(f.t, jobs, 1)
	require.Equal(f.t, kind, jobs[0].kind)
	return jobs[0]
}

// runJobOn runs a job. It returns nil for the errors that only report how the job ended.
func (f *fixture) runJobOn(ctx context.Context, c *discovery.Crawler, j job) error {
	err := f.callCrawler(ctx, c, j)
	if _, failed := errors.AsType[*provider.Failure](err); failed || errors.Is(err, weirtype.ErrLeaseLost) || errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}

func (f *fixture) callCrawler(ctx context.Context, c *discovery.Crawler, j job) error {
	complete := func(context.Context, pgx.Tx) error {
		f.completions.Add(1)
		return nil
	}
	if j.kind != "query_pass" {
		return c.RunRetry(ctx, j.RetryTask, complete)
	}
	_, err := c.RunPass(ctx, discovery.PassTask{Source: j.Source, Query: j.Query, Token: j.Token}, complete)
	return err
}

func (f *fixture) runJob(j job) error { return f.runJobOn(f.t.Context(), f.crawler, j) }

// blockedJob is a job that waits for a page.
type blockedJob struct {
	f      *fixture
	block  *fakehub.Injection
	cancel context.CancelFunc
	done   chan struct{}
	err    error
}

// runUntil starts a job, and returns once it has requested the page or has ended.
func (f *fixture) runUntil(j job, page int) *blockedJob {
	f.t.Helper()
	ctx, cancel := context.WithCancel(f.t.Context())
	r := &blockedJob{f: f, cancel: cancel, done: make(chan struct{})}
	r.block = f.Inject(fakehub.Match{Query: j.Query, Page: page}, fakehub.Fault{Block: true, Times: 1})
	go func(c *discovery.Crawler) {
		defer close(r.done)
		r.err = f.runJobOn(ctx, c, j)
	}(f.crawler)
	select {
	case <-r.block.Reached():
	case <-r.done:
		r.block.Clear()
	}
	return r
}

func (r *blockedJob) wait() {
	r.f.t.Helper()
	select {
	case <-r.done:
		require.NoError(r.f.t, r.err)
	case <-time.After(testutil.Timeout):
		r.f.t.Fatal("the job did not end")
	}
	r.block.Clear()
}

func (r *blockedJob) resume() {
	r.f.t.Helper()
	r.block.Clear()
	r.wait()
}

// dispatchPass ends the pass interval and any backoff, and returns the pass that is then dispatched.
func (f *fixture) dispatchPass() job {
	f.t.Helper()
	f.skipPassInterval()
	f.ResetLog()
	return f.requireOneJob("query_pass")
}

func (f *fixture) skipPassInterval() {
	f.execSQL("UPDATE weir.rotations SET rested_since = now() - interval '1 hour'; UPDATE weir.query_states SET backoff_until = NULL")
}

// runPass runs the next pass and returns its record.
func (f *fixture) runPass() weirtype.Pass {
	f.t.Helper()
	require.NoError(f.t, f.runJob(f.dispatchPass()))
	return f.getLastPass()
}

// dispatchRetry makes all retry work due, and returns the one job that is then dispatched.
func (f *fixture) dispatchRetry(kind string) job {
	f.t.Helper()
	f.execSQL("UPDATE weir.retries SET due_at = now()")
	f.ResetLog()
	return f.requireOneJob(kind)
}

func (f *fixture) runRetry(kind string) {
	f.t.Helper()
	require.NoError(f.t, f.runJob(f.dispatchRetry(kind)))
}

func (f *fixture) expireLeases() {
	f.execSQL(`UPDATE weir.rotations SET expires_at = now() WHERE token IS NOT NULL;
		UPDATE weir.retries SET expires_at = now() WHERE token IS NOT NULL`)
}

// failPage makes one page of the query a return status.
func (f *fixture) failPage(page, status int) {
	f.Inject(fakehub.Match{Query: "a", Page: page}, fakehub.Fault{Status: status})
}

// startCooldown starts a cooldown of an hour, as another node's request might.
func (f *fixture) startCooldown() {
	f.execSQL("UPDATE weir.budgets SET cooldown_until = now() + interval '1 hour'")
}

func (f *fixture) clearFaults() {
	f.ClearFaults()
	f.execSQL("UPDATE weir.budgets SET cooldown_until = 'epoch'")
}

// rejectWrites makes the database fail the writes that a trigger's event describes, until restore is called.
func (f *fixture) rejectWrites(event, table, when string) (restore func()) {
	f.execSQL(fmt.Sprintf(`
		CREATE OR REPLACE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'refused'; END $$;
		CREATE TRIGGER refuse BEFORE %s ON weir.%s FOR EACH ROW WHEN (%s) EXECUTE FUNCTION refuse()`, event, table, when))
	return func() { f.execSQL("DROP TRIGGER refuse ON weir." + table) }
}

func (f *fixture) execSQL(sql string) {
	f.t.Helper()
	_, err := f.pool.Exec(f.t.Context(), sql)
	require.NoError(f.t, err)
}

func queryColumn[T any](f *fixture, sql string) []T {
	f.t.Helper()
	rows, _ := f.pool.Query(f.t.Context(), sql)
	values, err := pgx.CollectRows(rows, pgx.RowTo[T])
	require.NoError(f.t, err)
	return values
}

// listAnchors returns the admitted repositories, sorted.
func (f *fixture) listAnchors() []string {
	return queryColumn[string](f, "SELECT substr(target, length('docker.io/') + 1) FROM weir.target_queue WHERE kind = 'anchor' ORDER BY 1")
}

func (f *fixture) admitAnchors(names ...string) {
	f.t.Helper()
	a := queue.Admission{Source: "hub", Kind: queue.KindAnchor}
	for _, name := range names {
		a.Targets = append(a.Targets, "docker.io/"+name)
	}
	_, err := queue.Admit(f.t.Context(), f.pool, a)
	require.NoError(f.t, err)
}

func collectRows[T any](f *fixture, rows iter.Seq2[T, error]) (all []T) {
	f.t.Helper()
	for row, err := range rows {
		require.NoError(f.t, err)
		all = append(all, row)
	}
	return all
}

func (f *fixture) listPasses() []weirtype.Pass {
	return collectRows(f, discovery.ListPasses(f.t.Context(), f.pool, weirtype.PassFilter{}))
}

func (f *fixture) getLastPass() weirtype.Pass {
	passes := f.listPasses()
	return passes[len(passes)-1]
}

func (f *fixture) listRetries() []weirtype.PageRetry {
	return collectRows(f, discovery.ListRetries(f.t.Context(), f.pool, weirtype.RetryFilter{}))
}

// describeRetries describes the retry work as "pages status attempts category".
func (f *fixture) describeRetries() (rows []string) {
	for _, r := range f.listRetries() {
		pages, category := fmt.Sprintf("%d-", r.FirstPage), "-"
		if r.LastPage != nil {
			pages += fmt.Sprint(*r.LastPage)
		}
		if r.Category != nil {
			category = *r.Category
		}
		rows = append(rows, fmt.Sprintf("%s %s %d %s", pages, r.Status, r.Attempts, category))
	}
	return rows
}

func (f *fixture) getState() *discovery.SourceState {
	f.t.Helper()
	states, err := discovery.States(f.t.Context(), f.pool, f.cfg)
	require.NoError(f.t, err)
	return states["hub"]
}

func (f *fixture) isBusy() bool {
	f.t.Helper()
	var busy bool
	require.NoError(f.t, f.pool.QueryRow(f.t.Context(), "SELECT weir.discovery_is_busy('hub')").Scan(&busy))
	return busy
}

func (f *fixture) requestPass(query string, deep bool) {
	f.t.Helper()
	require.NoError(f.t, discovery.RequestPass(f.t.Context(), f.pool, "hub", query, deep))
}

// requirePagesRequested checks which pages of the query a were requested, ignoring consecutive repeats.
func (f *fixture) requirePagesRequested(pages ...int) {
	f.t.Helper()
	require.Equal(f.t, pages, slices.Compact(f.Pages("a")))
}

// describePass describes a pass as "query kind outcome pages new".
func describePass(p weirtype.Pass) string {
	return fmt.Sprintf("%s %s %s %d %d", p.Query, p.Kind, p.Outcome, p.Pages, p.New)
}

// runAllRetries runs one attempt at each row of the backlog.
func (f *fixture) runAllRetries() {
	f.t.Helper()
	f.execSQL("UPDATE weir.retries SET due_at = now()")
	for jobs := f.runTick(); len(jobs) > 0; jobs = f.runTick() {
		for _, j := range jobs {
			require.NoError(f.t, f.runJob(j))
		}
	}
}
