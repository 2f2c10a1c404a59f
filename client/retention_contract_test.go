package client_test

import (
	"io"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client"
	"github.com/weirq/weir/client/weirtype"
)

func TestContract_PruneKeepsLatestReportAndRejectsEarlierTimes(t *testing.T) {
	runOnBothBackends(t, func(t *testing.T, in fixture) {
		filter := client.ReportFilter{Reference: in.enqueueTargets("current", 1)[0]}
		for _, content := range []string{"old", "new"} {
			_, err := in.Rescan(t.Context(), client.RescanRequest{})
			require.NoError(t, err)
			in.drainWithReports(func(*client.Job) string { return content })
		}
		_, err := in.Prune(t.Context(), client.PruneRequest{})
		require.ErrorContains(t, err, "retention is off")
		_, err = in.Prune(t.Context(), client.PruneRequest{OlderThan: -time.Hour})
		require.ErrorContains(t, err, "must not be negative")

		result, err := in.Prune(t.Context(), client.PruneRequest{OlderThan: time.Microsecond})
		require.NoError(t, err)
		require.Equal(t, []int64{1, 1}, []int64{result.Results, result.Reports})
		require.Equal(t, "new", in.readReport(filter))
		require.ErrorIs(t, in.CopyReport(t.Context(), io.Discard, computeSHA256("old")), weirtype.ErrReportNotFound)

		filter.AsOf = result.Horizon
		require.Equal(t, "new", in.readReport(filter))
		filter.AsOf = result.Horizon.Add(-time.Millisecond)
		for _, err = range in.ListReports(t.Context(), filter) {
			break
		}
		require.ErrorContains(t, err, "has been pruned")

		storage, err := in.GetStorage(t.Context())
		require.NoError(t, err)
		require.Positive(t, storage.DatabaseBytes)
		require.True(t, result.Horizon.Equal(*storage.PruneHorizon))
	})
}
