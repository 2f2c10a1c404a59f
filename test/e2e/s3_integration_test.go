//go:build integration

package e2e_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client"
	"github.com/weirq/weir/client/s3store"
	"github.com/weirq/weir/internal/testutil/pgtest"
	"github.com/weirq/weir/internal/testutil/reals3"
	"github.com/weirq/weir/internal/testutil/weirtest"
)

func TestIntegrationS3_StoresReportsOfCommandsAndHandlers(t *testing.T) {
	const sources = "sources: {ci: {driver: external}}\n"
	settings, databaseURL := reals3.Start(t).Settings, pgtest.URL(t)
	w := weirtest.New(t).WithDatabase(databaseURL).WithEnv(reals3.ListEnvironment()...)
	scan := func(target string) {
		w.RequireSuccess("enqueue", "--source", "ci", target)
		w.RequireSuccess("work", "--drain", "--", "printf", "report of %s", "{}")
	}
	drainWithHandler := func(options ...client.Option) error {
		c, err := client.Connect(t.Context(), databaseURL, options...)
		require.NoError(t, err)
		defer c.Close()
		return c.Work(t.Context(), func(ctx context.Context, job *client.Job) (any, error) {
			return job.WriteReport(ctx, strings.NewReader("report of "+job.Target))
		}, client.Drain())
	}
	w.Apply(sources)
	scan("before")

	w.Apply(sources + fmt.Sprintf("reports: {store: %q, endpoint: %q}", settings.Store, settings.Endpoint))
	scan("command")
	w.RequireSuccess("enqueue", "--source", "ci", "handler")
	require.ErrorContains(t, drainWithHandler(), "s3store.Enable()")
	worker := w.WithEnv("AWS_SECRET_ACCESS_KEY=wrong").Start("work", "--grace", "0s", "--", "echo", "{}")
	worker.WaitFor("cannot store the report; retrying")
	worker.Stop()
	require.Zero(t, w.Targets("handler")[0].Attempts)
	require.NoError(t, drainWithHandler(s3store.Enable()))

	w.Apply(sources)
	for _, target := range []string{"before", "command", "handler"} {
		require.Equal(t, "report of "+target, w.RequireSuccess("report", target).Stdout)
	}
	w.WithEnv("AWS_SECRET_ACCESS_KEY=wrong").RequireExitCode(1, "report", "command")
}
