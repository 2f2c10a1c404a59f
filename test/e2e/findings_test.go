package e2e_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/testutil"
	"github.com/weirq/weir/internal/testutil/findingtest"
	"github.com/weirq/weir/internal/testutil/pgtest"
	"github.com/weirq/weir/internal/testutil/weirtest"
)

func TestFindings_FromWorkToSearchAndDiff(t *testing.T) {
	t.Parallel()
	w := weirtest.New(t).WithDatabase(pgtest.URL(t))
	_, serverURL := w.Serve("--config", w.File("weir.yaml", "sources: {ci: {driver: external, platform: github}}"))
	w.File("old", findingtest.BuildGrypeReport("CVE-1 high =cmd@1 2"))
	w.File("new", findingtest.BuildGrypeReport("CVE-2 low b@1"))
	w.File("truncated", `{"matches":[`)
	w.RequireSuccess("enqueue", "--source", "ci", "old", "new", "truncated")
	w.RequireSuccess("work", "--drain", "--", "cat", w.Dir+"/{}")
	testutil.WaitUntil(t, "the reports to be indexed", func() bool { return !strings.Contains(w.RequireSuccess("findings").Stderr, "not indexed yet") })

	remote := w.WithEnv("WEIR_SERVER="+serverURL, "WEIR_TOKEN="+strings.TrimSpace(w.RequireSuccess("token", "create", "--role", "viewer").Stdout)).WithDatabase("")
	for _, weir := range []*weirtest.Weir{w, remote} {
		result := weir.RequireSuccess("findings", "--severity", "HIGH", "--fixable", "--csv")
		require.Contains(t, result.Stdout, "\nold,,,,default,CVE-1,,high,'=cmd,1,2,")
		require.Contains(t, result.Stderr, "1 match; 1 image has no indexed report of findings.")
		require.Contains(t, result.Stderr, "truncated: default: not indexed (malformed): the JSON is truncated")
		require.Contains(t, weir.RequireSuccess("packages", "b").Stderr, "3 images have no indexed report of packages.")
		require.Len(t, weirtest.RunJSON[weirtype.DiffChange](weir, "diff", "old", "new"), 2)
		require.Contains(t, weir.RequireExitCode(1, "diff", "old", "truncated").Stderr, "The findings were not compared")
		weir.RequireExitCode(2, "findings", "--severity", "severe")
	}
}
