package weirtest

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/internal/testutil"
)

// ShortLease is for a test that waits for a renewal. One is due after a third of the
// lease; the remaining 8 seconds tolerate a stalled machine.
const ShortLease = 12 * time.Second

// Result is how a command ended. Code is -1 if a signal killed it.
type Result struct {
	Stdout, Stderr string
	Code           int
}

// Process is a running command. It is stopped when the test ends.
type Process struct {
	t              testing.TB
	cmd            *exec.Cmd
	stdout, stderr buffer
	exited         chan struct{}
}

// Start starts a command in the background.
func (w *Weir) Start(args ...string) *Process {
	w.t.Helper()
	p := &Process{t: w.t, cmd: w.Command(args...), exited: make(chan struct{})}
	p.cmd.Stdout, p.cmd.Stderr = &p.stdout, &p.stderr
	require.NoError(w.t, p.cmd.Start())
	go func() {
		_ = p.cmd.Wait() // ProcessState has the outcome
		close(p.exited)
	}()
	w.t.Cleanup(func() {
		if !p.Exited() {
			if r := p.Stop(); w.t.Failed() {
				w.t.Logf("weir %q wrote:\n%s%s", args, r.Stdout, r.Stderr)
			}
		}
	})
	return p
}

// Command returns a command that has not been started, for tests that wire its streams themselves.
func (w *Weir) Command(args ...string) *exec.Cmd {
	w.t.Helper()
	cmd := exec.CommandContext(context.WithoutCancel(w.t.Context()), cmp.Or(w.binary, Binary(w.t)), args...)
	cmd.Dir, cmd.Env, cmd.Stdin = w.Dir, w.env, strings.NewReader(w.stdin)
	// A killed command's children may keep its streams open. Output not read by then is lost.
	cmd.WaitDelay = 15 * time.Second
	return cmd
}

// Stdout returns what the process has written to stdout so far.
func (p *Process) Stdout() string { return p.stdout.String() }

// Stderr returns what the process has written to stderr so far.
func (p *Process) Stderr() string { return p.stderr.String() }

// Exited reports whether the process has ended.
func (p *Process) Exited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// WaitFor waits until stdout or stderr matches the regular expression, and returns
// the match and its groups.
func (p *Process) WaitFor(pattern string) (match []string) {
	p.t.Helper()
	re := regexp.MustCompile(pattern)
	testutil.WaitUntil(p.t, "output matching "+pattern, func() bool {
		exited := p.Exited()
		written := p.Stdout() + p.Stderr()
		match = re.FindStringSubmatch(written)
		require.False(p.t, match == nil && exited, "weir ended without writing %s:\n%s", pattern, written)
		return match != nil
	})
	return match
}

// Signal sends sig to the process, if it is still running.
func (p *Process) Signal(sig os.Signal) { _ = p.cmd.Process.Signal(sig) }

// Stop sends SIGTERM, and waits for the process to exit.
func (p *Process) Stop() Result {
	p.t.Helper()
	p.Signal(syscall.SIGTERM)
	return p.Wait()
}

// Kill ends the process as `kill -9` does, and waits for it.
func (p *Process) Kill() Result {
	p.t.Helper()
	p.Signal(syscall.SIGKILL)
	return p.Wait()
}

// Wait waits for the process to end.
func (p *Process) Wait() Result {
	p.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(testutil.Timeout):
		p.Signal(syscall.SIGQUIT) // it prints its goroutine stacks and exits
		<-p.exited
		p.t.Fatalf("weir %q did not end:\n%s", p.cmd.Args[1:], p.Stderr())
	}
	return Result{Stdout: p.Stdout(), Stderr: p.Stderr(), Code: p.cmd.ProcessState.ExitCode()}
}

type buffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}
