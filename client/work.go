package client

import (
	"context"
	"log/slog"
	"strings"
	"time"

	"github.com/weirq/weir/internal/worker"
)

// Job is the argument of a [Handler]: a [Claim], and the flag Probe (see [ProtectBacklog]).
// Its method WriteReport stores a report, OpenInput reads a chained scanner's input, and
// Reserve defers the result to another time or process.
type Job = worker.Job

// Handler scans one target. Its context ends when the lease is lost or the worker
// stops. The result, which may be nil, is stored as JSON of up to 64 KiB. A nil
// error means done. An error or a panic counts as an attempt and the target is retried
// later, unless the error comes from [Fail], [Release] or [Stop].
type Handler = worker.Handler

// Settled is how one claim ended; see [OnSettled].
type Settled = worker.Settled

// Fail returns an error that marks the target failed without further attempts.
func Fail(cause error) error { return worker.Fail(cause) }

// Release returns an error that returns the target to the queue for d, with attempts unchanged.
func Release(d time.Duration) error { return worker.Release(d) }

// Stop returns an error that releases the target and makes Work return cause.
func Stop(cause error) error { return worker.Stop(cause) }

// Work claims digests, runs handler on each, renews their leases and acknowledges
// them. It retries while the database or server is unreachable. When ctx ends it cancels
// the handlers, releases what they did not finish, and returns nil.
//
// A target can be claimed more than once, for instance after a crash, but only
// the current lease's outcome is ever recorded.
func (c *Client) Work(ctx context.Context, handler Handler, options ...WorkOption) error {
	var opts worker.Options
	for _, option := range options {
		option(&opts)
	}
	return worker.Run(ctx, c.backend, opts, handler)
}

// WorkOption configures [Client.Work].
type WorkOption func(*worker.Options)

// WithScanner names the scanner. It is required when several are configured.
func WithScanner(name string) WorkOption { return func(o *worker.Options) { o.Scanner = name } }

// WithSources claims digests of these sources only. The default is every source; if both
// image sources and external sources are running, the option is required.
func WithSources(names ...string) WorkOption { return func(o *worker.Options) { o.Sources = names } }

// WithOwner sets the lease owner that operators see. The default is host:pid.
func WithOwner(name string) WorkOption { return func(o *worker.Options) { o.Owner = name } }

// WithConcurrency runs up to n handlers concurrently. The default is 1.
func WithConcurrency(n int) WorkOption { return func(o *worker.Options) { o.Concurrency = n } }

// WithPrefetch buffers up to n additional claims, but no more than the handlers finish in 250 ms.
func WithPrefetch(n int) WorkOption { return func(o *worker.Options) { o.Prefetch = n } }

// WithLease sets the lease duration, after which a dead worker's claims expire. The default is 30 s.
// Handlers may run for longer, since leases are renewed.
func WithLease(d time.Duration) WorkOption { return func(o *worker.Options) { o.Lease = d } }

// WithGrace lets running handlers continue for d after the context has ended.
func WithGrace(d time.Duration) WorkOption { return func(o *worker.Options) { o.Grace = d } }

// WithLogger replaces slog.Default().
func WithLogger(l *slog.Logger) WorkOption { return func(o *worker.Options) { o.Logger = l } }

// Drain makes Work return once no digest is due for the scanner or being scanned by it,
// and no live node is resolving an anchor or running a backfill that could add one.
func Drain() WorkOption { return func(o *worker.Options) { o.Drain = true } }

// ProtectBacklog enables the circuit breaker. After five consecutive failures, Work calls
// the handler with Job.Probe set, on a target that it has scanned before or on one from
// another repository, and discards the result. The failures count as attempts only if a
// probe succeeds. With [Drain], Work returns an error after five rounds of failed probes.
func ProtectBacklog() WorkOption { return func(o *worker.Options) { o.CircuitBreaker = true } }

// ScanContentOnce takes a content lease on each target's digest, so that an image
// mirrored in many repositories is scanned once and the other rows share the result.
func ScanContentOnce() WorkOption { return func(o *worker.Options) { o.Content = ContentDigest } }

// OnSettled calls f, which must not block, for every claim that has ended.
func OnSettled(f func(Settled)) WorkOption { return func(o *worker.Options) { o.OnSettled = f } }

// ContentDigest returns the SHA-256 or SHA-512 digest after a target's "@", or "" if there is none.
func ContentDigest(target string) string {
	digest := target[strings.LastIndexByte(target, '@')+1:]
	algorithm, hex, _ := strings.Cut(digest, ":")
	if (algorithm == "sha256" && len(hex) == 64) || (algorithm == "sha512" && len(hex) == 128) {
		return digest
	}
	return ""
}
