package discovery_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/internal/provider/dockerhub/fakehub"
)

const namespace = "driver: dockerhub-namespace"

func TestListing_EveryPassReadsAllPages(t *testing.T) {
	f := newFixture(t, namespace)
	f.AddRepositories(fakehub.Names("a", 70)...)

	require.Equal(t, "a deep completed 35 70", describePass(f.runPass()))
	require.Equal(t, "a ordinary completed 35 0", describePass(f.runPass()))
}

func TestListing_NewQuerySkipsPassInterval(t *testing.T) {
	f := newFixture(t, namespace, "queries: [a, b]")
	for range 2 {
		require.NoError(t, f.runJob(f.requireOneJob("query_pass")))
	}
	require.Empty(t, f.runTick())
}

func TestListing_IsGapUntilReadWhole(t *testing.T) {
	f := newFixture(t, namespace)
	f.failPage(3, 403)

	require.Equal(t, "a deep completed_with_retries 2 4", describePass(f.runPass()))
	require.Equal(t, []string{"1- pending 0 forbidden"}, f.describeRetries())
	f.runRetry("range_retry")
	require.Nil(t, f.getState().Queries[0].ListedAt)
	require.Equal(t, "forbidden", f.getState().Queries[0].Failure.Category)

	f.clearFaults()
	f.runRetry("range_retry")
	f.requirePagesRequested(3, 4, 5)
	require.Empty(t, f.describeRetries())
	require.NotNil(t, f.getState().Queries[0].ListedAt)
	require.Nil(t, f.getState().Queries[0].Failure)
}

func TestListing_WholePassDeletesRetry(t *testing.T) {
	f := newFixture(t, namespace)
	f.failPage(3, 403)
	f.runPass()
	f.clearFaults()

	f.runPass()

	require.Empty(t, f.describeRetries())
	require.Nil(t, f.getState().Queries[0].Failure)
}
