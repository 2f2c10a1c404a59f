package client_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client"
	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/testutil/configtest"
	"github.com/weirq/weir/internal/testutil/pgtest"
	"github.com/weirq/weir/internal/testutil/servertest"
)

func TestCoverage_AppliesEveryFilter(t *testing.T) {
	runOnBothBackends(t, func(t *testing.T, in fixture) {
		_, err := in.Enqueue(t.Context(), []string{"a,1", "a,2", "b", "c"}, client.EnqueueOptions{Source: "ci", Query: "current"})
		require.NoError(t, err)
		_, err = in.Complete(t.Context(), client.Ack{Lease: in.claimRows(1)[0].Lease, Outcome: client.Done})
		require.NoError(t, err)

		filter := client.CoverageFilter{
			References: []string{"a,*", "b"}, Source: "ci", Query: "current", Scanner: "default", Allow: []client.GapReason{weirtype.GapCold, weirtype.GapWaiting},
		}
		summary, err := in.CoverageSummary(t.Context(), filter)
		require.NoError(t, err)
		require.Equal(t, weirtype.CoverageCounts{Covered: 1, Allowed: 2, NoReport: 1}, summary.CoverageCounts)
		require.True(t, summary.IsComplete())

		listLines := func() (lines []client.CoverageLine) {
			for line, err := range in.Coverage(t.Context(), filter) {
				require.NoError(t, err)
				lines = append(lines, line)
			}
			return lines
		}
		lines := listLines()
		require.Len(t, lines, 3)
		filter.After = lines[1].Cursor()
		require.Equal(t, lines[2:], listLines())
		filter.After, filter.MaxAge, filter.Gaps = "", time.Microsecond, []client.GapReason{weirtype.GapStale}
		require.Len(t, listLines(), 1)

		_, err = in.CoverageSummary(t.Context(), client.CoverageFilter{Source: "nope"})
		require.ErrorIs(t, err, client.ErrUnknownSource)
	})
}

func TestSearch_HitsCanBeExplained(t *testing.T) {
	runOnBothBackends(t, func(t *testing.T, in fixture) {
		targets := in.enqueueTargets("current", 2)
		page, err := in.Search(t.Context(), client.SearchRequest{Text: "current/", Limit: 1})
		require.NoError(t, err)
		page, err = in.Search(t.Context(), client.SearchRequest{Text: "current/", After: page.Next})
		require.NoError(t, err)
		require.Len(t, page.Hits, 1)
		explanation, err := in.Explain(t.Context(), page.Hits[0].Target)
		require.NoError(t, err)
		require.Equal(t, targets[1], explanation.Rows[0].Target.Target)
	})
}

func TestExplain_ShowsStderrToOperatorsOnly(t *testing.T) {
	t.Parallel()
	pool := pgtest.Pool(t)
	configtest.Publish(t, pool, contractConfig)
	in := fixture{client.New(pool), t, pool}
	defer in.Close()
	target := in.enqueueTargets("current", 1)[0]
	const result = `{"exit_code":1,"stderr_tail":"denied"}`
	_, err := in.Complete(t.Context(), client.Ack{Lease: in.claimRows(1)[0].Lease, Outcome: client.Failed, Result: json.RawMessage(result)})
	require.NoError(t, err)

	server := servertest.Start(t, pool)
	for role, expected := range map[weirtype.Role]string{weirtype.RoleOperator: result, weirtype.RoleViewer: `{"exit_code":1}`} {
		remote, err := client.Dial(server.URL, server.Token(role))
		require.NoError(t, err)
		explanation, err := remote.Explain(t.Context(), target)
		remote.Close()
		require.NoError(t, err)
		require.JSONEq(t, expected, string(explanation.Rows[0].History[0].Result), role)
	}
}
