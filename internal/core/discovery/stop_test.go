package discovery_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/internal/provider/dockerhub/fakehub"
	"github.com/weirq/weir/internal/testutil/configtest"
)

// newFixtureAfterDeepPass returns a fixture whose query a has had its deep pass.
func newFixtureAfterDeepPass(t *testing.T, settings ...string) (*fixture, []string) {
	f := newFixture(t, settings...)
	f.runPass()
	return f, fakehub.Names("a", 10)
}

func TestKnownPages_TwoEndOrdinaryPass(t *testing.T) {
	f, _ := newFixtureAfterDeepPass(t)
	f.execSQL("UPDATE weir.target_queue SET status = 'failed' WHERE target LIKE '%0001'")

	require.Equal(t, "a ordinary completed 2 0", describePass(f.runPass()))

	f.requirePagesRequested(1, 2)
}

func TestKnownPages_LimitRotationToTwoRequestsPerQuery(t *testing.T) {
	f := newFixture(t, "queries: [a, b, c]")
	f.SetSearch("b", fakehub.Names("b", 7)...)
	f.SetSearch("c", fakehub.Names("c", 9)...)
	for range 3 {
		f.runPass()
	}

	for _, query := range []string{"a", "b", "c"} {
		require.Equal(t, query, f.runPass().Query)
		require.Equal(t, []int{1, 2}, f.Pages(query))
		require.Len(t, f.Requests(fakehub.Match{}), 2)
	}
}

func TestKnownPages_ResetByNewRepository(t *testing.T) {
	f, names := newFixtureAfterDeepPass(t)
	names[3] = "new/one"
	f.SetSearch("a", names...)

	require.Equal(t, "a ordinary completed 4 1", describePass(f.runPass()))

	f.requirePagesRequested(1, 2, 3, 4)
}

func TestKnownPages_ResetByEmptyOrUnavailablePage(t *testing.T) {
	f, _ := newFixtureAfterDeepPass(t)
	for _, fault := range []fakehub.Fault{{Status: 404}, {Body: `{"count":10,"results":[]}`}} {
		in := f.Inject(fakehub.Match{Page: 2}, fault)
		f.runPass()
		f.requirePagesRequested(1, 2, 3, 4)
		in.Clear()
	}
}

func TestKnownPages_ExcludeAnchorsOfCurrentPass(t *testing.T) {
	f, names := newFixtureAfterDeepPass(t)
	f.SetSearch("a", append(slices.Repeat([]string{"new/one", "new/two"}, 3), names...)...)

	require.Equal(t, "a ordinary completed 5 2", describePass(f.runPass()))
}

func TestKnownPages_FailOpenOnDatabaseError(t *testing.T) {
	f, _ := newFixtureAfterDeepPass(t)
	// Admitting a known page does not need the column.
	f.execSQL("ALTER TABLE weir.target_queue RENAME created_at TO unreadable")

	require.Equal(t, "a ordinary completed 5 0", describePass(f.runPass()))
}

func TestKnownPages_IgnoredAfterIncompletePass(t *testing.T) {
	f, _ := newFixtureAfterDeepPass(t)
	f.SetSearch("a", fakehub.Names("new", 10)...)
	first := f.runUntil(f.dispatchPass(), 1)
	require.True(t, f.getState().Queries[0].Incomplete, "Incomplete is set before the first request")
	first.cancel()
	first.wait()
	dead := f.runUntil(f.dispatchPass(), 4)
	f.expireLeases()

	require.Equal(t, "a ordinary completed 5 4", describePass(f.runPass()))
	dead.resume()

	require.Equal(t, "lease_expired", *f.listPasses()[2].Category)
	require.Equal(t, "a ordinary failed 3 6", describePass(f.listPasses()[2]))
	require.Equal(t, "a ordinary completed 2 0", describePass(f.runPass()), "the outcome cleared Incomplete")
}

func TestKnownPages_StopBefore30PageLimit(t *testing.T) {
	f := newFixture(t)
	f.cfg = configtest.Publish(t, f.pool, "sources:\n"+f.Source("hub", "dockerhub-search", "queries: [a, b]"))
	f.SetSearch("a", fakehub.Names("a", 3250)...)
	f.SetSearch("b", fakehub.Names("b", 450)...)

	require.Equal(t, "a deep completed 30 3000", describePass(f.runPass()))
	require.Equal(t, "b deep completed 5 450", describePass(f.runPass()))
	require.Equal(t, "a ordinary completed 2 0", describePass(f.runPass()))
}
