package discovery

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/config"
	"github.com/weirq/weir/internal/base/lease"
	"github.com/weirq/weir/internal/provider"
	"github.com/weirq/weir/queries"
)

const (
	// knownPagesToStop is how many consecutive known pages end an ordinary search.
	knownPagesToStop = 2
	// unansweredPagesToStop is how many consecutive pages without an HTTP response
	// make a search record its remaining pages as one range.
	unansweredPagesToStop = 3
)

// PassResult describes a pass that has ended.
type PassResult struct {
	// Pages counts the pages admitted, whatever the outcome.
	Pages     int
	Completed bool
	// Gap is the failure of the last unavailable page, or nil.
	Gap          *provider.Failure
	PassInterval time.Duration
}

// RunPass runs a dispatched pass, and calls completeJob in the transaction that
// completes it. Cancelling ctx releases the pass, which is due again immediately.
//
// The error is weirtype.ErrLeaseLost for a stale task or stopped work,
// provider.ErrNoLocalCredentials if another node must run the task, a *provider.Failure
// that has been recorded, ctx's error, or a database error, which may quote a target.
func (c *Crawler) RunPass(ctx context.Context, task PassTask, completeJob CompleteJob) (PassResult, error) {
	p := &passRun{Crawler: c, query: task.Query, token: task.Token, completeJob: completeJob, sourceName: task.Source}
	err := p.run(ctx, task.Source, p)
	return PassResult{Pages: p.pageCount, Completed: err == nil, Gap: p.lastFailure, PassInterval: p.source.PassInterval}, err
}

// passRun is a pass in progress.
type passRun struct {
	execution
	sourceName string
	row        queries.BeginPassRow

	// listed holds the repositories that a listing has returned so far.
	listed []string

	pageCount   int
	addedCount  int64
	lastFailure *provider.Failure
}

func (p *passRun) acquireLease(ctx context.Context, q *queries.Queries) (err error) {
	p.row, err = q.BeginPass(ctx, queries.BeginPassParams{
		Source: p.sourceName, Query: p.query, PolicyHash: p.policyHash, Owner: p.owner, Token: p.token,
		Lease: p.source.Retry.Lease, DeepInterval: p.source.DeepInterval,
	})
	return err
}

func (p *passRun) renewLease(ctx context.Context, q *queries.Queries) (int64, error) {
	return q.RenewPass(ctx, queries.RenewPassParams{
		Source: p.sourceName, PolicyHash: p.policyHash, Owner: p.owner, Token: p.token, Lease: p.source.Retry.Lease,
	})
}

func (p *passRun) readPages(ctx context.Context) error {
	read := p.readListing
	if p.isSearch() {
		read = p.readSearch
	}
	if err := read(ctx); err != nil {
		return err
	}
	if p.lastFailure != nil {
		p.log.WarnContext(ctx, "a pass left pages to retry", append(p.getAttrs(), getFailureAttrs(p.lastFailure)...)...)
	} else {
		p.log.InfoContext(ctx, "a pass completed", p.getAttrs()...)
	}
	return nil
}

// readSearch reads the expected pages. An ordinary pass stops earlier, at known pages.
func (p *passRun) readSearch(ctx context.Context) error {
	mayStopEarly := p.row.Kind == weirtype.PassOrdinary && !p.row.WasIncomplete
	var (
		pages                       searchRange
		knownCount, unansweredCount int
	)
	for number, lastPage := 1, 1; ; number++ {
		sentBefore := p.meter.Sent()
		page, failure, err := p.fetchPage(ctx, provider.Position{Number: number})
		if err != nil {
			return err
		}
		if unansweredCount++; failure == nil || failure.Status != 0 {
			unansweredCount = 0
		}
		if failure != nil {
			knownCount = 0
			skipRemaining := isSourceWide(failure) || unansweredCount == unansweredPagesToStop
			requested := p.meter.Sent() > sentBefore && !failure.Login
			isLast := number == lastPage || skipRemaining
			if err := p.commitGaps(ctx, getGaps(number, lastPage, skipRemaining, requested), failure, isLast); err != nil || isLast {
				return err
			}
			continue
		}

		parsed := parsePage(p.source, page)
		if failure := parsed.checkNames(); failure != nil {
			return failure
		}
		if knownCount++; !mayStopEarly || !p.wereKnown(ctx, parsed.anchors) {
			knownCount = 0
		}
		if number == 1 {
			pages = newSearchRange(page, p.source)
		}
		lastPage = pages.observePage(number, page)
		isLast := number == lastPage || knownCount == knownPagesToStop
		if err := p.commitPage(ctx, parsed, isLast); err != nil || isLast {
			return err
		}
	}
}

// readListing reads to the end. A retry resumes it at the first unavailable page.
func (p *passRun) readListing(ctx context.Context) error {
	for position := (&provider.Position{Number: 1}); position != nil; {
		page, failure, err := p.fetchPage(ctx, *position)
		if err != nil {
			return err
		}
		if failure != nil {
			return p.commitGaps(ctx, []gap{{first: 1, resumeAt: *position}}, failure, true)
		}
		position = page.Next
		parsed := parsePage(p.source, page)
		p.listed = append(append(p.listed, parsed.anchors...), parsed.excluded...)
		if err := p.commitPage(ctx, parsed, position == nil); err != nil {
			return err
		}
	}
	return nil
}

// wereKnown reports whether anchors is not empty and all of it existed before the
// pass began. It returns false if the query fails, so that the pass continues.
func (p *passRun) wereKnown(ctx context.Context, anchors []string) bool {
	if len(anchors) == 0 {
		return false
	}
	knownCount, err := queries.New(p.pool).CountKnownAnchors(ctx, queries.CountKnownAnchorsParams{
		Source: p.sourceName, Platform: p.source.Platform, Targets: anchors, Before: p.row.StartedAt,
	})
	if err != nil && ctx.Err() == nil {
		p.log.WarnContext(ctx, "could not check whether a page was known; the pass continues", p.getAttrs()...)
	}
	return err == nil && knownCount == int64(len(anchors))
}

// commitPage admits a page. With isLast it also completes the pass.
func (p *passRun) commitPage(ctx context.Context, page parsedPage, isLast bool) error {
	var addedCount int64
	endsListing := isLast && !p.isSearch()
	err := p.commit(ctx, func(tx pgx.Tx) (err error) {
		q := queries.New(tx)
		if endsListing {
			if err := q.DeleteWaitingRetries(ctx, p.sourceName, p.query, p.policyHash); err != nil {
				return fmt.Errorf("delete the retries of a listing that was read whole: %w", err)
			}
		}
		if addedCount, err = p.admitPage(ctx, tx, page); err != nil {
			return err
		}
		if endsListing {
			if err := q.DeleteUnlistedInvalidNames(ctx, p.sourceName, p.query, p.row.StartedAt); err != nil {
				return fmt.Errorf("delete the invalid names that are no longer listed: %w", err)
			}
			if err := p.markUnlisted(ctx, q); err != nil {
				return fmt.Errorf("record the repositories that are no longer listed: %w", err)
			}
		}
		if err := q.CountPassPage(ctx, addedCount, int32(p.meter.Sent()), p.row.ID); err != nil {
			return fmt.Errorf("count a page: %w", err)
		}
		if isLast {
			return p.completePass(ctx, tx)
		}
		return nil
	})
	if err == nil {
		p.pageCount, p.addedCount = p.pageCount+1, p.addedCount+addedCount
	}
	return err
}

// markUnlisted requeues the query's repositories that its whole listing lacked. The
// resolver confirms each deletion, because a catalogue can omit a repository that exists.
func (p *passRun) markUnlisted(ctx context.Context, q *queries.Queries) error {
	prefix := p.query + "/"
	if p.source.Driver == config.DriverRegistry {
		wildcardIndex := strings.IndexAny(p.query, "*?[")
		if wildcardIndex < 0 {
			return nil
		}
		prefix = p.query[:wildcardIndex]
	}
	return q.MarkRepositoriesUnlisted(ctx, queries.MarkRepositoriesUnlistedParams{
		Source: p.sourceName, Query: p.query, Prefix: p.source.RegistryHost() + "/" + prefix, StartedAt: p.row.StartedAt, Listed: p.listed,
	})
}

// commitGaps records retry work. With isLast it also completes the pass.
func (p *passRun) commitGaps(ctx context.Context, gaps []gap, failure *provider.Failure, isLast bool) error {
	p.lastFailure = failure
	return p.commit(ctx, func(tx pgx.Tx) error {
		for _, pages := range gaps {
			if err := p.recordGap(ctx, tx, p.row.Kind, pages, failure); err != nil {
				return err
			}
		}
		if isLast {
			return p.completePass(ctx, tx)
		}
		return nil
	})
}

func (p *passRun) completePass(ctx context.Context, tx pgx.Tx) error {
	params := queries.CompletePassParams{Source: p.sourceName, Owner: p.owner, Token: p.token, Requests: int32(p.meter.Sent())}
	if p.lastFailure != nil {
		params.Category, params.HttpStatus = string(p.lastFailure.Category), int32(p.lastFailure.Status)
	}
	rowCount, err := queries.New(tx).CompletePass(ctx, params)
	if err := lease.Fenced("complete a pass", rowCount, err); err != nil {
		return err
	}
	return p.completeJob(ctx, tx)
}

func (p *passRun) releaseLease(ctx context.Context, owner string, failure *provider.Failure) error {
	params := queries.ReleasePassParams{
		Source: p.sourceName, Owner: owner, Token: p.token, Category: weirtype.CategoryInterrupted, Requests: int32(p.meter.Sent()),
	}
	if failure != nil {
		params.Category, params.HttpStatus, params.BackOff = string(failure.Category), int32(failure.Status), true
	}
	released, err := queries.New(p.pool).ReleasePass(ctx, params)
	switch {
	case err != nil:
		return fmt.Errorf("release a pass: %w", err)
	case released && failure != nil:
		p.log.WarnContext(ctx, "a pass failed; the cursor stays on its query", append(p.getAttrs(), getFailureAttrs(failure)...)...)
	case released && owner != "":
		p.log.InfoContext(ctx, "a pass was interrupted; the cursor stays on its query", p.getAttrs()...)
	}
	return nil
}

func (p *passRun) getAttrs() []any {
	return []any{"source", p.sourceName, "query", p.query, "kind", p.row.Kind, "pages", p.pageCount, "new", p.addedCount}
}
