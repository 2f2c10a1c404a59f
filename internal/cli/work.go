package cli

import (
	"context"
	"errors"
	"runtime"
	"time"

	"github.com/spf13/cobra"

	"github.com/weirq/weir/client"
	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/cli/execscanner"
	"github.com/weirq/weir/internal/service"
	"github.com/weirq/weir/internal/worker"
)

const (
	// Scanners unpack whole images, so more than a few concurrent scans exhaust memory or disk.
	defaultConcurrency = 4
	workPrefetch       = 256
)

type workFlags struct {
	runner       execscanner.Options
	sources      []string
	concurrency  int
	lease, grace time.Duration
	drain        bool
	printReports bool
}

func newWorkCommand(a *app) *cobra.Command {
	var f workFlags
	cmd := &cobra.Command{
		Use:   "work [flags] -- COMMAND [ARG...]",
		Short: "Run a scanner's command on each digest",
		Long: `Run COMMAND, with no shell, once for each digest. {} in an argument stands for the digest's
reference, and {input} for the path of the report that a chained scanner reads. An image that is
in several repositories is scanned once.

The command gets a temporary directory of its own in TMPDIR, and WEIR_TARGET, WEIR_TARGET_ID,
WEIR_SOURCE, WEIR_IMAGE_PLATFORM, WEIR_INPUT, WEIR_ATTEMPT and WEIR_SCANNER. It does not get
Weir's database URL, token or account secrets.

Weir stores its stdout as the report; see "weir report". --out also keeps a copy, which is never
overwritten. Without --out the report is also printed, unless stdout is a terminal. Weir's own
line for each scan goes to stderr. With --json that line is an object on stdout, and the report
is printed to stderr.

A scan that fails, times out or writes no report counts as an attempt and is retried later. After
five consecutive failures Weir tests the command on other images, and counts no attempt unless one
succeeds. A command that cannot be started, or output that cannot be saved, stops the worker.

The first interrupt lets running scans finish, for up to --grace; the second ends them.
With --drain the exit status is 0 only if the queue was emptied and no target's last scan failed.`,
		Example: `  weir work -- syft scan registry:{} -o cyclonedx-json
  weir work --scanner grype --ok-exit 0,2 --drain -- grype sbom:{input} --fail-on high -o json`,
		RunE: func(cmd *cobra.Command, args []string) error {
			f.runner.Command = args
			if !cmd.Flags().Changed("concurrency") {
				f.concurrency = min(defaultConcurrency, runtime.GOMAXPROCS(0))
			}
			if cmd.Flags().Changed("source") && len(f.sources) == 0 {
				return usagef("--source is empty; name a source, or leave the flag out to take all")
			}
			if err := f.check(); err != nil {
				return err
			}
			c, err := a.openBackend(cmd.Context())
			if err != nil {
				return err
			}
			if f.runner.HideEnv, err = c.SecretEnv(cmd.Context()); err != nil {
				return err
			}
			return a.work(cmd.Context(), c, f)
		},
	}
	flags := cmd.Flags()
	flags.SetInterspersed(false)
	flags.StringVar(&f.runner.Scanner, "scanner", "", "`name` of the scanner; required when several are configured")
	flags.StringSliceVar(&f.sources, "source", nil, "take digests of these `sources` only (default: all; required if image sources and external sources both run)")
	flags.IntVar(&f.concurrency, "concurrency", 0, "`number` of concurrent scans (default: one per CPU, at most 4)")
	flags.DurationVar(&f.lease, "lease", weirtype.DefaultLease, "how soon others get a dead worker's targets; it is renewed while a scan runs")
	flags.DurationVar(&f.runner.Timeout, "timeout", 30*time.Minute, "the longest that one scan may take; 0 is no limit")
	flags.DurationVar(&f.grace, "grace", 20*time.Second, "how long running scans may continue after an interrupt")
	flags.IntSliceVar(&f.runner.OKExit, "ok-exit", []int{0}, "exit `codes` of a successful scan")
	flags.BoolVar(&f.runner.AllowEmptyReport, "allow-empty-report", false, "accept a scan that writes nothing to stdout")
	flags.BoolVar(&f.drain, "drain", false, "exit once nothing is due, running or being resolved")
	flags.BoolVar(&f.printReports, "print-reports", true, "print each report; set it to false when stdout is a service's log")
	flags.StringVar(&f.runner.OutDir, "out", "", "also save each scan's stdout and stderr under this `directory`")
	return cmd
}

// check validates the flags before anything is opened or created.
func (f workFlags) check() error {
	switch {
	case f.concurrency < 1 || f.concurrency > worker.MaxConcurrency:
		return usagef("--concurrency must be between 1 and %d, got %d", worker.MaxConcurrency, f.concurrency)
	case f.lease <= 0:
		return usagef("--lease must be positive, got %s", f.lease)
	case f.grace < 0:
		return usagef("--grace must not be negative, got %s", f.grace)
	}
	if err := (worker.Options{Concurrency: f.concurrency, Lease: f.lease}).Check(); err != nil {
		return usageError{err}
	}
	_, err := f.runner.Check()
	if err != nil && !errors.Is(err, execscanner.ErrStart) {
		return usageError{err}
	}
	return err
}

func (a *app) work(ctx context.Context, c service.Backend, f workFlags) (err error) {
	scannerNamed := f.runner.Scanner != ""
	if f.runner.Scanner, err = c.Scanner(ctx, f.runner.Scanner); err != nil {
		if _, invalid := errors.AsType[*client.InvalidError](err); invalid && !scannerNamed {
			return usagef("--scanner: %w", err)
		}
		return err
	}
	lines, reports := a.err, a.out
	if a.json {
		lines, reports = a.out, a.err
	}
	if f.runner.Stderr = a.err; f.printReports && !reports.IsTerminal() {
		f.runner.Stdout = reports
	}
	f.runner.Secrets = []string{a.databaseURL}
	r, err := execscanner.New(f.runner)
	if err != nil {
		return err
	}
	defer r.Close()

	journal := execscanner.NewJournal(lines, a.json)
	options := worker.Options{
		Scanner: f.runner.Scanner, Sources: f.sources, Concurrency: f.concurrency,
		Prefetch: workPrefetch, Lease: f.lease, Grace: f.grace, Logger: a.log,
		Content: client.ContentDigest, CircuitBreaker: true, OnSettled: journal.Settled, Drain: f.drain,
	}
	if !f.drain {
		a.log.Info("waiting for digests to scan", "scanner", f.runner.Scanner, "concurrency", f.concurrency)
	}
	defer context.AfterFunc(ctx, func() {
		a.log.Info("stopping once the running scans finish; interrupt again to end them now", "grace", f.grace)
	})()
	err = worker.Run(ctx, c, options, execscanner.NewHandler(getAbortContext(ctx), r, journal))

	summary := journal.Close()
	if errors.Is(err, weirtype.ErrSourcesRequired) {
		return usageError{err}
	}
	if err != nil && summary.Done == 0 {
		return err
	}
	if f.drain && err == nil && ctx.Err() == nil {
		var remaining weirtype.RemainingWork
		remaining, err = c.GetRemainingWork(ctx, f.runner.Scanner, f.sources)
		summary.Scanner, summary.Deferred = f.runner.Scanner, remaining.Deferred
	}
	for _, line := range summary.Lines() {
		a.err.Linef("%s", line)
	}
	switch {
	case err != nil || !f.drain:
		return err
	case summary.Failed > 0:
		return errReported
	}
	return ctx.Err()
}
