// Package weirtest runs the real weir binary for end-to-end tests.
//
//	func TestMain(m *testing.M) { weirtest.Main(m) }
//
//	w := weirtest.New(t).WithDatabase(pgtest.URL(t))
//	w.RequireSuccess("config", "apply", "--config", w.File("weir.yaml", "..."))
//	rows := weirtest.RunJSON[row](w, "targets")
package weirtest

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// Weir runs commands as one user, in a private working directory and home. It inherits only the
// environment variables that are needed to find programs.
type Weir struct {
	t testing.TB
	// Dir is the working directory. It also holds the home and temporary directories.
	Dir   string
	env   []string
	stdin string
	// binary replaces the binary under test if it is set.
	binary string
}

// New returns a user who has no database yet; `serve` would make a private one in Dir.
func New(t testing.TB) *Weir {
	t.Helper()
	dir := t.TempDir()
	// Under root the private PostgreSQL runs as another user, who needs search permission on the parent directory.
	require.NoError(t, os.Chmod(filepath.Dir(dir), 0o711))
	for _, sub := range []string{"home", "tmp"} {
		require.NoError(t, os.Mkdir(filepath.Join(dir, sub), 0o755))
	}
	return &Weir{t: t, Dir: dir, env: []string{
		"PATH=" + os.Getenv("PATH"),
		"WEIR_PG_BIN=" + os.Getenv("WEIR_PG_BIN"),
		"HOME=" + filepath.Join(dir, "home"),
		"XDG_DATA_HOME=" + filepath.Join(dir, "home"),
		"TMPDIR=" + filepath.Join(dir, "tmp"),
	}}
}

// WithEnv returns a copy that also has the NAME=value variables.
func (w *Weir) WithEnv(variables ...string) *Weir {
	c := *w
	c.env = slices.Concat(w.env, variables)
	return &c
}

// WithDatabase returns a copy that uses the database at url.
func (w *Weir) WithDatabase(url string) *Weir { return w.WithEnv("WEIR_DATABASE_URL=" + url) }

// WithBinary returns a copy that runs another build of weir.
func (w *Weir) WithBinary(path string) *Weir {
	c := *w
	c.binary = path
	return &c
}

// WithStdin returns a copy whose commands read text.
func (w *Weir) WithStdin(text string) *Weir {
	c := *w
	c.stdin = text
	return &c
}

// File writes a file in Dir, executable if it starts with "#!", and returns its path.
func (w *Weir) File(name, content string) string {
	w.t.Helper()
	path, mode := filepath.Join(w.Dir, name), os.FileMode(0o644)
	if strings.HasPrefix(content, "#!") {
		mode = 0o755
		// A child forked while the file is open for writing would make it fail with ETXTBSY.
		syscall.ForkLock.RLock()
		defer syscall.ForkLock.RUnlock()
	}
	require.NoError(w.t, os.WriteFile(path, []byte(content), mode))
	return path
}

// Run runs a command to its end.
func (w *Weir) Run(args ...string) Result {
	w.t.Helper()
	return w.Start(args...).Wait()
}

// RequireSuccess runs a command that must succeed.
func (w *Weir) RequireSuccess(args ...string) Result {
	w.t.Helper()
	return w.RequireExitCode(0, args...)
}

// RequireExitCode runs a command that must end with the status code.
func (w *Weir) RequireExitCode(code int, args ...string) Result {
	w.t.Helper()
	r := w.Run(args...)
	require.Equal(w.t, code, r.Code, "weir %q\nstdout:\n%s\nstderr:\n%s", args, r.Stdout, r.Stderr)
	return r
}

// RunJSON runs a command with --json, requires success, and decodes each line.
func RunJSON[T any](w *Weir, args ...string) []T {
	w.t.Helper()
	return Decode[T](w.t, w.RequireSuccess(append([]string{"--json"}, args...)...).Stdout)
}

// Decode reads JSON lines.
func Decode[T any](t testing.TB, lines string) []T {
	t.Helper()
	var items []T
	for line := range strings.Lines(lines) {
		var item T
		require.NoError(t, json.Unmarshal([]byte(line), &item), "line %q", line)
		items = append(items, item)
	}
	return items
}
