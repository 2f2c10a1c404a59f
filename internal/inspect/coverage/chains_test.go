package coverage_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/testutil/coveragetest"
	"github.com/weirq/weir/internal/testutil/findingtest"
	"github.com/weirq/weir/internal/testutil/pgtest"
)

const chainedScanners = "syft, {name: grype, input: syft}"

func countDueChainedRows(t *testing.T, f *coveragetest.Fixture) (rowCount int) {
	const query = `SELECT count(*) FROM weir.targets WHERE scanner = 'grype' AND status = 'pending' AND due_at <= now()`
	require.NoError(t, f.Pool.QueryRow(t.Context(), query).Scan(&rowCount))
	return rowCount
}

func TestChain_AReactivatedRowStillWaitsForItsInput(t *testing.T) {
	t.Parallel()
	f := coveragetest.New(t)
	f.Configure(chainedScanners, coveragetest.Query)
	f.Registry.PushImage("team/app", "1", "content", "linux/amd64")
	f.Discover("team/app")
	f.Resolve()
	f.Configure(chainedScanners, "other/*")
	hash := f.Apply("", "retired")
	var coldCount int
	require.NoError(t, f.Pool.QueryRow(t.Context(), `SELECT count(*) FROM weir.targets WHERE kind = 'digest' AND status = 'cold'`).Scan(&coldCount))
	require.Equal(t, 2, coldCount)

	f.Apply(hash, "needed again")
	require.Zero(t, countDueChainedRows(t, f))
	findingtest.CompleteClaims(t, f.Client, f.Claim("syft"), func(string) string { return "sbom" })
	claims := f.Claim("grype")
	require.Len(t, claims, 1)
	require.NotEmpty(t, claims[0].InputSHA256)
	f.Complete(claims, weirtype.Done, "")
	pgtest.CheckQueueInvariants(t, f.Pool)
}

func TestChain_ResolvingAPinDoesNotMakeAWaitingRowDue(t *testing.T) {
	t.Parallel()
	f := coveragetest.New(t)
	f.Configure(chainedScanners, coveragetest.Query)
	f.Enqueue(coveragetest.Source, "", f.Name("team/app@"+f.Registry.PushImage("team/app", "", "content", "linux/amd64").Digest.String()))
	f.Exec(`SELECT weir.admit_digest_anchors(100)`)
	f.Resolve()
	require.Zero(t, countDueChainedRows(t, f))
	summary, err := f.Client.CoverageSummary(t.Context(), weirtype.CoverageFilter{Scanner: "grype"})
	require.NoError(t, err)
	require.Contains(t, fmt.Sprint(summary), "run a worker for the input scanner of grype")
	require.Len(t, f.Claim("syft"), 1)
}
