package client_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client"
	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/core/auth"
	"github.com/weirq/weir/internal/testutil/configtest"
	"github.com/weirq/weir/internal/testutil/pgtest"
	"github.com/weirq/weir/internal/testutil/servertest"
)

func TestStatus_ProblemsAppearInDiagnose(t *testing.T) {
	runOnBothBackends(t, func(t *testing.T, in fixture) {
		in.enqueueTargets("current", 3)
		in.claimRows(1)
		_, err := in.pool.Exec(t.Context(), "UPDATE weir.sources SET paused = true WHERE name = 'hub'")
		require.NoError(t, err)

		status, err := in.Status(t.Context())
		require.NoError(t, err)
		require.Equal(t, weirtype.Counts{Pending: 2, Leased: 1}, status.Sources[0].Digests)
		require.Equal(t, weirtype.SourcePaused, status.Sources[1].State)
		require.Len(t, status.Problems, 2)
		require.Equal(t, "start `weir serve`", status.Problems[0].Remedy)
		require.Equal(t, "resume it with `weir source resume hub`", status.Problems[1].Remedy)

		results, err := in.Diagnose(t.Context(), client.DiagnoseRequest{})
		require.NoError(t, err)
		require.Subset(t, results, status.Problems)
		require.Contains(t, results, client.HealthCheck{Check: "transactions", Status: weirtype.HealthOK, Detail: "none has been open for over 5m0s"})

		_, err = in.Diagnose(t.Context(), client.DiagnoseRequest{MaxTransactionAge: -1})
		require.ErrorContains(t, err, "must be positive")
	})
}

func TestConfig_IsPreviewedPublishedAndRead(t *testing.T) {
	runOnBothBackends(t, func(t *testing.T, in fixture) {
		in.enqueueTargets("current", 2)
		original, err := in.Config(t.Context())
		require.NoError(t, err)
		change, err := in.PublishConfig(t.Context(), client.ConfigRequest{YAML: original.YAML})
		require.NoError(t, err)
		require.False(t, change.Changed)

		edited := strings.Replace(contractConfig, "[current]", "[next]", 1)
		for _, step := range []struct {
			isDryRun        bool
			expectedVersion int64
		}{{true, 1}, {false, 2}} {
			change, err = in.PublishConfig(t.Context(), client.ConfigRequest{YAML: edited, DryRun: step.isDryRun})
			require.NoError(t, err)
			require.Equal(t, []weirtype.RetiredQuery{{Source: "ci", Platform: "github", Query: "current", Rows: 2, Waiting: 2}}, change.Retired)
			published, err := in.Config(t.Context())
			require.NoError(t, err)
			require.Equal(t, step.expectedVersion, published.Version)
		}

		_, err = in.PublishConfig(t.Context(), client.ConfigRequest{YAML: "sorces: {}"})
		require.ErrorAs(t, err, new(*weirtype.InvalidError))
		require.ErrorContains(t, err, `line 1: unknown key "sorces"`)
	})
}

func TestConfig_ResolvesRelativePathsFromTheDirectory(t *testing.T) {
	runOnBothBackends(t, func(t *testing.T, in fixture) {
		request := client.ConfigRequest{YAML: strings.Replace(contractConfig, "token_env: MY_HUB_TOKEN", "token_file: token", 1)}
		_, err := in.PublishConfig(t.Context(), request)
		require.ErrorContains(t, err, "no absolute directory")

		request.Directory = t.TempDir()
		tokenPath := filepath.Join(request.Directory, "token")
		if strings.HasSuffix(t.Name(), "HTTP") {
			_, err = in.PublishConfig(t.Context(), request)
			require.ErrorContains(t, err, tokenPath)
			configtest.Publish(t, in.pool, strings.Replace(contractConfig, "token_env: MY_HUB_TOKEN", "token_file: "+tokenPath, 1))
		}
		_, err = in.PublishConfig(t.Context(), request)
		require.NoError(t, err)
		published, err := in.Config(t.Context())
		require.NoError(t, err)
		require.Contains(t, published.YAML, "token_file: "+tokenPath)
	})
}

func TestStatusAndConfig_RejectScopedTokensAndViewersActions(t *testing.T) {
	t.Parallel()
	ctx, pool := t.Context(), pgtest.Pool(t)
	configtest.Publish(t, pool, contractConfig)
	server := servertest.Start(t, pool)
	scoped, err := auth.CreateToken(ctx, pool, weirtype.TokenRequest{Role: weirtype.RoleOperator, Sources: []string{"ci"}})
	require.NoError(t, err)

	for token, expectedReadErr := range map[string]error{scoped.Secret: weirtype.ErrForbidden, server.Token(weirtype.RoleViewer): nil} {
		c, err := client.Dial(server.URL, token)
		require.NoError(t, err)
		t.Cleanup(c.Close)
		_, err = c.Status(ctx)
		require.ErrorIs(t, err, expectedReadErr)
		_, err = c.Config(ctx)
		require.ErrorIs(t, err, expectedReadErr)
		_, err = c.Diagnose(ctx, client.DiagnoseRequest{})
		require.ErrorIs(t, err, weirtype.ErrForbidden)
		_, err = c.PublishConfig(ctx, client.ConfigRequest{YAML: contractConfig})
		require.ErrorIs(t, err, weirtype.ErrForbidden)
	}
}
