package queue_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/core/queue"
)

func TestComplete_AppliesEachOutcome(t *testing.T) {
	t.Parallel()
	f := newFixture(t, twoSources)
	f.enqueueTargets(formatDigests("a.example/app", 5)...)
	c := f.claimRows(5)
	require.Equal(t, queue.StatusLeased, f.getRow(c[0].ID).Status)

	receipt := f.completeAcks(
		weirtype.Ack{Lease: c[4].Lease, Outcome: weirtype.Released, Delay: time.Hour},
		weirtype.Ack{Lease: c[0].Lease, Outcome: weirtype.Done, Result: json.RawMessage(`{"note": "\u0000"}`)},
		weirtype.Ack{Lease: c[1].Lease, Outcome: weirtype.Retry},
		weirtype.Ack{Lease: c[2].Lease, Outcome: weirtype.Failed},
		weirtype.Ack{Lease: c[3].Lease, Outcome: weirtype.Released},
	)
	require.Len(t, receipt.Accepted, 5)
	require.Equal(t, []string{"done 1", "deferred 1", "failed 1", "pending 0", "deferred 0"},
		f.queryColumn("SELECT status || ' ' || attempts FROM weir.targets ORDER BY id"))
	require.Equal(t, []string{`{"note": "\u0000"}`}, f.queryColumn("SELECT result FROM weir.results WHERE target_id = $1", c[0].ID))

	again := f.claimRows(5)
	require.Equal(t, []string{c[3].Target}, listTargetNames(again))
	require.NotEqual(t, c[3].Token, again[0].Token)
}

func TestComplete_CannotMakeRowCold(t *testing.T) {
	t.Parallel()
	f := newFixture(t, twoSources)
	f.enqueueTargets(formatDigest("a.example/app", 1))
	claim := f.claimOne()
	for _, outcome := range []weirtype.Outcome{"cold", "expired", ""} {
		_, err := f.Complete(t.Context(), []weirtype.Ack{{Lease: claim.Lease, Outcome: outcome}})
		requireInvalid(t, err, "no outcome")
	}
	require.Equal(t, []string{"leased"}, f.listStatuses())
}

func TestComplete_RejectsUnstorableResults(t *testing.T) {
	t.Parallel()
	f := newFixture(t, twoSources)
	f.enqueueTargets(formatDigest("a.example/app", 1))
	claim := f.claimOne()
	newJSONString := func(n int) json.RawMessage { return json.RawMessage(`"` + strings.Repeat("x", n-2) + `"`) }
	for _, result := range []json.RawMessage{[]byte("{"), []byte("\"\xff\""), newJSONString(weirtype.MaxResultBytes + 1)} {
		_, err := f.Complete(t.Context(), []weirtype.Ack{{Lease: claim.Lease, Outcome: weirtype.Done, Result: result}})
		requireInvalid(t, err, "the result is")
	}
	require.Len(t, f.completeAcks(weirtype.Ack{Lease: claim.Lease, Outcome: weirtype.Done, Result: newJSONString(weirtype.MaxResultBytes)}).Accepted, 1)
}

func TestComplete_RetriesBackOffUntilAttemptLimit(t *testing.T) {
	t.Parallel()
	f := newFixture(t, `
sources:
  a: {driver: registry, url: "https://a.example", scan: {max_attempts: 5, backoff_min: 2m, backoff_max: 10m}}
`)
	f.enqueueTargets(formatDigest("a.example/app", 1))
	for attempt, minutes := range [][2]float64{{2, 2.5}, {4, 5}, {7.5, 10}, {7.5, 10}} {
		claim := f.claimOne()
		require.Equal(t, attempt+1, claim.Attempt)
		f.completeAll(weirtype.Retry, claim)

		row := f.getRow(claim.ID)
		wait := row.DueAt.Sub(row.UpdatedAt)
		require.GreaterOrEqual(t, wait.Minutes(), minutes[0])
		require.LessOrEqual(t, wait.Minutes(), minutes[1])
		require.Empty(t, f.claimRows(1), "not due yet")
		f.advanceClock(wait)
	}
	f.completeAll(weirtype.Retry, f.claimOne())
	f.advanceClock(24 * time.Hour)
	require.Empty(t, f.claimRows(1))
	require.Equal(t, []string{"failed"}, f.listStatuses())
}

func TestComplete_IgnoresStaleAcknowledgements(t *testing.T) {
	t.Parallel()
	f := newFixture(t, twoSources)
	f.enqueueTargets(formatDigest("a.example/app", 1))
	requireStale := func(l weirtype.Lease) {
		t.Helper()
		before := f.getRow(l.ID)
		for _, outcome := range []weirtype.Outcome{weirtype.Done, weirtype.Retry, weirtype.Failed, weirtype.Released} {
			require.Equal(t, []int64{l.ID}, f.completeAcks(weirtype.Ack{Lease: l, Outcome: outcome}).Rejected)
		}
		renewed, err := f.Renew(t.Context(), []weirtype.Lease{l}, time.Hour)
		require.NoError(t, err)
		reserved, err := f.Reserve(t.Context(), []weirtype.Lease{l}, time.Hour)
		require.NoError(t, err)
		require.Empty(t, append(renewed.Accepted, reserved.Accepted...))
		require.Equal(t, before, f.getRow(l.ID))
	}

	first := f.claimOne()
	requireStale(weirtype.Lease{ID: first.ID, Token: strings.Repeat("0", len(first.Token))})
	requireStale(weirtype.Lease{ID: first.ID, Token: "no token"})
	f.expireLeases()
	requireStale(first.Lease) // expired, and not settled yet

	second := f.claimOne()
	require.Equal(t, 2, second.Attempt, "an expired lease counts as an attempt")
	requireStale(first.Lease)
	f.completeAll(weirtype.Done, second)
	requireStale(first.Lease)
	require.Equal(t, []string{"1 expired", "2 done"}, f.queryColumn("SELECT attempt || ' ' || outcome FROM weir.results ORDER BY finished_at"))
}

func TestComplete_IsIdempotent(t *testing.T) {
	t.Parallel()
	f := newFixture(t, twoSources)
	f.enqueueTargets(formatDigests("a.example/app", 2)...)
	c := f.claimRows(2)
	done, released := weirtype.Ack{Lease: c[0].Lease, Outcome: weirtype.Done}, weirtype.Ack{Lease: c[1].Lease, Outcome: weirtype.Released}
	require.Empty(t, f.completeAcks(done, done, released).Rejected)
	f.claimOne()

	require.Empty(t, f.completeAcks(done, released).Rejected)
	require.Equal(t, []string{"done", "leased"}, f.listStatuses(), "the repeat does not change the newer claim")
	require.Len(t, f.queryColumn("SELECT 1 FROM weir.results"), 2)
	require.Len(t, f.completeAcks(weirtype.Ack{Lease: c[0].Lease, Outcome: weirtype.Failed}).Rejected, 1, "a different outcome is not a repeat")
}

func TestExpireLeases_FailsRowAtAttemptLimit(t *testing.T) {
	t.Parallel()
	f := newFixture(t, twoSources)
	f.enqueueTargets(formatDigest("a.example/app", 1))
	for _, expected := range []string{"pending", "deferred", "failed"} {
		f.claimOne()
		f.runSweep()
		require.Equal(t, []string{"leased"}, f.listStatuses(), "a live lease is unchanged")
		f.expireLeases()
		f.runSweep()
		require.Equal(t, []string{expected}, f.listStatuses())
		f.advanceClock(time.Hour)
	}
}

func TestReserve_OutlastsLeaseAndAllowsCompletionByOtherProcess(t *testing.T) {
	t.Parallel()
	f := newFixture(t, twoSources)
	f.enqueueTargets(formatDigest("a.example/app", 1))
	claim := f.claimOne()
	_, err := f.Reserve(t.Context(), []weirtype.Lease{claim.Lease}, 48*time.Hour)
	require.NoError(t, err)
	_, err = f.Renew(t.Context(), []weirtype.Lease{claim.Lease}, time.Second)
	require.NoError(t, err)
	require.WithinDuration(t, time.Now().Add(48*time.Hour), *f.getRow(claim.ID).LeaseExpiresAt, time.Hour)
	require.Empty(t, f.claimRows(1))

	receipt, err := queue.New(f.pool).Complete(t.Context(), []weirtype.Ack{{Lease: claim.Lease, Outcome: weirtype.Done}})
	require.NoError(t, err)
	require.Equal(t, []int64{claim.ID}, receipt.Accepted)
}

func TestPrune_KeepsEveryResult(t *testing.T) {
	t.Parallel()
	f := newFixture(t, twoSources)
	f.enqueueTargets(formatDigest("a.example/app", 1))
	f.completeAll(weirtype.Released, f.claimOne())
	f.completeAll(weirtype.Done, f.claimOne())
	f.runSweep()
	require.Equal(t, []string{"1"}, f.queryColumn("SELECT sum(scanned) FROM weir.activity"))

	f.advanceClock(100 * 24 * time.Hour)
	require.NoError(t, queue.Prune(t.Context(), f.pool))
	require.Equal(t, []string{"done", "released"}, f.queryColumn("SELECT outcome FROM weir.results ORDER BY 1"))
}
