package discovery_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestDeepPass_DueAfter72Hours(t *testing.T) {
	f, _ := newFixtureAfterDeepPass(t)
	query := f.getState().Queries[0]
	require.Equal(t, 72*time.Hour, query.NextDeepAt.Sub(*query.LastDeepAt))

	f.execSQL("UPDATE weir.query_states SET deep_at = now() - interval '71 hours'")
	require.Equal(t, "a ordinary completed 2 0", describePass(f.runPass()))

	f.execSQL("UPDATE weir.query_states SET deep_at = deep_at - interval '1 hour'")
	require.Equal(t, "a deep completed 5 0", describePass(f.runPass()))
	require.Equal(t, "a ordinary completed 2 0", describePass(f.runPass()))
}

func TestDeepPass_DueForNewQueryOrPolicyOnly(t *testing.T) {
	f, _ := newFixtureAfterDeepPass(t)
	before := f.getState().Queries[0].LastDeepAt

	f.publishSettings("queries: [a, b]", "pass_interval: 1m")
	require.Equal(t, "a ordinary completed 2 0", describePass(f.runPass()))
	require.Equal(t, "b deep completed 1 0", describePass(f.runPass()))
	require.Equal(t, before, f.getState().Queries[0].LastDeepAt)

	f.publishSettings("queries: [a, b]", "max_pages: 4")
	require.Nil(t, f.getState().Queries[0].LastDeepAt)
	cancelled := f.runUntil(f.dispatchPass(), 1)
	cancelled.cancel()
	cancelled.wait()
	require.Equal(t, "a deep completed 4 0", describePass(f.runPass()))
}

func TestDeepPass_CountsWithRecordedGaps(t *testing.T) {
	f := newFixture(t)
	f.failPage(3, 404)

	pass := f.runPass()

	require.Equal(t, "a deep completed_with_retries 4 8", describePass(pass))
	require.Equal(t, &pass.StartedAt, f.getState().Queries[0].LastDeepAt)
	require.Equal(t, "deep", f.listRetries()[0].PassKind)
	require.Equal(t, "ordinary", f.runPass().Kind)
	require.Len(t, f.listRetries(), 1)
}

func TestDeepPass_StaysDueAfterFailure(t *testing.T) {
	f := newFixture(t)
	f.failPage(1, 403)
	restore := f.rejectWrites("INSERT", "retries", "true")

	require.Error(t, f.runJob(f.dispatchPass()))
	require.Nil(t, f.getState().Queries[0].LastDeepAt)

	restore()
	require.Equal(t, "a deep completed_with_retries 0 0", describePass(f.runPass()))
	require.NotNil(t, f.getState().Queries[0].LastDeepAt)
}
