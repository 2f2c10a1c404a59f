package e2e_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/testutil/findingtest"
	"github.com/weirq/weir/internal/testutil/pgtest"
	"github.com/weirq/weir/internal/testutil/registrytest"
	"github.com/weirq/weir/internal/testutil/weirtest"
)

func TestGate_ReportsThroughACIToken(t *testing.T) {
	t.Parallel()
	registry, w := registrytest.Start(t), weirtest.New(t).WithDatabase(pgtest.URL(t))
	w.Apply("scanners: [grype]\nsources:\n  other: {driver: external, platform: github}\n" + registry.Source("reg", `queries: ["team/*"]`))
	_, url := w.Serve()
	createClient := func(flags ...string) *weirtest.Weir {
		token := weirtest.RunJSON[struct{ Token string }](w, append([]string{"token", "create", "--role", "ci"}, flags...)...)[0].Token
		return weirtest.New(t).WithEnv("WEIR_SERVER="+url, "WEIR_TOKEN="+token)
	}
	ci, reference := createClient(), registry.Host+"/team/app:1"
	registry.PushImage("team/app", "1", "content", "linux/amd64")

	require.Contains(t, ci.RequireExitCode(3, "gate", "--timeout", "1s", reference).Stdout, "Gate timed out")
	gate := ci.Start("gate", "--fail-on", "HIGH", reference)
	gate.WaitFor(`linux/amd64 grype: waiting: queued`)
	w.Start("work", "--source", "reg", "--", "sh", "-c", `cat "$0"`, w.File("report.json", findingtest.BuildGrypeReport("CVE-2099-1 High left-pad@1.0.0")), "{}")
	failed := gate.Wait()
	require.Equal(t, 1, failed.Code, failed.Stderr)
	require.Regexp(t, `high +CVE-2099-1 +left-pad`, failed.Stdout)

	passed := weirtest.RunJSON[weirtype.GateResult](ci, "gate", "--fail-on", "critical", reference)
	require.Equal(t, weirtype.GatePassed, passed[0].Result)
	ci.RequireExitCode(2, "gate", "--fail-on", "", reference)
	for _, args := range [][]string{{"findings", reference}, {"coverage"}, {"report", reference}, {"workloads", "list"}} {
		require.Contains(t, ci.RequireExitCode(1, args...).Stderr, "has the role ci")
	}
	require.Contains(t, createClient("--source", "other").RequireExitCode(1, "gate", "--source", "reg", reference).Stderr, "outside the token's scope")
}
