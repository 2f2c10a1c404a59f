package e2e_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/internal/cli/execscanner"
	"github.com/weirq/weir/internal/core/queue"
	"github.com/weirq/weir/internal/provider/dockerhub/fakehub"
	"github.com/weirq/weir/internal/testutil"
	"github.com/weirq/weir/internal/testutil/weirtest"
)

const (
	// hubConfig has no external source, so a worker needs no --source.
	hubConfig = `
sources:
  hub:
    url: http://127.0.0.1:1
    accounts: [{username: me, token_env: MY_HUB_TOKEN}]
    queries: [nginx, redis]
`

	attemptSumQuery = "SELECT sum(attempts) FROM weir.targets"
	lastResultQuery = "SELECT result FROM weir.results ORDER BY finished_at DESC LIMIT 1"

	// scriptWithChild starts a child that would outlive it, and waits.
	scriptWithChild = "#!/bin/sh\nsleep 600 &\necho $! > child\nwait\n"
	// blockingScript runs until the file "go" exists.
	blockingScript = "#!/bin/sh\necho \"$1\" >> started\nuntil [ -e go ]; do sleep 0.05; done\necho report\n"
)

func TestWork_PassesTargetsWithoutShell(t *testing.T) {
	t.Parallel()
	w, _ := newConfiguredWeir(t, ciConfig)
	const target = "a b; touch injected $(touch injected) *"
	w.RequireSuccess("enqueue", "--source", "ci", target)

	r := w.RequireSuccess("work", "--drain", "--", "printf", "[%s]", "x:{}")
	require.Equal(t, "[x:"+target+"]", r.Stdout)
	require.Contains(t, r.Stderr, "1 done, 0 failed")
	require.NoFileExists(t, filepath.Join(w.Dir, "injected"))
}

func TestWork_RejectsWrongUsageBeforeConnecting(t *testing.T) {
	t.Parallel()
	w := weirtest.New(t)
	for hint, args := range map[string][]string{
		"no command":   {},
		"no {}":        {"--", "echo", "target"},
		"separately":   {"--", "echo {}"},
		"concurrency":  {"--concurrency", "0", "--", "echo", "{}"},
		"lease is 1ms": {"--lease", "1ms", "--", "echo", "{}"},
		"0 to 255":     {"--ok-exit", "300", "--", "echo", "{}"},
	} {
		require.Contains(t, w.RequireExitCode(exitUsage, append([]string{"work"}, args...)...).Stderr, hint)
	}
}

func TestWork_NeedsAScannerWhenThereAreSeveral(t *testing.T) {
	t.Parallel()
	w, _ := newConfiguredWeir(t, "scanners: [syft, trivy]"+hubConfig)
	enqueueDigests(w, 1)
	require.Contains(t, w.RequireExitCode(exitUsage, "work", "--drain", "--", "echo", "{}").Stderr, "syft, trivy")

	require.Equal(t, "syft\n", w.RequireSuccess("work", "--scanner", "syft", "--drain", "--", "sh", "-c", "echo $WEIR_SCANNER", "{}").Stdout)
	require.Equal(t, map[string]queue.Counts{"syft": {Done: 1}, "trivy": {Pending: 1}}, w.Source("hub").Scanners)
}

func TestWork_KeepsSecretsFromTheCommand(t *testing.T) {
	t.Parallel()
	w, _ := newConfiguredWeir(t, hubConfig)
	enqueueDigests(w, 1)
	w = w.WithEnv("MY_HUB_TOKEN=marker", "DOCKERHUB_TOKEN=marker", "WEIR_TOKEN=marker", "PGPASSWORD=marker", "SYFT_SCOPE=all-layers")

	env := w.RequireSuccess("work", "--drain", "--", "sh", "-c", "env", "{}").Stdout
	require.Contains(t, env, "SYFT_SCOPE=all-layers")
	require.NotContains(t, env, "marker")
	require.NotContains(t, env, "postgres://")
}

func TestWork_TakesOnlyTheNamedSources(t *testing.T) {
	t.Parallel()
	w, _ := newConfiguredWeir(t, "sources: {a: {driver: external, platform: ci}, b: {driver: external, platform: ci}}")
	w.RequireSuccess("enqueue", "--source", "a", "one")
	w.RequireSuccess("enqueue", "--source", "b", "two")
	scan := []string{"--drain", "--", "sh", "-c", `echo "$WEIR_SOURCE $0"`, "{}"}

	require.Contains(t, w.RequireExitCode(exitUsage, append([]string{"work", "--source", ""}, scan...)...).Stderr, "--source is empty")
	require.Contains(t, w.RequireExitCode(exitFailure, append([]string{"work", "--source", "c"}, scan...)...).Stderr, `unknown source "c"; expected one of: a, b`)
	require.Equal(t, "b two\n", w.RequireSuccess(append([]string{"work", "--source", "b"}, scan...)...).Stdout)
	require.Equal(t, queue.Counts{Pending: 1}, w.Source("a").Digests)
}

func TestWork_RemovesTheTemporaryDirectory(t *testing.T) {
	t.Parallel()
	w, _ := newConfiguredWeir(t, hubConfig)
	enqueueDigests(w, 1)
	dir := w.RequireSuccess("work", "--drain", "--", "sh", "-c", `touch "$TMPDIR/layer" && printf %s "$TMPDIR"`, "{}").Stdout
	require.Equal(t, filepath.Join(w.Dir, "tmp"), filepath.Dir(filepath.Dir(dir)))
	require.NoDirExists(t, filepath.Dir(dir))
}

func TestWork_RemovesWhatAKilledWorkerLeftButNotWhatALiveOneUses(t *testing.T) {
	t.Parallel()
	w, _ := newConfiguredWeir(t, hubConfig)
	enqueueDigests(w, 3)
	unpack := func(n int) (*weirtest.Process, string) {
		p := w.Start("work", "--concurrency", "1", "--lease", "1h", "--grace", "0s", "--", "sh", "-c", `touch "$TMPDIR/$1"; exec sleep 600`, "{}", fmt.Sprint("layer", n))
		var layers []string
		testutil.WaitUntil(t, "a scan unpacks a layer", func() bool {
			layers, _ = filepath.Glob(filepath.Join(w.Dir, "tmp", "*", "*", fmt.Sprint("layer", n)))
			return len(layers) > 0
		})
		return p, layers[0]
	}
	_, inUse := unpack(1)
	killed, abandonedPath := unpack(2)
	killed.Kill()
	require.FileExists(t, abandonedPath)

	unpack(3)
	require.NoFileExists(t, abandonedPath)
	require.FileExists(t, inUse)
}

func TestWork_RecordsReportsAndNeverOverwritesOne(t *testing.T) {
	t.Parallel()
	w, pool := newConfiguredWeir(t, hubConfig)
	enqueueDigests(w, 1)
	args := []string{"work", "--json", "--drain", "--out", "reports", "--", "sh", "-c", `echo "try $WEIR_ATTEMPT"; echo note >&2; [ $WEIR_ATTEMPT = 2 ]`, "{}"}

	require.Contains(t, w.RequireExitCode(exitFailure, args...).Stderr, "0 done, 1 failed")
	first := queryValue[execscanner.Result](t, pool, lastResultQuery)
	require.Equal(t, 1, first.ExitCode)
	require.Equal(t, queue.Counts{Deferred: 1}, w.Source("hub").Digests)

	_, err := pool.Exec(t.Context(), "UPDATE weir.ready SET due_at = '2000-01-01'; UPDATE weir.target_queue SET due_at = '2000-01-01'")
	require.NoError(t, err)
	entries := weirtest.Decode[execscanner.Entry](t, w.RequireSuccess(args...).Stdout)
	second := queryValue[execscanner.Result](t, pool, lastResultQuery)
	require.Len(t, entries, 1)
	require.Equal(t, second, *entries[0].Result)
	require.Equal(t, fmt.Sprintf("%x", sha256.Sum256([]byte("try 2\n"))), second.OutputSHA256)
	for path, expected := range map[string]string{first.FailedOutput: "try 1\n", second.Output: "try 2\n", second.Stderr: "note\n"} {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		require.Equal(t, expected, string(text))
	}
}

func TestWork_TakesListedExitCodesForSuccess(t *testing.T) {
	t.Parallel()
	w, pool := newConfiguredWeir(t, hubConfig)
	enqueueDigests(w, 1)
	r := w.RequireSuccess("work", "--drain", "--ok-exit", "0,2", "--allow-empty-report", "--", "sh", "-c", "exit 2", "{}")
	require.Equal(t, queue.Counts{Done: 1}, w.Source("hub").Digests)
	require.Equal(t, 2, queryValue[execscanner.Result](t, pool, lastResultQuery).ExitCode)
	require.Contains(t, r.Stderr, "1 scan gave empty output")
}

func TestWork_ScansAMirroredImageOnce(t *testing.T) {
	t.Parallel()
	w, _ := newConfiguredWeir(t, hubConfig)
	digest := fakehub.Digest("image")
	w.RequireSuccess("enqueue", "team/a@"+digest, "team/b@"+digest, "team/c@"+digest)
	require.Equal(t, 1, strings.Count(w.RequireSuccess("work", "--drain", "--", "echo", "{}").Stdout, digest))
	require.Equal(t, queue.Counts{Done: 3}, w.Source("hub").Digests)
}

func TestWork_FailsOneBadImageAndScansTheRest(t *testing.T) {
	t.Parallel()
	w, _ := newConfiguredWeir(t, "sources: {ci: {driver: external, scan: {max_attempts: 1}}}")
	w.RequireSuccess("enqueue", "--source", "ci", "a", "b", "bad", "c")
	r := w.RequireExitCode(exitFailure, "work", "--drain", "--", "sh", "-c", `[ "$0" != bad ] || { echo no such layer >&2; exit 3; }; echo report`, "{}")
	require.Contains(t, r.Stderr, "exit code 3: no such layer")
	require.Equal(t, queue.Counts{Done: 3, Failed: 1}, w.Source("ci").Digests)
}

func TestWork_MistypedCommandKeepsAttempts(t *testing.T) {
	t.Parallel()
	w, pool := newConfiguredWeir(t, strings.Replace(hubConfig, "    queries:", "    scan: {max_attempts: 1}\n    queries:", 1))
	enqueueDigests(w, 10_000)
	for cause, command := range map[string][]string{
		"cannot start the command: exec": {"sfyt", "{}"},
		"no such file or directory":      {w.File("scanner", "#!/no/such/interpreter\n"), "{}"},
		"every scan is failing":          {"sh", "-c", "echo unknown flag --ouptut >&2; exit 1", "{}"},
	} {
		require.Contains(t, w.RequireExitCode(exitFailure, append([]string{"work", "--drain", "--"}, command...)...).Stderr, cause)
		require.Equal(t, queue.Counts{Pending: 10_000}, w.Source("hub").Digests)
		require.Zero(t, queryValue[int](t, pool, attemptSumQuery))
	}
}

func TestWork_StopsWhenItCannotSaveOutput(t *testing.T) {
	t.Parallel()
	w, pool := newConfiguredWeir(t, hubConfig)
	enqueueDigests(w, 3)
	w.File("default", "a file where the scanner's directory belongs")
	require.Contains(t, w.RequireExitCode(exitFailure, "work", "--out", ".", "--", "echo", "{}").Stderr, "cannot save")
	require.Equal(t, queue.Counts{Pending: 3}, w.Source("hub").Digests)
	require.Zero(t, queryValue[int](t, pool, attemptSumQuery))
}

func TestWork_RenewsTheLeaseWhileAScanRuns(t *testing.T) {
	t.Parallel()
	w, pool := newConfiguredWeir(t, hubConfig)
	enqueueDigests(w, 1)
	p := w.Start("work", "--drain", "--lease", weirtest.ShortLease.String(), "--", w.File("scanner", blockingScript), "{}")
	waitForLine(t, w, "started")
	testutil.WaitUntil(t, "the first lease's end to pass", func() bool {
		return queryValue[bool](t, pool, fmt.Sprintf("SELECT now() > claimed_at + '%s' FROM weir.leases", weirtest.ShortLease))
	})
	w.File("go", "")
	require.Equal(t, "report\n", p.Wait().Stdout)
	require.Equal(t, queue.Counts{Done: 1}, w.Source("hub").Digests)
}

func TestWork_EndsTheProcessGroupOnTimeout(t *testing.T) {
	t.Parallel()
	w, pool := newConfiguredWeir(t, hubConfig)
	enqueueDigests(w, 1)
	require.Contains(t, w.RequireExitCode(exitFailure, "work", "--drain", "--timeout", "8s", "--", w.File("scanner", scriptWithChild), "{}").Stderr, "timed out")
	waitForExit(t, waitForLine(t, w, "child"))
	require.True(t, queryValue[execscanner.Result](t, pool, lastResultQuery).TimedOut)
}

func TestWork_EndsTheProcessGroupWhenTheLeaseIsLost(t *testing.T) {
	t.Parallel()
	w, pool := newConfiguredWeir(t, hubConfig)
	enqueueDigests(w, 1)
	p := w.Start("work", "--lease", weirtest.ShortLease.String(), "--", w.File("scanner", scriptWithChild), "{}")
	child := waitForLine(t, w, "child")
	_, err := pool.Exec(t.Context(), "UPDATE weir.leases SET token = gen_random_uuid(), expires_at = now() + interval '1h'")
	require.NoError(t, err)
	waitForExit(t, child)
	p.WaitFor("does not count")
	require.Zero(t, queryValue[int](t, pool, "SELECT count(*) FROM weir.results"))
}

func TestWork_FirstSignalLetsScanFinish(t *testing.T) {
	t.Parallel()
	w, _ := newConfiguredWeir(t, hubConfig)
	enqueueDigests(w, 3)
	p := w.Start("work", "--concurrency", "1", "--grace", "10m", "--", w.File("scanner", blockingScript), "{}")
	waitForLine(t, w, "started")
	p.Signal(syscall.SIGINT)
	p.WaitFor("interrupt again")
	w.File("go", "")
	require.Equal(t, exitOK, p.Wait().Code)
	require.Equal(t, queue.Counts{Done: 1, Pending: 2}, w.Source("hub").Digests)
}

func TestWork_SecondSignalEndsScan(t *testing.T) {
	t.Parallel()
	w, _ := newConfiguredWeir(t, hubConfig)
	enqueueDigests(w, 1)
	p := w.Start("work", "--drain", "--grace", "10m", "--", w.File("scanner", scriptWithChild), "{}")
	child := waitForLine(t, w, "child")
	p.Signal(syscall.SIGINT)
	p.WaitFor("interrupt again")
	p.Signal(syscall.SIGINT)
	require.Equal(t, exitFailure, p.Wait().Code)
	waitForExit(t, child)
}

func TestWork_RequiresSourceWhenBothKindsRun(t *testing.T) {
	t.Parallel()
	w, _ := newConfiguredWeir(t, offlineConfig)
	w.RequireSuccess("enqueue", "--source", "ci", "redis")
	result := w.RequireExitCode(exitUsage, "work", "--drain", "--", "echo", "{}")
	require.Contains(t, result.Stderr, "--source hub for images, or --source ci for external targets")
	require.Empty(t, result.Stdout)
}

func TestWork_StoresRedactedStderrAndReportsDeferredTargets(t *testing.T) {
	t.Parallel()
	w, pool := newConfiguredWeir(t, hubConfig)
	enqueueDigests(w, 1)
	result := w.WithEnv("SYFT_REGISTRY_AUTH_PASSWORD=hunter22").RequireExitCode(exitFailure,
		"work", "--drain", "--", "sh", "-c", `echo "denied for $SYFT_REGISTRY_AUTH_PASSWORD" >&2; false "$0" | cat`, "{}")
	require.Contains(t, result.Stderr, "--allow-empty-report")
	require.Contains(t, result.Stderr, "1 target of source hub left deferred. To retry now: weir rescan --status deferred --source hub --scanner default")
	require.Equal(t, "denied for [redacted]", queryValue[execscanner.Result](t, pool, lastResultQuery).StderrTail)
}

func TestWork_KillsDescendantsAfterSIGKILL(t *testing.T) {
	t.Parallel()
	w, _ := newConfiguredWeir(t, hubConfig)
	enqueueDigests(w, 1)
	script := "#!/bin/sh\nenv -i sleep 600 &\necho $! > child\n"
	pidFiles := []string{"child"}
	if runtime.GOOS == "linux" {
		script += "setsid sh -c 'echo $$ > daemon; exec sleep 600' &\n"
		pidFiles = append(pidFiles, "daemon")
	}
	process := w.Start("work", "--", w.File("scanner", script+"wait\n"), "{}")
	var pids []string
	for _, name := range pidFiles {
		pids = append(pids, waitForLine(t, w, name))
	}
	process.Signal(syscall.SIGKILL)
	for _, pid := range pids {
		waitForExit(t, pid)
	}
}
