// Package worker is the loop that claims digests, runs a handler on each, keeps
// their leases alive and acknowledges them. It is the same over PostgreSQL and HTTP.
package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"time"

	"github.com/weirq/weir/client/weirtype"
)

// Backend is the part of service.Backend that a worker uses. An error that wraps a
// *weirtype.InvalidError is permanent; any other is retried.
type Backend interface {
	Scanner(ctx context.Context, name string) (string, error)
	Claim(ctx context.Context, request weirtype.ClaimRequest) ([]weirtype.Claim, error)
	Exchange(ctx context.Context, acks []weirtype.Ack, request weirtype.ClaimRequest) (weirtype.Receipt, []weirtype.Claim, error)
	Complete(ctx context.Context, acks []weirtype.Ack) (weirtype.Receipt, error)
	Renew(ctx context.Context, leases []weirtype.Lease, duration time.Duration) (weirtype.Receipt, error)
	Reserve(ctx context.Context, leases []weirtype.Lease, duration time.Duration) (weirtype.Receipt, error)
	AcquireContents(ctx context.Context, requests []weirtype.ContentRequest) ([]weirtype.Content, error)
	UploadReport(ctx context.Context, lease weirtype.Lease, content io.Reader, size int64) (weirtype.StoredReport, error)
	CopyInput(ctx context.Context, output io.Writer, lease weirtype.Lease) error
	SelectProbe(ctx context.Context, request weirtype.ProbeRequest) (weirtype.Probe, error)
	GetRemainingWork(ctx context.Context, scanner string, sources []string) (weirtype.RemainingWork, error)
}

// MaxConcurrency bounds Options.Concurrency.
const MaxConcurrency = 10_000

const minLease = 100 * time.Millisecond

// Options are the settings of one Run. The zero value is usable.
type Options struct {
	// Scanner may be empty if only one is configured.
	Scanner string
	// Sources limits the work to these. Empty means every source.
	Sources []string
	// Owner names this worker to operators; the default is host:pid.
	Owner string
	// Concurrency is how many handlers run concurrently; the default is 1.
	Concurrency int
	// Prefetch is the maximum number of claims to hold beyond Concurrency. The worker
	// holds no more claims than it finished in the previous 250 ms.
	Prefetch int
	// Lease is weirtype.DefaultLease if 0.
	Lease time.Duration
	// Grace is how long running handlers may continue after the context has ended.
	Grace time.Duration
	// Drain makes Run return when nothing is due, being scanned or being resolved.
	Drain bool
	// CircuitBreaker keeps a scanner that fails on every target from incrementing attempts.
	CircuitBreaker bool
	// Content, if set, names a target's content, or returns "" if it has none. The
	// handler then runs only for content that this scanner has no fresh result for.
	Content func(target string) string
	// OnSettled is called for every claim that has ended. It must not block.
	OnSettled func(Settled)
	// Logger is slog.Default() if nil.
	Logger *slog.Logger
}

// Settled is how one claim ended.
type Settled struct {
	weirtype.Claim
	// Outcome is empty for a claim that was reserved.
	Outcome weirtype.Outcome
	// Err is what the handler returned.
	Err error
	// Shared means that the handler did not run: the content was scanned already
	// (the outcome is done) or is being scanned (released).
	Shared bool
	// Rejected means that the lease was lost and the outcome does not count.
	Rejected bool
}

// Check returns the error with which Run would reject the options.
func (o Options) Check() error { return o.applyDefaults() }

func (o *Options) applyDefaults() error {
	host, _ := os.Hostname()
	o.Owner = cmp.Or(o.Owner, fmt.Sprintf("%s:%d", host, os.Getpid()))
	o.Concurrency, o.Lease = cmp.Or(o.Concurrency, 1), cmp.Or(o.Lease, weirtype.DefaultLease)
	o.Logger = cmp.Or(o.Logger, slog.Default())
	switch {
	case o.Concurrency < 1 || o.Concurrency > MaxConcurrency:
		return weirtype.Invalidf("the concurrency is %d; it must be from 1 to %d", o.Concurrency, MaxConcurrency)
	case o.Prefetch < 0 || o.Prefetch > MaxConcurrency:
		return weirtype.Invalidf("the prefetch is %d; it must be from 0 to %d", o.Prefetch, MaxConcurrency)
	case o.Lease < minLease || o.Lease > weirtype.MaxLease:
		return weirtype.Invalidf("the lease is %s; it must be from %s to %s", o.Lease, minLease, weirtype.MaxLease)
	}
	return nil
}

// Run works until ctx ends or, with Drain, the queue is empty, and then returns
// nil once every handler has returned and every claim is settled. It retries while
// the backend is unavailable. It returns an error if the backend rejects a request, a
// handler calls Stop, or Drain and CircuitBreaker are set and every scan keeps failing.
// Without Options.Scanner, the backend must be available at the start, to name the scanner.
func Run(ctx context.Context, backend Backend, opts Options, handler Handler) error {
	if err := opts.applyDefaults(); err != nil {
		return err
	}
	scanner, err := backend.Scanner(ctx, opts.Scanner)
	// After a transient error, the first claim validates a given name.
	if _, isRejected := errors.AsType[*weirtype.InvalidError](err); isRejected || (err != nil && opts.Scanner == "") {
		return err
	}
	opts.Scanner = cmp.Or(scanner, opts.Scanner)
	return runLoop(ctx, backend, opts, handler)
}
