package enqueue_test

import (
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/core/queue"
	"github.com/weirq/weir/internal/testutil/configtest"
)

func TestEnqueue_CreatesOneRowPerScanner(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "scanners: [syft, trivy]"+twoSources)
	image := formatDigest("a.example/app", 1)

	require.Equal(t, weirtype.Enqueued{New: 3}, f.addTargets(image, "a.example/app", image))
	require.Equal(t, weirtype.Enqueued{New: 2, Existing: 3}, f.addTargets(image, "a.example/app", formatDigest("b.example/app", 1)))

	f.completeClaims(f.claimRows("syft", 10))
	require.Len(t, f.claimRows("trivy", 10), 2, "one scanner's results do not complete another's rows")
}

func TestEnqueue_KnownTargetsCauseNoWrite(t *testing.T) {
	t.Parallel()
	f := newFixture(t, twoSources)
	targets := append(formatDigests("a.example/app", 50), "a.example/app")
	f.addTargets(targets...)
	readState := func() []string {
		return f.queryColumn(`SELECT concat_ws(' ', id, xmin, xmax) FROM weir.target_queue
			UNION ALL SELECT concat_ws(' ', digest, xmin, xmax) FROM weir.pins
			UNION ALL SELECT count(*)::text FROM weir.unresolved_digests
			UNION ALL SELECT concat_ws(' ', sequencename, last_value) FROM pg_sequences WHERE schemaname = 'weir'`)
	}
	before := readState()

	require.Equal(t, weirtype.Enqueued{Existing: 51}, f.enqueueTargets(weirtype.EnqueueOptions{Query: "two"}, targets...))
	require.Equal(t, before, readState())
}

func TestEnqueue_LeavesColdRowsCold(t *testing.T) {
	t.Parallel()
	f := newFixture(t, twoSources)
	targets := []string{"a.example/app:v1", formatDigest("a.example/app", 1)}
	f.enqueueTargets(weirtype.EnqueueOptions{Query: "old"}, targets...)
	f.holdAllRows()
	configtest.Publish(t, f.pool, "scanners: [default, added]"+twoSources)

	require.Equal(t, weirtype.Enqueued{Cold: 3}, f.enqueueTargets(weirtype.EnqueueOptions{Query: "one"}, targets...))
	adopted, err := queue.Adopt(t.Context(), f.pool, "a", "one", targets)
	require.NoError(t, err)
	require.Zero(t, adopted)
	require.NoError(t, queue.Sweep(t.Context(), f.pool))
	require.Equal(t, []string{"cold old", "cold old"}, f.queryColumn("SELECT status || ' ' || query FROM weir.targets"))
	require.Empty(t, f.claimRows("default", 10))
}

func TestEnqueue_RejectsInvalidInputAtomically(t *testing.T) {
	t.Parallel()
	f := newFixture(t, twoSources)
	validTarget := formatDigest("a.example/app", 1)
	for reason, c := range map[string]struct {
		target string
		opts   weirtype.EnqueueOptions
	}{
		"target 2":                    {target: "a.example/app@sha256:short"},
		"no source serves c.example":  {target: "c.example/app"},
		"the source a serves":         {target: "b.example/app", opts: weirtype.EnqueueOptions{Source: "a"}},
		"expected one of: a, b, feed": {target: validTarget, opts: weirtype.EnqueueOptions{Source: "c"}},
		"priority is 101":             {target: validTarget, opts: weirtype.EnqueueOptions{Priority: 101}},
		"control character":           {target: validTarget, opts: weirtype.EnqueueOptions{Query: "a\x00b"}},
	} {
		_, err := f.Enqueue(t.Context(), []string{validTarget, c.target}, c.opts)
		requireInvalid(t, err, reason)
	}
	require.Empty(t, f.listStatuses())
}

func TestEnqueue_SelectsSourceByRegistry(t *testing.T) {
	t.Parallel()
	f := newFixture(t, `
sources:
  search: {driver: dockerhub-search}
  ours: {driver: dockerhub-namespace, queries: [acme]}
  x: {driver: registry, url: "https://r.example", queries: [team/x]}
  y: {driver: registry, url: "https://r.example", queries: [team/y]}
  feed: {driver: external, platform: github}
`)
	f.addTargets("nginx", "acme/api", "r.example/team/y")
	f.enqueueTargets(weirtype.EnqueueOptions{Source: "feed"}, " Any text, $(at all) ")
	require.Equal(t,
		[]string{"feed digest Any text, $(at all)", "ours anchor docker.io/acme/api", "search anchor docker.io/library/nginx", "y anchor r.example/team/y"},
		f.queryColumn("SELECT concat_ws(' ', source, kind, target) FROM weir.targets ORDER BY source"))

	_, err := f.Enqueue(t.Context(), []string{"r.example/other"}, weirtype.EnqueueOptions{})
	requireInvalid(t, err, "name one of x, y")
}

func TestEnqueueTx_FollowsCallerTransaction(t *testing.T) {
	t.Parallel()
	f := newFixture(t, twoSources)
	for _, commit := range []bool{false, true} {
		tx, err := f.pool.Begin(t.Context())
		require.NoError(t, err)
		_, err = f.EnqueueTx(t.Context(), tx, []string{"!"}, weirtype.EnqueueOptions{})
		requireInvalid(t, err, "target 1")
		admitted, err := f.EnqueueTx(t.Context(), tx, formatDigests("a.example/app", 1), weirtype.EnqueueOptions{})
		require.NoError(t, err)
		require.EqualValues(t, 1, admitted.New)

		f.addTargets(formatDigest("a.example/other", len(f.listStatuses())))
		require.Len(t, f.claimRows("", 10), 1, "only the committed row")
		if commit {
			require.NoError(t, tx.Commit(t.Context()))
		} else {
			require.NoError(t, tx.Rollback(t.Context()))
		}
	}
	require.Equal(t, formatDigests("a.example/app", 1), listTargets(f.claimRows("", 10)), "a late commit is found behind the last claim")
}

func TestEnqueue_ConcurrentCallsAdmitEachTargetOnce(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "scanners: [syft, trivy]"+twoSources)
	targets := slices.Concat(formatDigests("a.example/app", 300), formatDigests("b.example/app", 300), []string{"a.example/app:v1"})
	var group errgroup.Group
	var added atomic.Int64
	for seed := range uint64(8) {
		group.Go(func() error {
			shuffled := slices.Clone(targets)
			rand.New(rand.NewPCG(seed, 0)).Shuffle(len(shuffled), func(i, j int) { shuffled[i], shuffled[j] = shuffled[j], shuffled[i] })
			for batch := range slices.Chunk(shuffled, 150) {
				admitted, err := f.Enqueue(t.Context(), batch, weirtype.EnqueueOptions{})
				if err != nil {
					return err
				}
				added.Add(admitted.New)
			}
			return nil
		})
	}
	require.NoError(t, group.Wait())
	require.EqualValues(t, 1201, added.Load())
}

func TestImport_IsAtomic(t *testing.T) {
	t.Parallel()
	f := newFixture(t, twoSources)
	list := append(formatDigests("a.example/app", weirtype.MaxBatch+10), "b.example/app", formatDigest("a.example/app", 3))

	text := strings.Join(list, "\n") + "\n"

	_, err := f.Import(t.Context(), strings.NewReader(text+"Invalid"), weirtype.ImportOptions{})
	requireInvalid(t, err, "line 5013")
	readErr := errors.New("the disk failed")
	_, err = f.Import(t.Context(), io.MultiReader(strings.NewReader(text), iotest.ErrReader(readErr)), weirtype.ImportOptions{})
	require.ErrorIs(t, err, readErr)
	require.Empty(t, f.listStatuses())

	f.addTargets(list[7])
	var progressCount int64
	admitted, err := f.Import(t.Context(), strings.NewReader(text), weirtype.ImportOptions{OnProgress: func(enqueuedCount, _ int64) { progressCount = enqueuedCount }})
	require.NoError(t, err)
	require.Equal(t, weirtype.Enqueued{New: weirtype.MaxBatch + 10, Existing: 1}, admitted)
	require.EqualValues(t, weirtype.MaxBatch, progressCount)

	require.Len(t, f.queryColumn("SELECT id FROM weir.targets WHERE source = 'a' AND status = 'pending'"), weirtype.MaxBatch+10)
}
