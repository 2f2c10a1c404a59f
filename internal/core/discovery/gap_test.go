package discovery_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/provider/dockerhub/fakehub"
)

func TestPass_UnavailableFirstPageRecordsWholeQuery(t *testing.T) {
	f := newFixture(t)
	f.admitAnchors(fakehub.Names("a", 8)...)
	f.failPage(1, 500)

	f.runPass()
	f.requirePagesRequested(1)
	require.Equal(t, []string{"1- pending 0 server_error"}, f.describeRetries())

	f.clearFaults()
	f.runRetry("range_retry")
	f.requirePagesRequested(1, 2, 3, 4, 5)
	require.Equal(t, fakehub.Names("a", 10), f.listAnchors(), "known pages do not stop a retry")
	require.Empty(t, f.describeRetries())
}

func TestPass_RecordsUnavailablePageAndContinues(t *testing.T) {
	f := newFixture(t)
	f.failPage(2, 500)

	r := f.runUntil(f.dispatchPass(), 3)
	require.Equal(t, []string{"2-2 pending 0 server_error"}, f.describeRetries())
	r.resume()

	require.Len(t, f.listAnchors(), 8)
}

func TestPass_RateLimitRecordsOneRange(t *testing.T) {
	f := newFixture(t, "queries: [a, b]")
	f.SetSearch("a", fakehub.Names("a", 60)...)
	f.Inject(fakehub.Match{Page: 3}, fakehub.Fault{Status: 429, Header: map[string]string{"Retry-After": "600"}})

	f.runPass()

	f.requirePagesRequested(1, 2, 3)
	require.Equal(t, []string{"3-3 pending 0 rate_limited", "4-30 pending 0 rate_limited"}, f.describeRetries())
}

func TestPass_CooldownRecordsOneRange(t *testing.T) {
	f := newFixture(t)
	f.recordRangeGap()

	f.requirePagesRequested(1)
	require.Equal(t, []string{"2-5 pending 0 cooldown"}, f.describeRetries())
}

// recordRangeGap runs a pass that gets only page one.
func (f *fixture) recordRangeGap() {
	r := f.runUntil(f.dispatchPass(), 1)
	f.startCooldown()
	r.resume()
	f.clearFaults()
}

func TestPass_RecordedGapsAdvanceCursor(t *testing.T) {
	f := newFixture(t, "queries: [a, b]")
	f.failPage(5, 404)

	require.Equal(t, weirtype.PassCompletedWithRetries, f.runPass().Outcome)

	state := f.getState()
	require.Equal(t, "b", state.Cursor)
	require.Nil(t, state.Failure)
	require.False(t, state.Queries[0].Incomplete)
	require.Equal(t, weirtype.RetryCounts{Pending: 1}, state.Retries)
	require.EqualValues(t, 1, f.completions.Load())
}

func TestPass_UnrecordedGapKeepsCursor(t *testing.T) {
	f := newFixture(t, "queries: [a, b]")
	f.failPage(2, 404)
	f.rejectWrites("INSERT", "retries", "true")

	require.Error(t, f.runJob(f.dispatchPass()))

	require.Equal(t, "a deep failed 1 2", describePass(f.getLastPass()))
	require.Equal(t, "a", f.getState().Cursor)
	require.Zero(t, f.completions.Load())
}

func TestRetry_RepeatsGapRecordedDuringAttempt(t *testing.T) {
	f := newFixture(t)
	f.recordRangeGap()
	retry := f.runUntil(f.dispatchRetry("range_retry"), 5)

	f.execSQL("UPDATE weir.query_states SET deep_at = NULL")
	f.recordRangeGap()
	require.Len(t, f.describeRetries(), 1)
	retry.resume()

	require.Equal(t, []string{"2-5 pending 1 -"}, f.describeRetries())
	f.runRetry("range_retry")
	f.requirePagesRequested(2, 3, 4, 5)
	require.Empty(t, f.describeRetries())
}

func TestRetry_EndsWhenPageIsPastTheEnd(t *testing.T) {
	f := newFixture(t)
	f.failPage(3, 404)
	f.failPage(5, 404)
	f.runPass()

	f.SetSearch("a", fakehub.Names("a", 6)...)
	f.runPass()
	require.Equal(t, []string{"3-3 pending 0 not_found", "5-5 pending 0 not_found"}, f.describeRetries(), "a pass deletes no retry")
	f.runAllRetries()
	require.Equal(t, []string{"3-3 pending 1 not_found"}, f.describeRetries(), "page one still reaches it")

	f.SetSearch("a", fakehub.Names("a", 4)...)
	f.runRetry("page_retry")
	require.Empty(t, f.describeRetries())
}

func TestRetry_LongOutageLeavesBoundedRows(t *testing.T) {
	f := newFixture(t, "queries: [a, b]", "retry: {backoff_min: 30s, backoff_max: 6h, lease: 1h, per_tick: 10}")
	f.Inject(fakehub.Match{Endpoint: fakehub.Search}, fakehub.Fault{Status: 403})

	for range 7 * 24 / 6 {
		f.skipPassInterval()
		f.execSQL(`UPDATE weir.retries SET due_at = due_at - interval '6 hours';
			UPDATE weir.query_states SET deep_at = deep_at - interval '6 hours'`)
		for _, j := range f.runTick() {
			require.NoError(t, f.runJob(j))
		}
	}

	retries := f.listRetries()
	require.Len(t, retries, 4, "one per query and kind of pass")
	oldest := retries[0]
	require.EqualValues(t, 27, oldest.Attempts)
	require.Len(t, oldest.History, 20)
	require.EqualValues(t, 27, oldest.History[19].Attempt)
}
