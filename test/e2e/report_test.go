package e2e_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/testutil/pgtest"
	"github.com/weirq/weir/internal/testutil/weirtest"
)

func TestReport_PrintsTheOutputOfChainedCommands(t *testing.T) {
	t.Parallel()
	local := weirtest.New(t).WithDatabase(pgtest.URL(t))
	local.Apply("scanners: [lower, {name: upper, input: lower}]\nreports: {max_size: 1KiB}\nsources: {ci: {driver: external}}")
	_, serverURL := local.Serve()
	token := weirtest.RunJSON[struct{ Token string }](local, "token", "create", "--role", "operator")[0].Token
	remote := local.WithDatabase("").WithEnv("WEIR_SERVER="+serverURL, "WEIR_TOKEN="+token)

	for target, w := range map[string]*weirtest.Weir{"local-{input}": local, "remote": remote} {
		w.RequireSuccess("enqueue", "--source", "ci", target)
		require.Contains(t, w.RequireExitCode(1, "report", target).Stderr, "no successful scan matches")
		require.Contains(t, w.RequireSuccess("explain", target).Stdout, "stored report of the scanner lower")
		require.Contains(t, w.RequireExitCode(1, "work", "--scanner", "lower", "--drain", "--", "cat", "{input}").Stderr, "gives the scanner no input")

		w.RequireSuccess("work", "--scanner", "lower", "--drain", "--out", target, "--", "printf", `%s\r\n\000`, "{}")
		w.RequireSuccess("work", "--scanner", "upper", "--drain", "--", "sh", "-c", `tr a-z A-Z <"$1"`, "sh", "{input}")
		require.Equal(t, target+"\r\n\x00", w.RequireSuccess("report", target, "--scanner", "lower").Stdout)
		require.Equal(t, strings.ToUpper(target)+"\r\n\x00", w.RequireSuccess("report", target, "--scanner", "upper").Stdout)
		require.Contains(t, w.RequireExitCode(2, "report", target).Stderr, "weir report --scanner upper --source ci ")
		asOf := time.Now().UTC().Format(time.RFC3339Nano)
		require.Contains(t, w.RequireExitCode(2, "report", target, "--as-of", asOf).Stderr, "--scanner upper --source ci --as-of "+asOf)
		w.RequireExitCode(1, "report", target, "--scanner", "lower", "--as-of", "2020-01-01")

		described := weirtest.RunJSON[weirtype.ImageReport](w, "report", target, "--scanner", "lower")[0]
		savedCopy, err := os.ReadFile(filepath.Clean(*described.Output))
		require.NoError(t, err)
		require.Equal(t, string(savedCopy), w.RequireSuccess("report", described.SHA256).Stdout)
		require.Equal(t, described.SHA256, w.Targets(target, "--scanner", "lower")[0].ReportSHA256)
		require.Contains(t, w.RequireSuccess("explain", target).Stdout, "stored report "+described.SHA256)

		w.RequireSuccess("enqueue", "--source", "ci", target+"-large")
		oversized := w.RequireExitCode(1, "work", "--scanner", "lower", "--drain", "--", "sh", "-c", "head -c 3000000 /dev/zero", "{}")
		require.Contains(t, oversized.Stderr, "attempt 1: the scan failed: stdout is 3000000 bytes: the report exceeds reports.max_size")
	}
}
