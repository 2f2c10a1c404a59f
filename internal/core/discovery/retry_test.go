package discovery_test

import (
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/provider/dockerhub/fakehub"
	"github.com/weirq/weir/internal/testutil/hubtest"
)

// newFixtureWithGap returns a fixture whose page 3 is retry work and still fails.
func newFixtureWithGap(t *testing.T, settings ...string) *fixture {
	f := newFixture(t, settings...)
	f.failPage(3, 403)
	f.runPass()
	return f
}

func TestRetry_ConcurrentWorkersGetOneLease(t *testing.T) {
	f := newFixtureWithGap(t)
	f.execSQL("UPDATE weir.retries SET due_at = now()")
	var nodes sync.WaitGroup
	errs := make([]error, 8)
	for i := range errs {
		f.restartCrawler()
		c := f.crawler
		nodes.Go(func() { errs[i] = c.Tick(t.Context()) })
	}
	nodes.Wait()
	require.Equal(t, make([]error, 8), errs)
	j := f.requireOneJob("page_retry")

	f.ResetLog()
	f.clearFaults()
	first := f.runUntil(j, 3)
	require.NoError(t, f.runJob(j), "the same job, on the same node")
	f.restartCrawler()
	require.NoError(t, f.runJob(j), "and on another")
	require.Equal(t, []string{"3-3 leased 1 forbidden"}, f.describeRetries())
	f.skipPassInterval()
	f.requireOneJob("query_pass") // this dispatch adds no second job for the retry
	first.resume()

	require.Equal(t, []int{3}, f.Pages("a"))
	require.Empty(t, f.describeRetries())
}

func TestRetry_ExpiredLeaseKeepsHistory(t *testing.T) {
	f := newFixtureWithGap(t)
	f.runRetry("page_retry")
	f.clearFaults()
	dead := f.runUntil(f.dispatchRetry("page_retry"), 3)
	defer dead.resume()
	require.Empty(t, f.runTick())

	f.expireLeases()
	f.requireOneJob("page_retry")

	row := f.listRetries()[0]
	require.EqualValues(t, 2, row.Attempts)
	require.Len(t, row.History, 2)
	require.Equal(t, "forbidden", row.History[0].Category)
	require.Equal(t, weirtype.CategoryLeaseExpired, row.History[1].Category)
}

func TestRetry_StopsWhenRenewalIsRejected(t *testing.T) {
	t.Parallel()
	for _, changedColumn := range []string{"owner", "token"} {
		t.Run(changedColumn, func(t *testing.T) {
			f := newFixture(t)
			f.recordRangeGap()
			// The lease gets another owner or token as page 3 commits.
			f.execSQL(`CREATE FUNCTION steal() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.` + changedColumn + ` := 'stolen'; RETURN NEW; END $$;
				CREATE TRIGGER steal BEFORE UPDATE ON weir.retries FOR EACH ROW WHEN (NEW.next_page = 4) EXECUTE FUNCTION steal()`)

			r := f.runUntil(f.dispatchRetry("range_retry"), 2)
			f.execSQL("UPDATE weir.retries SET expires_at = now() + interval '10 minutes'")
			r.resume()

			f.requirePagesRequested(2, 3)
			require.Equal(t, []bool{true}, queryColumn[bool](f, "SELECT expires_at > now() + interval '30 minutes' FROM weir.retries"))
		})
	}
}

func TestRetry_StopsWhenLeaseExpires(t *testing.T) {
	f := newFixture(t)
	f.recordRangeGap()
	r := f.runUntil(f.dispatchRetry("range_retry"), 2)

	f.expireLeases()
	r.resume()

	f.requirePagesRequested(2)
	require.Len(t, f.listAnchors(), 2)
}

func TestRetry_StaleWorkerChangesNothing(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(*fixture, *blockedJob){
		"acknowledge": func(_ *fixture, r *blockedJob) { r.resume() },
		"defer": func(f *fixture, r *blockedJob) {
			f.RevokeAccount(hubtest.Username)
			r.resume()
		},
		"release": func(_ *fixture, r *blockedJob) {
			r.cancel()
			r.wait()
		},
		"hold": func(f *fixture, r *blockedJob) {
			f.publishSettings("queries: [b]")
			r.resume()
		},
	} {
		for _, obsolete := range []string{"owner", "token"} {
			t.Run(name+" with an old "+obsolete, func(t *testing.T) {
				f := newFixtureWithGap(t)
				f.clearFaults()
				stale := f.runUntil(f.dispatchRetry("page_retry"), 3)
				f.execSQL("UPDATE weir.retries SET " + obsolete + " = 'newer'")
				const row = "SELECT r::text FROM weir.retries r"
				newer := queryColumn[string](f, row)

				end(f, stale)

				require.Equal(t, newer, queryColumn[string](f, row))
				require.Len(t, f.listAnchors(), 8)
			})
		}
	}
}

func TestRetry_BacksOffWithoutAttemptLimit(t *testing.T) {
	f := newFixtureWithGap(t)
	for attempt, hours := range []float64{1, 2, 4, 8, 8, 8, 8, 8, 8, 8, 8, 8} {
		f.runRetry("page_retry")

		row := f.listRetries()[0]
		require.Equal(t, weirtype.RetryPending, row.Status)
		require.EqualValues(t, attempt+1, row.Attempts)
		wait := row.DueAt.Sub(row.History[attempt].At)
		require.InEpsilon(t, hours, wait.Hours(), 0.26)
		require.LessOrEqual(t, wait, 8*time.Hour)
	}
	require.Empty(t, f.runTick())
}

func TestRetry_RefundsOnlyAttemptWithoutRequests(t *testing.T) {
	f := newFixture(t)
	f.recordRangeGap()

	f.startCooldown()
	f.runRetry("range_retry")
	require.Equal(t, []string{"2-5 pending 0 cooldown"}, f.describeRetries())

	f.clearFaults()
	r := f.runUntil(f.dispatchRetry("range_retry"), 2)
	f.startCooldown()
	r.resume()
	require.Equal(t, []string{"2-5 pending 1 cooldown"}, f.describeRetries())

	f.clearFaults()
	f.runRetry("range_retry")
	f.requirePagesRequested(3, 4, 5)
}

func TestRetry_HeldWhileQueryOrPolicyIsObsolete(t *testing.T) {
	f := newFixtureWithGap(t)
	f.clearFaults()
	for _, change := range []string{"queries: [A]", "page_size: 3"} {
		dispatched := f.dispatchRetry("page_retry")
		f.publishSettings(change)

		require.NoError(t, f.runJob(dispatched))
		require.Empty(t, f.runTick())
		require.Empty(t, f.Requests(fakehub.Match{}))
		require.Equal(t, []string{"3-3 held 0 forbidden"}, f.describeRetries())
		require.Equal(t, weirtype.RetryCounts{Held: 1}, f.getState().Retries)
		f.publishSettings()
	}

	f.runRetry("page_retry")
	require.Len(t, f.listAnchors(), 10)
}

func TestTick_SkipsHeldRetries(t *testing.T) {
	f := newFixtureWithGap(t)
	f.execSQL("UPDATE weir.retries SET due_at = now()")
	f.publishSettings("page_size: 3")

	f.dispatchPass()

	require.Equal(t, []string{"3-3 held 0 forbidden"}, f.describeRetries())
}

func TestRetry_StopsWhenQueryIsRetired(t *testing.T) {
	f := newFixture(t)
	f.recordRangeGap()
	r := f.runUntil(f.dispatchRetry("range_retry"), 3)

	f.publishSettings("queries: [b]")
	r.resume()

	f.requirePagesRequested(2, 3)
	require.Len(t, f.listAnchors(), 4)
	require.Equal(t, []string{"2-5 held 1 interrupted"}, f.describeRetries())
}

func TestRetry_DoesNotBlockRotation(t *testing.T) {
	f := newFixtureWithGap(t, "queries: [a, b, c]")
	for _, query := range []string{"b", "c", "a", "b"} {
		f.runRetry("page_retry")
		require.Equal(t, query, f.runPass().Query)
	}
	require.Equal(t, []string{"3-3 pending 4 forbidden"}, f.describeRetries())
}

func TestTick_DispatchesBoundedRetries(t *testing.T) {
	f := newFixture(t)
	f.Inject(fakehub.Match{FromPage: 2}, fakehub.Fault{Status: 403})
	f.runPass()
	f.execSQL("UPDATE weir.retries SET due_at = now()")

	require.Len(t, f.runTick(), 2)
	require.Empty(t, f.runTick(), "leased retries count towards the limit")
	require.Equal(t, "a ordinary completed_with_retries 1 0", describePass(f.runPass()))
}

func TestRetry_AcknowledgesOnlyWithAdmission(t *testing.T) {
	f := newFixtureWithGap(t)
	f.clearFaults()
	restore := f.rejectWrites("INSERT", "target_queue", "true")

	require.Error(t, f.runJob(f.dispatchRetry("page_retry")))
	require.Equal(t, []string{"3-3 pending 1 internal"}, f.describeRetries())

	restore()
	f.runRetry("page_retry")
	require.Equal(t, fakehub.Names("a", 10), f.listAnchors())
	require.Empty(t, f.describeRetries())
}

func TestRetry_FailingPageDoesNotBlockItsRange(t *testing.T) {
	f := newFixture(t)
	f.recordRangeGap()
	f.failPage(3, 403)

	f.runRetry("range_retry")
	require.Equal(t, []string{"2-5 pending 1 forbidden"}, f.describeRetries())
	f.runRetry("range_retry")

	f.requirePagesRequested(3, 4, 5)
	require.Equal(t, []string{"3-3 pending 0 forbidden"}, f.describeRetries())
	require.Len(t, f.listAnchors(), 8)
}

func TestRetry_CancellationKeepsProgress(t *testing.T) {
	f := newFixture(t)
	f.recordRangeGap()
	r := f.runUntil(f.dispatchRetry("range_retry"), 4)

	r.cancel()
	r.wait()

	require.Equal(t, []string{"2-5 pending 1 interrupted"}, f.describeRetries(), "it sent requests, so its attempt counts")
	f.ResetLog()
	require.NoError(t, f.runJob(f.requireOneJob("range_retry")))
	f.requirePagesRequested(4, 5)
}
