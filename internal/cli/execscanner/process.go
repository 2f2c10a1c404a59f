package execscanner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"
)

// outputTimeout is how long a command's children, such as a tee, may continue to write after
// it has exited.
const outputTimeout = time.Second

// exitStatus is how a command ended.
type exitStatus struct {
	code     int
	signal   syscall.Signal
	timedOut bool
	// truncated means that a child process still had stdout open after outputTimeout.
	truncated bool
}

// execute runs the command in a process group of its own and copies its output.
// The error is ErrStart, ErrTarget, ErrOutput, or ctx's if that stopped the command.
func (r *Runner) execute(ctx context.Context, args, env []string, stdout, stderr io.Writer) (exitStatus, error) {
	runCtx, abort := context.WithCancel(ctx)
	defer abort()
	if r.opts.Timeout > 0 {
		var cancel context.CancelFunc
		runCtx, cancel = context.WithTimeout(runCtx, r.opts.Timeout)
		defer cancel()
	}

	outPipe, err := newPipe(stdout, abort)
	if err != nil {
		return exitStatus{}, fmt.Errorf("%w: %w", ErrStart, err)
	}
	errPipe, err := newPipe(stderr, abort)
	if err != nil {
		outPipe.child.Close()
		return exitStatus{}, fmt.Errorf("%w: %w", ErrStart, err)
	}
	cmd := &exec.Cmd{Path: r.program, Args: args, Env: env, Stdout: outPipe.child, Stderr: errPipe.child, SysProcAttr: &syscall.SysProcAttr{Setpgid: true}}

	err = cmd.Start()
	outPipe.child.Close()
	errPipe.child.Close()
	if err != nil {
		if errors.Is(err, syscall.E2BIG) {
			return exitStatus{}, fmt.Errorf("%w: %w", ErrTarget, err)
		}
		return exitStatus{}, fmt.Errorf("%w: %w", ErrStart, err)
	}
	defer r.watchdog.watchGroup(cmd.Process.Pid)()
	terminated := make(chan struct{})
	stopWatchingContext := context.AfterFunc(runCtx, func() {
		defer close(terminated)
		r.terminateGroup(cmd.Process.Pid)
	})
	err = cmd.Wait()

	interrupted := !stopWatchingContext()
	if interrupted {
		<-terminated
	} else {
		deadline := time.Now().Add(outputTimeout)
		outPipe.waitForEOF(deadline)
		errPipe.waitForEOF(deadline)
		_ = outPipe.finish() // before the group is terminated, which would close the pipe
		r.terminateGroup(cmd.Process.Pid)
	}
	copyErr := cmp.Or(outPipe.finish(), errPipe.finish())
	if cmd.ProcessState == nil {
		return exitStatus{}, fmt.Errorf("%w: %w", ErrStart, err)
	}

	end := getExitStatus(cmd.ProcessState)
	switch {
	case copyErr != nil:
		return end, fmt.Errorf("%w: %w", ErrOutput, copyErr)
	case interrupted && ctx.Err() != nil:
		return end, ctx.Err()
	}
	end.timedOut, end.truncated = interrupted, outPipe.truncated
	return end, nil
}

func getExitStatus(state *os.ProcessState) exitStatus {
	if status := state.Sys().(syscall.WaitStatus); status.Signaled() {
		return exitStatus{code: 128 + int(status.Signal()), signal: status.Signal()}
	}
	return exitStatus{code: state.ExitCode()}
}

// terminateGroup sends SIGTERM to a process group, and SIGKILL to the processes that remain after killTimeout.
func (r *Runner) terminateGroup(group int) {
	if syscall.Kill(-group, syscall.SIGTERM) != nil {
		return
	}
	for deadline := time.Now().Add(r.killTimeout); time.Now().Before(deadline); {
		time.Sleep(10 * time.Millisecond)
		if syscall.Kill(-group, 0) != nil {
			return
		}
	}
	_ = syscall.Kill(-group, syscall.SIGKILL)
}
