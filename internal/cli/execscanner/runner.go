// Package execscanner is the handler of `weir work`: it runs a scanner's command for
// each target, saves the output, and keeps a journal of the outcomes.
package execscanner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/weirq/weir/client/weirtype"
)

// Every error of Run but those of its context and its Job's functions wraps one of these.
var (
	// ErrFailed means that the scan ran and failed or timed out.
	ErrFailed = errors.New("the scan failed")
	// ErrTarget means that this target can never be given to the command.
	ErrTarget = errors.New("the target cannot be passed to the command")
	// ErrStart means that the command did not start, for a reason unrelated to the target.
	ErrStart = errors.New("cannot start the command")
	// ErrOutput means that the output was not saved completely, as on a full disk.
	ErrOutput = errors.New("cannot save the scan's output")
)

// Options describes a scanner.
type Options struct {
	// Command is the program and its arguments, in which each {} becomes the target
	// and each {input} the path of a chained scanner's input.
	Command []string
	// Scanner is the scanner's name, for WEIR_SCANNER and the layout of OutDir.
	Scanner string
	// Timeout bounds one scan. Zero means no timeout.
	Timeout time.Duration
	// OKExit lists the exit codes of a successful scan. The default is 0.
	OKExit []int
	// OutDir is where output is saved; see Result.Output.
	OutDir string
	// Stdout and Stderr receive the output when there is no OutDir, each scan's in
	// one piece when it ends. Nil discards.
	Stdout, Stderr io.Writer
	// HideEnv names variables to omit from the command's environment, besides Weir's own secrets
	// and PostgreSQL's connection settings.
	HideEnv []string
	// Secrets are further values to remove from Result.StderrTail.
	Secrets []string
	// AllowEmptyReport accepts a scan whose stdout is empty or only white space.
	AllowEmptyReport bool
}

// Job is one attempt at one target.
type Job struct {
	weirtype.Claim
	// DiscardOutput means that the output is neither saved nor printed.
	DiscardOutput bool
	// SaveInput writes the input to a path. It is required if the claim has an input.
	SaveInput func(context.Context, string) error
	// StoreReport, if set, receives a successful scan's stdout unless that is empty. Run returns its error.
	StoreReport func(context.Context, io.Reader) (weirtype.StoredReport, error)
}

// Result describes a scan. Its JSON form is what Weir stores.
type Result struct {
	// ExitCode is 128 plus the signal's number if a signal ended the command.
	ExitCode   int   `json:"exit_code"`
	DurationMS int64 `json:"duration_ms"`
	TimedOut   bool  `json:"timed_out,omitempty"`
	// Output is the absolute path of a successful scan's standard output:
	// OutDir/SCANNER/REPOSITORY/sha256-HEX/TIME-ATTEMPT-RANDOM.out. The name ends in
	// .partial until the file is whole and on disk.
	Output string `json:"output,omitempty"`
	// OutputSHA256 is the checksum of a successful scan's standard output, in hex.
	OutputSHA256 string `json:"output_sha256,omitempty"`
	OutputBytes  int64  `json:"output_bytes"`
	// FailedOutput is the .failed file that holds what a failed scan printed, if anything.
	FailedOutput string `json:"failed_output,omitempty"`
	// Stderr is the .stderr file that holds the end of the standard error, if there was any.
	Stderr string `json:"stderr,omitempty"`
	// Error is the cause of a failed scan.
	Error string `json:"error,omitempty"`
	// StderrTail is the end of a failed scan's standard error, without the worker's secrets.
	StderrTail string `json:"stderr_tail,omitempty"`
}

// Runner runs scans. It is safe for concurrent use.
type Runner struct {
	opts    Options
	program string
	env     []string
	// killTimeout is how long a process has between SIGTERM and SIGKILL.
	killTimeout time.Duration
	printMu     sync.Mutex
	tempDirs    tempDirectories
	watchdog    *watchdog
	secrets     redactor
}

// Check rejects invalid options and returns the program's path. It creates nothing.
func (o Options) Check() (program string, err error) {
	if err := checkCommand(o.Command); err != nil {
		return "", err
	}
	if o.Timeout < 0 {
		return "", fmt.Errorf("--timeout must not be negative, got %s", o.Timeout)
	}
	if slices.ContainsFunc(o.OKExit, func(code int) bool { return code < 0 || code > 255 }) {
		return "", fmt.Errorf("--ok-exit takes exit codes from 0 to 255, got %v", o.OKExit)
	}
	if program, err = exec.LookPath(o.Command[0]); err != nil {
		return "", fmt.Errorf("%w: %w", ErrStart, err)
	}
	return program, nil
}

// New checks the options, creates OutDir, and removes what killed Runners left in TMPDIR.
func New(opts Options) (*Runner, error) {
	program, err := opts.Check()
	if err != nil {
		return nil, err
	}
	if len(opts.OKExit) == 0 {
		opts.OKExit = []int{0}
	}
	if opts.OutDir != "" {
		if opts.OutDir, err = filepath.Abs(opts.OutDir); err == nil {
			err = makeDurableDir(opts.OutDir)
		}
		if err != nil {
			return nil, fmt.Errorf("%w: %w", ErrOutput, err)
		}
	}
	removeAbandonedRoots(os.TempDir())
	opts.Scanner = cmp.Or(opts.Scanner, "default")
	watchdog, err := startWatchdog()
	if err != nil {
		return nil, fmt.Errorf("start the watchdog process: %w", err)
	}
	return &Runner{
		opts: opts, program: program, env: removeSecrets(os.Environ(), opts.HideEnv), killTimeout: 5 * time.Second,
		watchdog: watchdog, secrets: newRedactor(os.Environ(), opts.HideEnv, opts.Secrets),
	}, nil
}

// Close kills any process that a scan left behind and removes the temporary
// directories. No scan may be running.
func (r *Runner) Close() {
	r.watchdog.close()
	r.tempDirs.close()
}

// Run scans one target. A nil error means that the command exited with an
// accepted code and that all its output is saved. When Run returns, the command's
// process group has ended and its temporary directory is gone.
func (r *Runner) Run(ctx context.Context, job Job) (Result, error) {
	if err := ctx.Err(); err != nil {
		return Result{}, err
	}
	tempDir, err := r.tempDirs.create()
	if err != nil {
		return Result{}, fmt.Errorf("%w: make its directory in TMPDIR: %w", ErrStart, err)
	}
	defer removeTempDir(tempDir)
	var inputPath string
	if job.InputSHA256 != "" {
		inputPath = filepath.Join(tempDir, "input")
		if err := job.SaveInput(ctx, inputPath); err != nil {
			return Result{}, err
		}
	}
	args, err := expandArguments(r.opts.Command, job.Target, inputPath)
	if err != nil {
		return Result{}, err
	}

	started := time.Now()
	out := r.newOutput(job)
	defer out.release()
	var stderr tailBuffer
	status, err := r.execute(ctx, args, r.buildEnvironment(job, tempDir, inputPath), out.stdout, &stderr)
	if errors.Is(err, ErrStart) || errors.Is(err, ErrTarget) {
		return Result{}, err
	}
	result := Result{
		ExitCode:    status.code,
		DurationMS:  time.Since(started).Milliseconds(),
		TimedOut:    status.timedOut,
		OutputBytes: out.stdout.size,
	}
	if errors.Is(err, ErrOutput) {
		return result, err
	}
	if err == nil {
		if err = r.checkStatus(status, out.stdout.hasContent); err != nil {
			result.Error, result.StderrTail = err.Error(), stderr.formatTail(r.secrets)
		}
	}
	if err == nil && out.stdout.size > 0 && job.StoreReport != nil {
		if _, err = job.StoreReport(ctx, out.stdout.newReader()); errors.Is(err, weirtype.ErrReportTooLarge) {
			err = fmt.Errorf("%w: stdout is %d bytes: %w", ErrFailed, out.stdout.size, err)
			result.Error = err.Error()
		}
	}
	if _, saveErr := out.stderr.Write(stderr.getBytes()); saveErr != nil {
		return result, fmt.Errorf("%w: %w", ErrOutput, saveErr)
	}
	if saveErr := out.save(&result, err == nil); saveErr != nil {
		return result, fmt.Errorf("%w: %w", ErrOutput, saveErr)
	}
	if err == nil {
		result.OutputSHA256 = out.stdout.getChecksum()
	}
	return result, err
}

func (r *Runner) checkStatus(status exitStatus, hasReport bool) error {
	switch {
	case status.timedOut:
		return fmt.Errorf("%w: timed out after %s", ErrFailed, r.opts.Timeout)
	case status.signal != 0:
		return fmt.Errorf("%w: ended by signal %d (%s)", ErrFailed, int(status.signal), status.signal)
	case !slices.Contains(r.opts.OKExit, status.code):
		return fmt.Errorf("%w: exit code %d", ErrFailed, status.code)
	case status.truncated:
		return fmt.Errorf("%w: the report is incomplete: a child process still had stdout open %s after the command exited", ErrFailed, outputTimeout)
	case !hasReport && !r.opts.AllowEmptyReport:
		return fmt.Errorf("%w: the command wrote no report to stdout; if that is expected, pass --allow-empty-report", ErrFailed)
	}
	return nil
}
