//go:build integration

package production

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/testutil"
	"github.com/weirq/weir/internal/testutil/pgtest"
)

func TestIntegrationBackup_RestoresLedgerAndHolds(t *testing.T) {
	t.Parallel()
	originalURL, restoredURL := pgtest.EmptyURL(t), pgtest.EmptyURL(t)
	f := newFixture(t, originalURL)
	node, _ := f.Serve("--config", f.configPath)
	f.importBuilds()
	hold := f.writePlan("hold.plan", "--source", "builds")
	require.Equal(t, "applied", f.applyPlan(hold))
	reactivation := f.writePlan("reactivation.plan", "--reactivate", hold.Hash)
	testutil.WaitUntil(t, "every anchor to be resolved", func() bool { return f.Source("hub").Anchors.Done == repositoryCount })
	targets, policyLog := f.Targets(), f.RequireSuccess("--json", "policy", "log").Stdout

	// The dump is taken while the node runs.
	dump := filepath.Join(f.Dir, "weir.dump")
	f.RequireSuccess("backup", "--out", dump)
	f.RequireSuccess("restore", "--database-url", restoredURL, dump)
	f.requireCleanStop(node)

	f.Weir = f.WithDatabase(restoredURL)
	require.Equal(t, targets, f.Targets())
	require.Equal(t, policyLog, f.RequireSuccess("--json", "policy", "log").Stdout)
	restored := pgtest.Open(t, restoredURL)
	for statement, expectedError := range map[string]string{
		"DELETE FROM weir.policy_events":                "append-only",
		"UPDATE weir.policy_applies SET reason = 'why'": "append-only",
		"TRUNCATE weir.target_queue":                    "never deleted",
		"UPDATE weir.target_queue SET status = 'pending', hold_event_id = NULL WHERE status = 'cold'": "no audit event",
	} {
		_, err := restored.Exec(t.Context(), statement)
		require.ErrorContains(t, err, expectedError)
	}

	// A restored database is the same installation, and a new one is not.
	require.Equal(t, "duplicate", f.applyPlan(hold))
	require.Equal(t, weirtype.Counts{Cold: buildCount}, f.Source("builds").Digests)
	require.Equal(t, "applied", f.applyPlan(reactivation))
	other := f.WithDatabase(pgtest.EmptyURL(t))
	other.RequireSuccess("config", "apply", "--config", f.configPath)
	other.RequireSuccess("source", "pause", "builds")
	require.Contains(t, other.RequireExitCode(1, hold.getApplyArgs()...).Stderr, "installation")

	node, _ = f.Serve()
	f.hub.AddRepositories("team/later")
	f.RequireSuccess("enqueue", "team/later")
	scanner := f.Start("work", "--source", "builds,hub", "--", "echo", "{}")
	f.waitUntilScanned("builds", buildCount)
	f.waitUntilScanned("hub", repositoryCount+1)
	f.requireCleanStop(scanner)
	f.requireCleanStop(node)
}
