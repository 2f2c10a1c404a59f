package resolver_test

import (
	"bytes"
	"context"
	"log/slog"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/internal/core/queue"
	"github.com/weirq/weir/internal/core/resolver"
	"github.com/weirq/weir/internal/provider"
	"github.com/weirq/weir/internal/provider/dockerhub/fakehub"
	"github.com/weirq/weir/internal/provider/drivers"
	"github.com/weirq/weir/internal/testutil"
	"github.com/weirq/weir/internal/testutil/configtest"
	"github.com/weirq/weir/internal/testutil/hubtest"
	"github.com/weirq/weir/internal/testutil/pgtest"
)

const (
	source = "s"
	query  = "team"
	app    = "team/app"
	hubApp = "docker.io/" + app
	amd64  = "linux/amd64"
	arm64  = "linux/arm64/v8"
)

// fixture is a node with one source, whose tasks the test runs itself.
type fixture struct {
	*testing.T
	*resolver.Resolver
	pool *pgxpool.Pool
	hub  *hubtest.Hub
	logs bytes.Buffer
}

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	f := &fixture{T: t, pool: pgtest.Pool(t), hub: hubtest.Start(t)}
	f.execSQL(`CREATE TABLE test_tasks (task jsonb)`)
	f.Resolver = f.newResolver()
	return f
}

func (f *fixture) newResolver() *resolver.Resolver {
	log := slog.New(slog.NewTextHandler(&f.logs, &slog.HandlerOptions{Level: slog.LevelDebug}))
	return resolver.New(f.pool, drivers.New(f.pool, drivers.Options{}), tableDispatcher{}, "test", log)
}

// tableDispatcher inserts tasks into the table test_tasks, in the dispatching transaction.
type tableDispatcher struct{}

func (tableDispatcher) DispatchTx(ctx context.Context, tx pgx.Tx, tasks []resolver.Task) error {
	_, err := tx.Exec(ctx, `INSERT INTO test_tasks SELECT jsonb_array_elements($1)`, tasks)
	return err
}

func (f *fixture) publishSource(sourceYAML string) {
	f.Helper()
	configtest.Publish(f, f.pool, "sources:\n"+sourceYAML)
}

func (f *fixture) publishSearchSource(settings ...string) {
	f.Helper()
	f.publishSource(f.hub.Source(source, "dockerhub-search", settings...))
}

func (f *fixture) publishNamespaceSource(settings ...string) {
	f.Helper()
	f.publishSource(f.hub.Source(source, "dockerhub-namespace", settings...))
}

// admitAnchors adds anchors. An empty query means a manual enqueue.
func (f *fixture) admitAnchors(query string, targets ...string) {
	f.Helper()
	_, err := queue.Admit(f.Context(), f.pool, queue.Admission{Source: source, Kind: queue.KindAnchor, Query: query, Targets: targets})
	require.NoError(f, err)
}

// seedRepositories creates n repositories on the Hub and admits their anchors.
func (f *fixture) seedRepositories(query, namespace string, n int) {
	f.Helper()
	names := fakehub.Names(namespace, n)
	f.hub.AddRepositories(names...)
	for i := range names {
		names[i] = "docker.io/" + names[i]
	}
	f.admitAnchors(query, names...)
}

// takeTasks removes and returns the dispatched tasks, as a River client would.
func (f *fixture) takeTasks() []resolver.Task {
	f.Helper()
	rows, _ := f.pool.Query(f.Context(), `DELETE FROM test_tasks RETURNING task`)
	tasks, err := pgx.CollectRows(rows, pgx.RowTo[resolver.Task])
	require.NoError(f, err)
	return tasks
}

func (f *fixture) dispatchTasks() []resolver.Task {
	f.Helper()
	require.NoError(f, f.Poll(f.Context()))
	return f.takeTasks()
}

func (f *fixture) dispatchOne() resolver.Task {
	f.Helper()
	tasks := f.dispatchTasks()
	require.Len(f, tasks, 1)
	return tasks[0]
}

// resolveTask runs a task, and accepts a provider failure, which the database records.
func (f *fixture) resolveTask(task resolver.Task) {
	f.Helper()
	if err := f.Resolve(f.Context(), task); err != nil {
		require.IsType(f, &provider.Failure{}, err)
	}
}

// startResolve runs a task in the background, and returns a function that waits for its result.
func (f *fixture) startResolve(ctx context.Context, task resolver.Task) (wait func() error) {
	done := make(chan error, 1)
	go func() { done <- f.Resolve(ctx, task) }()
	return func() error { return <-done }
}

// resolveAll resolves every due anchor, and returns how many tasks that took.
func (f *fixture) resolveAll() (n int) {
	f.Helper()
	for tasks := f.dispatchTasks(); len(tasks) > 0; tasks = f.dispatchTasks() {
		for _, task := range tasks {
			f.resolveTask(task)
			n++
		}
		require.Less(f, n, 1000, "dispatch does not terminate")
	}
	return n
}

// advanceClock makes every backoff and refresh interval elapse.
func (f *fixture) advanceClock() {
	f.Helper()
	f.execSQL(`UPDATE weir.ready SET due_at = due_at - interval '30 days';
		UPDATE weir.target_queue SET due_at = due_at - interval '30 days' WHERE kind = 'anchor' OR id IN (SELECT target_id FROM weir.ready);
		UPDATE weir.revisits SET settled_at = settled_at - interval '30 days'`)
	require.NoError(f, queue.Sweep(f.Context(), f.pool))
}

// resolveAgain advances the clock and resolves the due anchors, of which there must be some.
func (f *fixture) resolveAgain() {
	f.Helper()
	f.advanceClock()
	require.Positive(f, f.resolveAll())
}

// blockPage blocks a page of every tag listing until the injection is cleared.
func (f *fixture) blockPage(page int) *fakehub.Injection {
	return f.hub.Inject(fakehub.Match{Endpoint: fakehub.Tags, Page: page}, fakehub.Fault{Block: true})
}

func (f *fixture) execSQL(sql string, args ...any) {
	f.Helper()
	_, err := f.pool.Exec(f.Context(), sql, args...)
	require.NoError(f, err)
}

// queryColumn returns the text of a query's only column.
func (f *fixture) queryColumn(sql string, args ...any) []string {
	f.Helper()
	rows, _ := f.pool.Query(f.Context(), "SELECT v::text FROM ("+sql+") q (v)", args...)
	values, err := pgx.CollectRows(rows, pgx.RowTo[string])
	require.NoError(f, err)
	return values
}

// listAnchors returns each anchor's status, attempts and the category of its last listing.
func (f *fixture) listAnchors() []string {
	f.Helper()
	return f.queryColumn(`SELECT concat_ws(' ', t.status, t.attempts, l.category) FROM weir.targets t
		LEFT JOIN weir.listings l ON l.anchor_id = t.id WHERE t.kind = 'anchor' ORDER BY t.target`)
}

func (f *fixture) listDigests() []string {
	f.Helper()
	return f.queryColumn(`SELECT DISTINCT target FROM weir.target_queue WHERE kind = 'digest'`)
}

// listTags returns the current tags, each with its reason if it is skipped.
func (f *fixture) listTags() []string {
	f.Helper()
	return f.queryColumn(`SELECT DISTINCT concat_ws(' ', tag, skip) COLLATE "C" FROM weir.tags WHERE until IS NULL ORDER BY 1`)
}

func (f *fixture) isSuperseded(target string) bool {
	f.Helper()
	return f.queryColumn(`SELECT weir.is_superseded($1, $2)`, source, target)[0] == "true"
}

func getTarget(tag fakehub.Tag) string { return hubApp + "@" + tag.Images[0].Digest }

// newTwoPagesOfTags fills the first page of a Hub listing and starts the second.
func newTwoPagesOfTags() []fakehub.Tag {
	var tags []fakehub.Tag
	for _, name := range fakehub.Names("v", 101) {
		tags = append(tags, fakehub.NewTag(name[len("v/"):], name))
	}
	return tags
}

// waitForTask returns the only task that Run dispatches next.
func (f *fixture) waitForTask() resolver.Task {
	f.Helper()
	var tasks []resolver.Task
	testutil.WaitUntil(f, "a task is dispatched", func() bool {
		tasks = f.takeTasks()
		return len(tasks) > 0
	})
	require.Len(f, tasks, 1)
	return tasks[0]
}
