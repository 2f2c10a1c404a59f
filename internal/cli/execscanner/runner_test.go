package execscanner

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/weirq/weir/internal/testutil"
)

// newShellRunner returns a Runner for a script that gets the target as $1.
func newShellRunner(t *testing.T, script string, opts Options) *Runner {
	t.Helper()
	opts.AllowEmptyReport = true
	opts.Command = []string{"sh", "-c", script, "--", "{}"}
	r, err := New(opts)
	require.NoError(t, err)
	t.Cleanup(r.Close)
	r.killTimeout = 100 * time.Millisecond
	return r
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

func listExtensions(t *testing.T, dir string) (found []string) {
	t.Helper()
	require.NoError(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			found = append(found, filepath.Ext(path))
		}
		return err
	}))
	return found
}

// requireEnded waits for a process to be gone, or a zombie that nobody reaps.
func requireEnded(t *testing.T, pidText string) {
	t.Helper()
	pid, err := strconv.Atoi(strings.TrimSpace(pidText))
	require.NoError(t, err)
	testutil.WaitUntil(t, "the process to exit", func() bool {
		stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		return syscall.Kill(pid, 0) != nil || bytes.Contains(stat, []byte(") Z"))
	})
}

func TestNew_RejectsInvalidOptions(t *testing.T) {
	t.Parallel()
	ok := []string{"true", "{}"}
	for expected, opts := range map[string]Options{
		"no command":      {},
		"has no {}":       {Command: []string{"true", "x"}},
		"separately":      {Command: []string{"syft {}"}},
		"not found":       {Command: []string{"no-such-scanner", "{}"}},
		"0 to 255":        {Command: ok, OKExit: []int{256}},
		"negative":        {Command: ok, Timeout: -1},
		"not a directory": {Command: ok, OutDir: os.DevNull},
	} {
		_, err := New(opts)
		require.ErrorContains(t, err, expected)
	}
}

func TestRun_ReportsAreSavedAndNeverOverwritten(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	r := newShellRunner(t, `echo "$1"; echo note >&2; exit 2`, Options{OutDir: dir, Scanner: "syft", OKExit: []int{0, 2}})
	job := Job{ID: 7, Target: "localhost:5000/team/app@sha256:abc", Attempt: 1}

	first, err := r.Run(t.Context(), job)
	require.NoError(t, err)
	second, err := r.Run(t.Context(), job)
	require.NoError(t, err)
	require.NotEqual(t, first.Output, second.Output)
	require.ElementsMatch(t, []string{".out", ".out", ".stderr", ".stderr"}, listExtensions(t, dir))
	require.Equal(t, filepath.Join(dir, "syft/localhost-5000/team/app/sha256-abc"), filepath.Dir(first.Output))
	require.Equal(t, job.Target+"\n", readFile(t, first.Output))
	require.Equal(t, "note\n", readFile(t, first.Stderr))

	stored, err := json.Marshal(first)
	require.NoError(t, err)
	require.JSONEq(t, fmt.Sprintf(`{"exit_code":2,"duration_ms":%d,"output":%q,"output_sha256":"%x","output_bytes":%d,"stderr":%q}`,
		first.DurationMS, first.Output, sha256.Sum256([]byte(job.Target+"\n")), len(job.Target)+1, first.Stderr), string(stored))
}

func TestRun_EmptyOutputIsAnEmptyReport(t *testing.T) {
	t.Parallel()
	result, err := newShellRunner(t, "true", Options{OutDir: t.TempDir()}).Run(t.Context(), Job{Target: "x"})
	require.NoError(t, err)
	require.Zero(t, result.OutputBytes)
	require.Empty(t, readFile(t, result.Output))
}

func TestRun_FailedScanLeavesNoReport(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	r := newShellRunner(t, `echo half; yes | head -c 9000 >&2; printf 'denied\033[2J\r\n\377\000now' >&2; exit 3`, Options{OutDir: dir})
	result, err := r.Run(t.Context(), Job{Target: "x"})
	require.ErrorIs(t, err, ErrFailed)
	require.Equal(t, 3, result.ExitCode)
	require.Empty(t, result.Output+result.OutputSHA256)
	require.Equal(t, "half\n", readFile(t, result.FailedOutput))
	require.Regexp(t, `^[y\n]+denied \[2J \n  now$`, result.StderrTail)
	require.ElementsMatch(t, []string{".failed", ".stderr"}, listExtensions(t, dir))

	_, err = newShellRunner(t, "kill -9 $$", Options{OKExit: []int{137}}).Run(t.Context(), Job{Target: "x"})
	require.ErrorContains(t, err, "signal 9")
}

func TestRun_TargetStaysText(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	r := newShellRunner(t, `printf %s "$1"`, Options{OutDir: dir, Scanner: ".."})
	for _, target := range []string{"../../../up", "/etc/passwd", "a/../../b", "..", "-rf", "$(id); {} *\n", "é", strings.Repeat("a/", 3000), strings.Repeat("a", 400)} {
		result, err := r.Run(t.Context(), Job{Target: target})
		require.NoError(t, err)
		require.Equal(t, target, readFile(t, result.Output))
		require.Equal(t, dir, filepath.Dir(filepath.Dir(filepath.Dir(result.Output))))
	}

	echo, err := New(Options{Command: []string{"echo", "{}"}})
	require.NoError(t, err)
	defer echo.Close()
	for _, target := range []string{"--help", "a\x00b", "", strings.Repeat("a", 8<<20)} {
		_, err = echo.Run(t.Context(), Job{Target: target})
		require.ErrorIs(t, err, ErrTarget)
	}
	args, err := expandArguments([]string{"syft", "registry:{}"}, "-x", "")
	require.NoError(t, err)
	require.Equal(t, []string{"syft", "registry:-x"}, args)
}

func TestRun_Environment(t *testing.T) {
	for _, name := range []string{"WEIR_DATABASE_URL", "WEIR_TOKEN", "PGPASSWORD", "DOCKERHUB_TOKEN", "ACCOUNT_TOKEN"} {
		t.Setenv(name, "s3cret")
	}
	t.Setenv("SCANNER_SETTING", "kept")
	t.Setenv("WEIR_TARGET", "s3cret")
	var out bytes.Buffer
	r := newShellRunner(t, "env", Options{Stdout: &out, Scanner: "trivy", HideEnv: []string{"ACCOUNT_TOKEN"}})
	_, err := r.Run(t.Context(), Job{ID: 9, Target: "x", Attempt: 2})
	require.NoError(t, err)
	env := strings.SplitSeq(out.String(), "\n")
	for entry := range env {
		require.NotContains(t, entry, "s3cret")
	}
	for _, expected := range []string{"SCANNER_SETTING=kept", "WEIR_TARGET=x", "WEIR_TARGET_ID=9", "WEIR_ATTEMPT=2", "WEIR_SCANNER=trivy"} {
		require.True(t, strings.Contains(out.String(), expected+"\n"), expected)
	}
}

func TestRun_TempDirIsRemoved(t *testing.T) {
	t.Parallel()
	if os.Geteuid() == 0 {
		rerunUnprivileged(t) // read-only directories do not stop root
		return
	}
	var out bytes.Buffer
	r := newShellRunner(t, `cd "$TMPDIR" && mkdir -p a/b && touch a/b/f && chmod 0 a/b && chmod 500 a . && printf %s "$TMPDIR"`, Options{Stdout: &out})
	_, err := r.Run(t.Context(), Job{Target: "x"})
	require.NoError(t, err)
	require.Contains(t, out.String(), getRootPrefix())
	require.NoDirExists(t, out.String())
}

func rerunUnprivileged(t *testing.T) {
	t.Helper()
	self, err := os.Executable()
	require.NoError(t, err)
	program := fmt.Sprintf("/tmp/runner-%d.test", os.Getpid())
	t.Cleanup(func() { os.Remove(program) })
	require.NoError(t, exec.CommandContext(t.Context(), "install", "-m", "755", self, program).Run())

	cmd := exec.CommandContext(t.Context(), program, "-test.run=^"+t.Name()+"$")
	cmd.Dir, cmd.Env = "/", []string{"PATH=/usr/bin:/bin"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", out)
}

func TestRun_Timeout(t *testing.T) {
	t.Parallel()
	r := newShellRunner(t, `trap 'exit 0' TERM; sleep 600 & wait`, Options{Timeout: 200 * time.Millisecond})
	result, err := r.Run(t.Context(), Job{Target: "x"})
	require.ErrorIs(t, err, ErrFailed)
	require.True(t, result.TimedOut)
}

func TestRun_KillsGroupThatIgnoresSIGTERM(t *testing.T) {
	t.Parallel()
	pidFile := filepath.Join(t.TempDir(), "pid")
	r := newShellRunner(t, `trap '' TERM; sleep 600 & echo $! >"$1.new"; mv "$1.new" "$1"; wait`, Options{})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var scan errgroup.Group
	scan.Go(func() error {
		_, err := r.Run(ctx, Job{Target: pidFile})
		return err
	})
	testutil.WaitUntil(t, "the pid file", func() bool {
		_, err := os.Stat(pidFile)
		return err == nil
	})
	cancel()
	require.ErrorIs(t, scan.Wait(), context.Canceled)
	requireEnded(t, readFile(t, pidFile))
}

func TestRun_ChildrenEndWithTheCommand(t *testing.T) {
	t.Parallel()
	var out bytes.Buffer
	_, err := newShellRunner(t, `sleep 600 >/dev/null & echo $!`, Options{Stdout: &out}).Run(t.Context(), Job{Target: "x"})
	require.NoError(t, err)
	requireEnded(t, out.String())
}

func TestRun_PipeHeldOpenIsStillCopiedWhole(t *testing.T) {
	t.Parallel()
	out := &blockedWriter{resume: make(chan struct{})}
	p, err := newPipe(out, func() {})
	require.NoError(t, err)
	defer p.child.Close()
	_, err = p.child.Write(make([]byte, 4000))
	require.NoError(t, err)

	require.NoError(t, p.reader.SetReadDeadline(time.Now()))
	close(out.resume)
	require.NoError(t, p.finish())
	require.Equal(t, 4000, out.written)
}

type blockedWriter struct {
	resume  chan struct{}
	written int
}

func (w *blockedWriter) Write(p []byte) (int, error) {
	<-w.resume
	w.written += len(p)
	return len(p), nil
}

func TestRun_ConcurrentOutputIsNotInterleaved(t *testing.T) {
	t.Parallel()
	const size = 2 * spoolBytes
	var out bytes.Buffer
	r := newShellRunner(t, fmt.Sprintf(`yes "$1" | head -c %d`, size), Options{Stdout: &out})
	var scans errgroup.Group
	for _, target := range []string{"a", "b", "c"} {
		scans.Go(func() error {
			_, err := r.Run(t.Context(), Job{Target: target})
			return err
		})
	}
	require.NoError(t, scans.Wait())
	require.Equal(t, 3*size, out.Len())
	for range 3 {
		chunk := out.Next(size)
		require.Equal(t, size/2, bytes.Count(chunk, chunk[:2]))
	}
}

// The file size limit fails writes as a full disk does. It applies to the whole
// process, so this test is not parallel.
func TestRun_FullDiskIsNotSuccess(t *testing.T) {
	dir := t.TempDir()
	r := newShellRunner(t, `trap '' PIPE; head -c 2100000 /dev/zero; exit 0`, Options{OutDir: dir})
	var limit syscall.Rlimit
	require.NoError(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit))
	require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 2 << 20, Max: limit.Max}))
	result, err := r.Run(t.Context(), Job{Target: "x"})
	require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit))

	require.ErrorIs(t, err, ErrOutput)
	require.Empty(t, result.Output)
	require.Empty(t, listExtensions(t, dir))
}

func TestRun_ProgramThatCannotStart(t *testing.T) {
	t.Parallel()
	program, dir := filepath.Join(t.TempDir(), "scanner"), t.TempDir()
	require.NoError(t, os.WriteFile(program, []byte("#!/no/such/interpreter\n"), 0o755))
	r, err := New(Options{Command: []string{program, "{}"}, OutDir: dir})
	require.NoError(t, err)
	defer r.Close()
	_, err = r.Run(t.Context(), Job{Target: "x"})
	require.ErrorIs(t, err, ErrStart)
	require.Empty(t, listExtensions(t, dir))
}

func BenchmarkTrue(b *testing.B) {
	r, err := New(Options{Command: []string{"true", "{}"}, AllowEmptyReport: true, Stdout: os.Stdout, Stderr: os.Stderr})
	require.NoError(b, err)
	defer r.Close()
	b.SetParallelism(2)
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			if _, err := r.Run(b.Context(), Job{Target: "x"}); err != nil {
				b.Error(err)
			}
		}
	})
}

func TestRun_RecreatesRemovedTempRoot(t *testing.T) {
	t.Parallel()
	r := newShellRunner(t, `rm -r "${TMPDIR%/*}"`, Options{})
	for range 2 {
		_, err := r.Run(t.Context(), Job{Target: "x"})
		require.NoError(t, err)
	}
}

func TestRun_EachScanStartsWithAnEmptyPrivateDirectoryAtANewPath(t *testing.T) {
	t.Parallel()
	var out bytes.Buffer
	r := newShellRunner(t, `cd "$TMPDIR" && ls -ld . | cut -c1-10 && ls -A && pwd && eval "$1"`, Options{Stdout: &out})
	seen := map[string]bool{}
	for _, script := range []string{"true", "true", "touch .left", "chmod 777 .", `rmdir "$TMPDIR"`, "true"} {
		out.Reset()
		_, err := r.Run(t.Context(), Job{Target: script})
		require.NoError(t, err)
		lines := strings.Fields(out.String())
		require.Len(t, lines, 2)
		require.Equal(t, "drwx------", lines[0])
		require.False(t, seen[lines[1]])
		require.NoDirExists(t, lines[1])
		seen[lines[1]] = true
	}
}

func TestRun_FailsWithoutReport(t *testing.T) {
	t.Parallel()
	for _, script := range []string{`false "$1" | cat`, `echo "$(false)"`} {
		r := newShellRunner(t, script, Options{})
		r.opts.AllowEmptyReport = false
		_, err := r.Run(t.Context(), Job{Target: "x"})
		require.ErrorIs(t, err, ErrFailed)
		require.ErrorContains(t, err, "--allow-empty-report")
	}
}

func TestRun_FailsIfChildStillWritesReport(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	_, err := newShellRunner(t, `echo first; (sleep 600; echo second) &`, Options{OutDir: dir}).Run(t.Context(), Job{Target: "x"})
	require.ErrorContains(t, err, "the report is incomplete")
	require.Equal(t, []string{".failed"}, listExtensions(t, dir))
}

func TestRun_KeepsOnlyEndOfStderr(t *testing.T) {
	t.Parallel()
	result, err := newShellRunner(t, `yes | head -c 5000000 >&2; echo last >&2`, Options{OutDir: t.TempDir()}).Run(t.Context(), Job{Target: "x"})
	require.NoError(t, err)
	saved := readFile(t, result.Stderr)
	require.Less(t, len(saved), maxStderrBytes+100)
	require.True(t, strings.HasSuffix(saved, "y\nlast\n"))
	require.Empty(t, result.StderrTail, "only a failed scan stores stderr")
}

func TestRedactor_RemovesSecrets(t *testing.T) {
	t.Parallel()
	environment := []string{"MINE=account-value", "TRIVY_PASSWORD=hunter22", "PROXY=http://me:in-url@proxy", "PGHOST=localhost"}
	secrets := newRedactor(environment, []string{"MINE"}, []string{"postgres://weir:from-flag@db/weir"})
	for text, expected := range map[string]string{
		"account-value hunter22 in-url from-flag":    "[redacted] [redacted] [redacted] [redacted]",
		"GET https://me:other@localhost/v2":          "GET https://me:[redacted]@localhost/v2",
		"Authorization: Bearer abcdefghijklmnop.qrs": "Authorization: Bearer [redacted]",
		"blob?X-Amz-Signature=0123&n=1":              "blob?X-Amz-Signature=[redacted]&n=1",
		"invalid token: localhost:5000/a@sha256:ab":  "invalid token: localhost:5000/a@sha256:ab",
	} {
		require.Equal(t, expected, secrets.redact(text))
	}
}
