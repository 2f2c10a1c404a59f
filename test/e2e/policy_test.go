package e2e_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/testutil"
	"github.com/weirq/weir/internal/testutil/configtest"
	"github.com/weirq/weir/internal/testutil/weirtest"
)

// seedRetiredBacklog returns a CLI driver whose source "ci" has n rows of the retired query "old".
func seedRetiredBacklog(t *testing.T, n int) (*weirtest.Weir, *pgxpool.Pool) {
	t.Helper()
	w, pool := newConfiguredWeir(t, `sources: {ci: {driver: external, platform: github, queries: [keep]}}`)
	configtest.RetireQueries(t, pool, "ci", "old")
	var targets strings.Builder
	for i := range n {
		fmt.Fprintf(&targets, "secret/%d\n", i)
	}
	w.WithStdin(targets.String()).RequireSuccess("enqueue", "--source", "ci", "--query", "old", "-")
	return w, pool
}

func planHold(w *weirtest.Weir) weirtype.PlanSummary {
	return weirtest.RunJSON[weirtype.PlanSummary](w, "policy", "plan", "--source", "ci", "--out", "hold.plan")[0]
}

func TestPolicy_HoldsAndReactivatesWithoutNode(t *testing.T) {
	t.Parallel()
	w, _ := seedRetiredBacklog(t, 3)
	w.RequireSuccess("enqueue", "--source", "ci", "secret/by-hand")

	planned := w.RequireSuccess("policy", "plan", "--source", "ci", "--out", "my hold.plan").Stdout
	require.Regexp(t, `old +digest +pending +3\n`, planned)
	require.Regexp(t, `null +1 +enqueued without a query`, planned)
	require.NotContains(t, planned, "secret")
	require.Equal(t, planned, w.WithDatabase("").RequireSuccess("policy", "show", "my hold.plan").Stdout)
	hash := regexp.MustCompile(`weir policy apply 'my hold.plan' --hash (\w+)`).FindStringSubmatch(planned)[1]
	apply := []string{"policy", "apply", "my hold.plan", "--hash", hash, "--reason", "no longer built", "--json"}

	rejected := w.RequireExitCode(exitFailure, apply...)
	require.Contains(t, rejected.Stderr, "weir source pause ci")
	require.Contains(t, rejected.Stdout, `"result":"refused","changed":0,"cause":"source_not_stopped"`)
	w.RequireSuccess("source", "pause", "ci")
	require.Equal(t, "paused", w.Source("ci").State)
	require.Contains(t, w.RequireSuccess(apply...).Stdout, `"result":"applied","changed":3`)
	require.Contains(t, w.RequireSuccess(apply...).Stdout, `"result":"duplicate","changed":0`)
	require.EqualValues(t, 3, w.Source("ci").Digests.Cold)
	require.Regexp(t, `hold +ci +old +3 +3 +`+hash+` +\S+@\S+ +no longer built`, w.RequireSuccess("policy", "log").Stdout)

	reactivation := weirtest.RunJSON[weirtype.PlanSummary](w, "policy", "plan", "--reactivate", hash, "--query", "old", "--out", "back.plan")[0]
	require.Contains(t, w.RequireSuccess("policy", "apply", "back.plan", "--hash", reactivation.Hash, "--reason", "mistake").Stdout, "3 rows reactivated")
	w.RequireSuccess("source", "resume", "ci")
	require.Equal(t, "running", w.Source("ci").State)
	require.Len(t, w.Targets("--status", "pending"), 4)
	require.Len(t, weirtest.RunJSON[weirtype.PolicyRecord](w, "policy", "log"), 2)
	require.Contains(t, w.RequireExitCode(exitFailure, "policy", "log", "--source", "typo").Stderr, `unknown source "typo"`)
}

func TestSuggestedCommands_UseSameDatabase(t *testing.T) {
	t.Parallel()
	w, pool := seedRetiredBacklog(t, 1)
	hash := planHold(w).Hash
	shown := w.RequireSuccess("policy", "show", "hold.plan", "--data-dir", "my data").Stdout
	require.Contains(t, shown, "weir source pause ci --data-dir 'my data'\n")
	require.Regexp(t, `weir policy apply .* --data-dir 'my data'\n`, shown)

	w.RequireSuccess("source", "pause", "ci")
	applied := w.RequireSuccess("policy", "apply", "hold.plan", "--hash", hash, "--reason", "x", "--database-url", pool.Config().ConnString()).Stdout
	require.Contains(t, applied, "weir source resume ci --database-url URL\n")
}

func TestPolicyPlan_OverwritesFileOnlyOnSuccess(t *testing.T) {
	t.Parallel()
	w, _ := seedRetiredBacklog(t, 1)
	first := planHold(w)
	showPlan := func() weirtype.PlanSummary {
		return weirtest.RunJSON[weirtype.PlanSummary](w, "policy", "show", "hold.plan")[0]
	}
	w.RequireExitCode(exitFailure, "policy", "plan", "--source", "typo", "--out", "hold.plan")
	require.Equal(t, first, showPlan())

	w.Apply(`sources: {ci: {driver: external, platform: github, queries: [old]}}`)
	require.Contains(t, w.RequireSuccess("policy", "plan", "--source", "ci", "--out", "hold.plan").Stdout, "nothing to apply")
	require.Zero(t, showPlan().Entries)
	w.RequireExitCode(exitFailure, "policy", "apply", "hold.plan", "--hash", first.Hash, "--reason", "x")
}

func TestPolicy_RejectsInvalidUsage(t *testing.T) {
	t.Parallel()
	w := weirtest.New(t)
	for _, args := range [][]string{
		{"plan", "--out", "f"},
		{"plan", "--source", "ci"},
		{"plan", "--source", "ci", "--reactivate", "h", "--out", "f"},
		{"plan", "--source", "ci", "--query", "q", "--out", "f"},
		{"plan", "--reactivate", "h", "--query", "", "--out", "f"},
		{"apply", "f", "--hash", "h"},
		{"apply", "f", "--reason", "r"},
	} {
		w.RequireExitCode(exitUsage, append([]string{"policy"}, args...)...)
	}
}

func TestPolicyApply_RollsBackAfterKill(t *testing.T) {
	t.Parallel()
	const rows = 5001 // so that one batch has been moved when the apply reaches the last row
	w, pool := seedRetiredBacklog(t, rows)
	w.RequireSuccess("source", "pause", "ci")
	apply := []string{"policy", "apply", "hold.plan", "--hash", planHold(w).Hash, "--reason", "x", "--json"}
	blockingTx, err := pool.Begin(t.Context())
	require.NoError(t, err)
	defer blockingTx.Rollback(t.Context())
	_, err = blockingTx.Exec(t.Context(), `SELECT FROM weir.ready ORDER BY target_id DESC LIMIT 1 FOR UPDATE`)
	require.NoError(t, err)

	applying := w.Start(apply...)
	testutil.WaitUntil(t, "the apply to block on the last row", func() bool {
		return queryValue[bool](t, pool, `SELECT EXISTS (SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock')`)
	})
	applying.Kill()
	require.NoError(t, blockingTx.Rollback(t.Context()))
	require.Zero(t, queryValue[int](t, pool, `SELECT count(*) FROM weir.target_queue WHERE status = 'cold'`))
	require.Empty(t, w.RequireSuccess("policy", "log").Stdout)

	text, err := os.ReadFile(filepath.Join(w.Dir, "hold.plan"))
	require.NoError(t, err)
	apply[2] = stdinName
	require.Contains(t, w.WithStdin(string(text)).RequireSuccess(apply...).Stdout, `"result":"applied","changed":5001`)
	require.Equal(t, rows, queryValue[int](t, pool, `SELECT count(*) FROM weir.policy_events`))
	require.EqualValues(t, rows, w.Source("ci").Digests.Cold)
}

func TestPolicyApply_SucceedsWhileNodeRuns(t *testing.T) {
	t.Parallel()
	w, pool := seedRetiredBacklog(t, 2)
	_, serverURL := w.Serve()
	token := weirtest.RunJSON[weirtype.IssuedToken](w, "token", "create", "--role", "operator")[0].Secret
	w = w.WithEnv("WEIR_SERVER="+serverURL, envToken+"="+token, envDatabaseURL+"=")
	w.RequireSuccess("source", "pause", "ci")
	require.Contains(t, w.RequireSuccess("policy", "apply", "hold.plan", "--hash", planHold(w).Hash, "--reason", "x").Stdout, "2 rows put on hold")
	testutil.WaitUntil(t, "the policy_apply job to complete", func() bool {
		return queryValue[string](t, pool, `SELECT state::text FROM weir.river_job WHERE kind = 'policy_apply'`) == "completed"
	})
}
