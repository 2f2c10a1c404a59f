package e2e_test

import (
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/testutil/configtest"
	"github.com/weirq/weir/internal/testutil/coveragetest"
	"github.com/weirq/weir/internal/testutil/weirtest"
)

const ciConfig = "sources: {ci: {driver: external, platform: github}}"

func TestCoverage_ExitsOneUnlessCoveredOrAllowed(t *testing.T) {
	t.Parallel()
	w, _ := newConfiguredWeir(t, ciConfig)
	require.Contains(t, w.RequireExitCode(exitFailure, "coverage").Stdout, "nothing to report")

	w.RequireSuccess("enqueue", "--source", "ci", "=1+1")
	require.Regexp(t, `(?s)waiting \(1\).*=1\+1 default: queued.*To do: run a worker for the scanner default.*Not covered: 1 gap`, w.RequireExitCode(exitFailure, "coverage").Stdout)
	require.Contains(t, w.RequireExitCode(exitFailure, "coverage", "--csv").Stdout, ",'=1+1,")
	require.Contains(t, w.RequireSuccess("coverage", "--allow", "cold,waiting", "--json").Stdout, `"gap":"waiting","allowed":true`)

	w.RequireSuccess("work", "--drain", "--allow-empty-report", "--", "true", "{}")
	require.Regexp(t, `(?s)1 covered line has an empty report.*\nCovered: 1 line`, w.RequireSuccess("coverage").Stdout)
	gaps := w.RequireSuccess("coverage", "--json", "--gaps")
	require.Empty(t, gaps.Stdout)
	require.Contains(t, gaps.Stderr, "Covered: no open gap")
	line := weirtest.RunJSON[map[string]any](w, "coverage")[0]
	for _, field := range []string{"repository", "tag", "image_platform", "digest", "scanner", "scanned_at", "output", "output_sha256", "gap"} {
		require.Contains(t, line, field)
	}

	require.Empty(t, w.RequireExitCode(exitFailure, "coverage", "--csv", "--scanner", "nope").Stdout)
	w.RequireExitCode(exitUsage, "coverage", "--allow", "nope")
	w.RequireExitCode(exitUsage, "coverage", "--csv", "--json")
}

func TestCoverage_ClosedOutputExitsOne(t *testing.T) {
	t.Parallel()
	w, _ := newConfiguredWeir(t, offlineConfig)
	r, pipe, err := os.Pipe()
	require.NoError(t, err)
	defer pipe.Close()
	require.NoError(t, r.Close())

	cmd := w.Command("coverage", "--json")
	cmd.Stdout = pipe
	require.Error(t, cmd.Run())
	require.Equal(t, exitFailure, cmd.ProcessState.ExitCode())
}

func TestExplain_UnknownTargetExitsOne(t *testing.T) {
	t.Parallel()
	w, _ := newConfiguredWeir(t, offlineConfig)
	w.RequireSuccess("enqueue", "nginx")
	require.Contains(t, w.RequireSuccess("explain", "nginx").Stdout, "docker.io/library/nginx (repository)")
	require.True(t, weirtest.RunJSON[weirtype.Explanation](w, "explain", "nginx")[0].Found)
	require.Contains(t, w.RequireExitCode(exitFailure, "explain", "ngnix").Stdout, "Similar: docker.io/library/nginx")
	w.RequireExitCode(exitUsage, "explain")
}

func TestRescan_RequeuesRowsMatchingFlags(t *testing.T) {
	t.Parallel()
	w, pool := newConfiguredWeir(t, ciConfig)
	w.RequireSuccess("enqueue", "--source", "ci", "a", "b")
	configtest.RetireQueries(t, pool, "ci", "gone")
	w.RequireSuccess("enqueue", "--source", "ci", "--query", "gone", "c")
	w.RequireSuccess("work", "--drain", "--allow-empty-report", "--", "true", "{}")
	coveragetest.AgeScans(t, pool, 48*time.Hour)

	require.Contains(t, w.RequireSuccess("rescan", "--older-than", "3d").Stderr, "No row matches")
	require.Regexp(t, "Would queue 2 rows.*\n.*retired: 1 row; --include-retired", w.RequireSuccess("rescan", "--older-than", "1d", "--dry-run").Stdout)
	require.Empty(t, w.Targets("--status", "pending"))
	require.EqualValues(t, 2, weirtest.RunJSON[weirtype.RescanResult](w, "rescan", "--include-retired", "a", "c")[0].Requeued)
	require.Equal(t, "b", w.Targets("--status", "done")[0].Target)

	w.Apply("scanners: [default, grype]\n" + ciConfig)
	require.Contains(t, w.RequireSuccess("rescan", "--scanner", "grype").Stdout, "Added 3 rows")
	w.RequireExitCode(exitUsage, "rescan", "--older-than", "7")
	w.RequireExitCode(exitUsage, "rescan", "--kind", "tag")
	w.RequireExitCode(exitUsage, "rescan", "--status", "cold")
}
