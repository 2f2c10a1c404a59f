package queue

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/queries"
)

func TestCursor_AdvancesWithoutOverwritingReset(t *testing.T) {
	t.Parallel()
	cursor := newClaimCursor("default", nil)
	due := time.Now().Add(-time.Hour)
	startClaim := func(reset bool) (p queries.ClaimParams) {
		cursor.setStart(&p, reset)
		return p
	}
	finishClaim := func(p queries.ClaimParams, id int64) {
		cursor.advance([]queries.ClaimRow{{Lane: 1, LastDueAt: due, LastID: id}}, p)
	}

	finishClaim(startClaim(false), 500)
	slow, fast := startClaim(false), startClaim(false)
	finishClaim(fast, 700)
	finishClaim(slow, 600)
	require.Equal(t, []int64{700}, startClaim(false).Ids)

	inProgress, reset := startClaim(false), startClaim(true)
	require.Empty(t, reset.Ids)
	finishClaim(reset, 10)
	finishClaim(inProgress, 800)
	require.Equal(t, []int64{10}, startClaim(false).Ids)
}
