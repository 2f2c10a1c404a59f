package e2e_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/internal/testutil/pgtest"
	"github.com/weirq/weir/internal/testutil/weirtest"
)

func TestShippedConfig_AppliesToEmptyDatabase(t *testing.T) {
	t.Parallel()
	w := weirtest.New(t)
	shipped := w.RequireSuccess("config", "init").Stdout
	require.Contains(t, w.RequireSuccess("config", "check", "--config", w.File("weir.yaml", shipped)).Stdout, "is valid")

	w = w.WithDatabase(pgtest.EmptyURL(t))
	require.Contains(t, w.RequireExitCode(exitFailure, "status").Stderr, "weir migrate")
	require.Contains(t, w.Apply(shipped).Stdout, "Published version 1")
	require.Contains(t, w.Apply(shipped).Stdout, "No change")
	require.Contains(t, w.RequireSuccess("config", "apply", w.File("shown.yaml", w.RequireSuccess("config", "show").Stdout)).Stdout, "No change")
	require.Equal(t, "disabled", w.Source("github_actions").State)
}

func TestConfigCheck_ReportsLineNumber(t *testing.T) {
	t.Parallel()
	w := weirtest.New(t)
	require.Contains(t, w.RequireExitCode(exitFailure, "config", "check", "--config", w.File("weir.yaml", offlineConfig+"    querys: [a]\n")).Stderr, "line 11")
	w.RequireExitCode(exitUsage, "config", "check")
}

func TestConfigApply_ReportsRetiredQueries(t *testing.T) {
	t.Parallel()
	w, _ := newConfiguredWeir(t, offlineConfig)
	w.RequireSuccess("enqueue", "--query", "redis", "team/a", "team/b")
	edited := strings.Replace(offlineConfig, "[nginx, redis]", "[nginx]", 1)

	require.Regexp(t, `hub +redis +2 +2\n`, w.RequireSuccess("config", "apply", "--dry-run", "--config", w.File("edited.yaml", edited)).Stdout)
	require.Regexp(t, `(?s)Published version 2.*retires 1 query.*hub +redis +2 +2\n.*policy plan --source hub`, w.Apply(edited).Stdout)
}
