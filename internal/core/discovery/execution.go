package discovery

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/config"
	"github.com/weirq/weir/internal/base/lease"
	"github.com/weirq/weir/internal/core/configstore"
	"github.com/weirq/weir/internal/provider"
	"github.com/weirq/weir/queries"
)

// leaseWriteTimeout bounds the writes that a shutdown must not interrupt.
const leaseWriteTimeout = 10 * time.Second

// errPanicked is the cause that is recorded for work that panics.
var errPanicked = errors.New("the work panicked")

// leasedWork is a pass or a retry for which a dispatch has taken a lease.
type leasedWork interface {
	// acquireLease makes this node the lease's owner, or returns pgx.ErrNoRows.
	acquireLease(ctx context.Context, q *queries.Queries) error
	// renewLease returns the number of leases that it extended.
	renewLease(ctx context.Context, q *queries.Queries) (int64, error)
	// readPages returns nil once it has committed the end of the lease.
	readPages(ctx context.Context) error
	// releaseLease ends owner's lease with the work unfinished. failure is nil if the
	// work was only interrupted.
	releaseLease(ctx context.Context, owner string, failure *provider.Failure) error
}

// execution is the state that a running pass and a running retry have in common.
type execution struct {
	*Crawler
	query       string
	token       string
	completeJob CompleteJob

	work       leasedWork
	cfg        *config.Config
	source     config.Source
	policyHash string
	meter      *provider.Meter
	// requestCtx ends with the lease. Only provider requests use it: a renewal after
	// the last commit finds no lease, and must not cancel that commit.
	requestCtx context.Context
}

// run acquires the lease, runs work and ends the lease, also after a panic.
func (e *execution) run(ctx context.Context, source string, work leasedWork) (err error) {
	e.work = work
	ctx, e.meter = provider.WithMeter(ctx, provider.Discovering)
	// Until start succeeds, a lease with this node as its owner may be another job's.
	owner, cause := "", errPanicked
	defer func() {
		if err = cause; cause != nil && !errors.Is(cause, provider.ErrNoLocalCredentials) {
			err = e.abort(ctx, owner, cause)
		}
	}()

	if err := e.start(ctx, source); err != nil {
		cause = err
		return cause
	}
	owner = e.owner
	var stopRenewal func()
	e.requestCtx, stopRenewal = lease.Keep(ctx, e.source.Retry.Lease, func(ctx context.Context) error { return e.fence(ctx, e.pool) })
	defer stopRenewal()
	cause = work.readPages(ctx)
	return cause
}

// start loads the source's settings and acquires the lease under the source's lock.
func (e *execution) start(ctx context.Context, source string) (err error) {
	ctx, cancel := newUninterruptedContext(ctx)
	defer cancel()
	if e.cfg, err = e.configs.Get(ctx); err != nil {
		return err
	}
	e.source = e.cfg.Sources[source]
	e.policyHash = e.source.PolicyHash(e.query)
	if e.drivers.CheckCredentials(e.source) != nil {
		if found, err := e.otherNodeHasCredentials(ctx, source); found || err != nil {
			return cmp.Or(err, provider.ErrNoLocalCredentials)
		}
	}
	err = pgx.BeginFunc(ctx, e.pool, func(tx pgx.Tx) error {
		if _, err := configstore.Lock(ctx, tx, source); err != nil {
			return err
		}
		return e.work.acquireLease(ctx, queries.New(tx))
	})
	if errors.Is(err, pgx.ErrNoRows) {
		return weirtype.ErrLeaseLost
	}
	return err
}

// abort releases the lease, records cause, and returns the error that ended the work.
func (e *execution) abort(ctx context.Context, owner string, cause error) error {
	var failure *provider.Failure
	switch {
	case errors.Is(ctx.Err(), context.Canceled):
		cause = ctx.Err()
	case errors.Is(cause, weirtype.ErrLeaseLost), owner == "":
	case ctx.Err() != nil:
		failure = &provider.Failure{Category: provider.Timeout}
	default:
		failure = provider.AsFailure(cause)
	}
	ctx, cancel := newUninterruptedContext(ctx)
	defer cancel()
	return cmp.Or(e.work.releaseLease(ctx, owner, failure), cause)
}

// fence renews the lease. It returns weirtype.ErrLeaseLost if the lease has expired or
// has another owner, if the source has stopped, or if the query or its policy has changed.
func (e *execution) fence(ctx context.Context, db queries.DBTX) error {
	rowCount, err := e.work.renewLease(ctx, queries.New(db))
	return lease.Fenced("renew a lease", rowCount, err)
}

// commit runs write in a transaction that holds the lease.
func (e *execution) commit(ctx context.Context, write func(pgx.Tx) error) error {
	return pgx.BeginFunc(ctx, e.pool, func(tx pgx.Tx) error {
		if err := e.fence(ctx, tx); err != nil {
			return err
		}
		return write(tx)
	})
}

// fetchPage renews the lease and requests a page. It returns a Failure for an
// unavailable page, and an error if the work must stop.
func (e *execution) fetchPage(ctx context.Context, position provider.Position) (provider.Page, *provider.Failure, error) {
	if err := e.fence(ctx, e.pool); err != nil {
		return provider.Page{}, nil, err
	}
	driver, err := e.drivers.For(e.cfg, e.source.Name)
	if err != nil {
		e.log.WarnContext(ctx, "a source's driver cannot be built", "source", e.source.Name, "error", err)
		return provider.Page{}, provider.AsFailure(err), nil
	}
	page, err := driver.Repositories(e.requestCtx, e.query, position)
	switch {
	case e.requestCtx.Err() != nil:
		return page, nil, context.Cause(e.requestCtx)
	case err != nil:
		return page, provider.AsFailure(err), nil
	}
	return page, nil, nil
}

// recordGap stores unavailable pages as retry work.
func (e *execution) recordGap(ctx context.Context, tx pgx.Tx, passKind string, pages gap, failure *provider.Failure) error {
	err := queries.New(tx).RecordGap(ctx, queries.RecordGapParams{
		Source: e.source.Name, Query: e.query, PolicyHash: e.policyHash, PassKind: passKind,
		FirstPage: int32(pages.first), LastPage: int32(pages.last),
		NextPage: int32(max(pages.first, pages.resumeAt.Number)), NextCursor: pages.resumeAt.Cursor,
		Category: string(failure.Category), HttpStatus: int32(failure.Status), Wait: failure.RetryAfter,
	})
	if err != nil {
		return fmt.Errorf("record retry work: %w", err)
	}
	return nil
}

func (e *execution) isSearch() bool { return e.source.Driver == config.DriverHubSearch }

func newUninterruptedContext(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), leaseWriteTimeout)
}

// isSourceWide reports whether a request for any other page would fail in the same way now.
func isSourceWide(f *provider.Failure) bool { return f.Exhausted() || f.Login }

func getFailureAttrs(f *provider.Failure) []any {
	return []any{"category", f.Category, "status", f.Status, "remedy", f.Remedy()}
}
