package queue_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/testutil"
)

func TestListIDRanges_YieldsEachIDAtItsIndex(t *testing.T) {
	t.Parallel()
	f := newFixture(t, twoSources)
	random := rand.New(rand.NewPCG(1, 2))
	ids := []int64{math.MinInt64, 1, 2, math.MaxInt64 - 2, math.MaxInt64, math.MaxInt64, -1, 0, 1000}
	for range 300 {
		step := random.Int64N(10) - 2
		for range random.IntN(5) + 1 {
			ids = append(ids, ids[len(ids)-1]+step)
		}
	}

	rows, _ := f.pool.Query(t.Context(), `
		SELECT id / r.step + r.index_offset, id FROM weir.list_id_ranges($1) r, generate_series(r.first_id, r.last_id) id
		WHERE id % r.step = r.first_id % r.step`, ids)
	elements, err := pgx.CollectRows(rows, pgx.RowToStructByPos[struct{ Index, ID int64 }])
	require.NoError(t, err)
	require.Len(t, elements, len(ids))
	for index, element := range elements {
		require.Equal(t, []int64{int64(index + 1), max(ids[index], 0)}, []int64{element.Index, element.ID})
	}
	require.Equal(t, []string{"2"}, f.queryColumn("SELECT count(*)::text FROM weir.list_id_ranges('{1,2,3,100,102,104}')"))
}

func TestComplete_FencesEachClaimInARange(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "scanners: [default, other]"+twoSources)
	f.enqueueTargets(formatDigests("a.example/app", 5)...)
	claims, otherClaims := f.claimFor("default", 5), f.claimFor("other", 5)
	staleLease := weirtype.Lease{ID: claims[1].ID, Token: claims[2].Token}

	receipt := f.completeAcks(
		weirtype.Ack{Lease: claims[0].Lease, Outcome: weirtype.Done},
		weirtype.Ack{Lease: staleLease, Outcome: weirtype.Done},
		weirtype.Ack{Lease: claims[2].Lease, Outcome: weirtype.Failed},
		weirtype.Ack{Lease: weirtype.Lease{ID: claims[3].ID, Token: claims[0].Token}, Outcome: weirtype.Done},
		weirtype.Ack{Lease: claims[3].Lease, Outcome: weirtype.Released},
		weirtype.Ack{Lease: claims[4].Lease, Outcome: weirtype.Retry},
	)
	require.Equal(t, []int64{claims[1].ID, claims[3].ID}, receipt.Rejected)
	for index, expected := range []string{"done", "leased", "failed", "pending", "deferred"} {
		require.EqualValues(t, expected, f.getRow(claims[index].ID).Status)
		require.EqualValues(t, "leased", f.getRow(otherClaims[index].ID).Status)
	}
}

func TestComplete_SeesARescanThatCommitsWhileItWaitsForTheRow(t *testing.T) {
	t.Parallel()
	f := newFixture(t, twoSources)
	f.enqueueTargets(formatDigests("a.example/app", 3)...)
	claims := f.claimRows(3)
	rescan, err := f.pool.Begin(t.Context())
	require.NoError(t, err)
	defer rescan.Rollback(t.Context())
	_, err = rescan.Exec(t.Context(), "SELECT weir.requeue(ARRAY[$1::bigint], clock_timestamp())", claims[1].ID)
	require.NoError(t, err)

	completed := make(chan error, 1)
	go func() {
		acks := make([]weirtype.Ack, len(claims))
		for index, claim := range claims {
			acks[index] = weirtype.Ack{Lease: claim.Lease, Outcome: weirtype.Done}
		}
		_, err := f.Complete(t.Context(), acks)
		completed <- err
	}()
	testutil.WaitUntil(t, "Complete waits for the row lock", func() bool {
		return len(f.queryColumn("SELECT pid::text FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'")) > 0
	})
	require.NoError(t, rescan.Commit(t.Context()))
	require.NoError(t, <-completed)
	for index, expected := range []string{"done", "pending", "done"} {
		require.EqualValues(t, expected, f.getRow(claims[index].ID).Status)
	}
}
