package discovery

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/lease"
	"github.com/weirq/weir/internal/provider"
	"github.com/weirq/weir/queries"
)

// RunRetry runs one attempt at a dispatched retry, and calls completeJob in the
// transaction that acknowledges it. Cancellation and errors are as for [Crawler.RunPass].
func (c *Crawler) RunRetry(ctx context.Context, task RetryTask, completeJob CompleteJob) error {
	r := &retryRun{Crawler: c, query: task.Query, token: task.Token, completeJob: completeJob, id: task.RetryID}
	return r.run(ctx, task.Source, r)
}

// retryRun is an attempt in progress at a row of the backlog.
type retryRun struct {
	execution
	id  int64
	row queries.BeginRetryRow
}

func (r *retryRun) acquireLease(ctx context.Context, q *queries.Queries) (err error) {
	r.row, err = q.BeginRetry(ctx, queries.BeginRetryParams{
		ID: r.id, PolicyHash: r.policyHash, Owner: r.owner, Token: r.token, Lease: r.source.Retry.Lease,
	})
	return err
}

func (r *retryRun) renewLease(ctx context.Context, q *queries.Queries) (int64, error) {
	return q.RenewRetry(ctx, queries.RenewRetryParams{ID: r.id, Owner: r.owner, Token: r.token, Lease: r.source.Retry.Lease})
}

func (r *retryRun) readPages(ctx context.Context) error {
	read := r.readListing
	if r.isSearch() {
		read = r.readSearch
	}
	if err := read(ctx); err != nil {
		return err
	}
	r.log.InfoContext(ctx, "a retry succeeded", r.getAttrs()...)
	return nil
}

// readSearch reads from the saved page to the last, including known pages.
func (r *retryRun) readSearch(ctx context.Context) error {
	// pages is set only if this attempt reads a whole query from its first page.
	var pages *searchRange
	for number, lastPage := int(r.row.NextPage), int(r.row.EndPage); ; number++ {
		page, failure, err := r.fetchSearchPage(ctx, number)
		if errors.Is(err, errPastLastPage) {
			return r.commit(ctx, func(tx pgx.Tx) error { return r.acknowledge(ctx, tx) })
		} else if err != nil {
			return err
		}
		parsed := parsePage(r.source, page)
		if failure == nil {
			if lastPage == 0 {
				pages = new(newSearchRange(page, r.source))
			}
			if pages != nil {
				lastPage = pages.observePage(number, page)
			}
			failure = parsed.checkNames()
		}
		isLast := number >= lastPage
		if failure != nil && (isLast || !r.isPersistent(number, failure)) {
			return failure
		}

		err = r.commit(ctx, func(tx pgx.Tx) (err error) {
			if failure != nil { // The page gets its own row, so that it does not block the later ones.
				err = r.recordGap(ctx, tx, r.row.PassKind, gap{first: number, last: number}, failure)
			} else {
				_, err = r.admitPage(ctx, tx, parsed)
			}
			switch {
			case err != nil:
				return err
			case isLast:
				return r.acknowledge(ctx, tx)
			default:
				return r.saveProgress(ctx, tx, provider.Position{Number: number + 1}, lastPage)
			}
		})
		if err != nil || isLast {
			return err
		}
	}
}

var errPastLastPage = errors.New("the search no longer reaches the page")

// fetchSearchPage is fetchPage, except for a page that seems to be past the end: a
// 404, or an empty page whose total does not reach it. One wrong response must not end
// retry work, so that is a not_found failure unless the previous attempt found the same.
// It is then errPastLastPage if page one's total confirms it.
func (r *retryRun) fetchSearchPage(ctx context.Context, number int) (provider.Page, *provider.Failure, error) {
	page, failure, err := r.fetchPage(ctx, provider.Position{Number: number})
	if err != nil || number == 1 {
		return page, failure, err
	}
	if failure == nil && len(page.Names) == 0 && page.Total <= int64((number-1)*r.source.PageSize) {
		failure = &provider.Failure{Category: provider.NotFound}
	}
	if failure == nil || failure.Category != provider.NotFound || failure.Login || r.getPreviousCategory(number) != provider.NotFound {
		return page, failure, nil
	}
	if past, err := r.isPastLastPage(ctx, number); err != nil {
		return page, nil, err
	} else if past {
		return page, nil, errPastLastPage
	}
	return page, failure, nil
}

// isPastLastPage reports whether the search now ends before page number.
func (r *retryRun) isPastLastPage(ctx context.Context, number int) (bool, error) {
	page, failure, err := r.fetchPage(ctx, provider.Position{Number: 1})
	if err != nil || failure != nil {
		return false, err
	}
	pages := newSearchRange(page, r.source)
	lastPage := pages.observePage(1, page)
	// Page one was short, so only a later page determines the last page.
	for next := max(2, pages.minLastPage()); next < number && number <= lastPage; next++ {
		if page, failure, err = r.fetchPage(ctx, provider.Position{Number: next}); err != nil || failure != nil {
			return false, err
		}
		lastPage = pages.observePage(next, page)
	}
	return number > lastPage, nil
}

// getPreviousCategory returns why page number was unavailable before this attempt, if it was.
func (r *retryRun) getPreviousCategory(number int) provider.Category {
	if number != int(r.row.NextPage) {
		return ""
	}
	return provider.Category(r.row.Category)
}

// isPersistent reports whether failure is likely to recur on this page alone.
func (r *retryRun) isPersistent(number int, failure *provider.Failure) bool {
	previous := provider.Failure{Category: r.getPreviousCategory(number)}
	failedBefore := !previous.Exhausted() &&
		!slices.Contains([]provider.Category{"", weirtype.CategoryInterrupted, weirtype.CategoryLeaseExpired}, previous.Category)
	return failure.Category == provider.InvalidName || failedBefore && !isSourceWide(failure)
}

// readListing reads from the saved position to the end. If the provider rejects that
// position, as it does an expired cursor, it starts again at page one.
func (r *retryRun) readListing(ctx context.Context) error {
	position := &provider.Position{Number: int(r.row.NextPage), Cursor: r.row.NextCursor}
	for isResuming := position.Number > 1; position != nil; isResuming = false {
		page, failure, err := r.fetchPage(ctx, *position)
		switch {
		case err != nil:
			return err
		case failure != nil && isResuming && (failure.Category == provider.NotFound || failure.Category == provider.BadReply):
			position = &provider.Position{Number: 1}
			continue
		case failure != nil:
			return failure
		}
		position = page.Next
		err = r.commit(ctx, func(tx pgx.Tx) error {
			if _, err := r.admitPage(ctx, tx, parsePage(r.source, page)); err != nil {
				return err
			}
			if position == nil {
				return r.acknowledge(ctx, tx)
			}
			return r.saveProgress(ctx, tx, *position, 0)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// saveProgress stores the next position. A lastPage of 0 means that it is unknown.
func (r *retryRun) saveProgress(ctx context.Context, tx pgx.Tx, next provider.Position, lastPage int) error {
	rowCount, err := queries.New(tx).AdvanceRetry(ctx, queries.AdvanceRetryParams{
		ID: r.id, Owner: r.owner, Token: r.token, NextPage: int32(next.Number), NextCursor: next.Cursor, EndPage: int32(lastPage),
	})
	return lease.Fenced("save a retry's progress", rowCount, err)
}

func (r *retryRun) acknowledge(ctx context.Context, tx pgx.Tx) error {
	q := queries.New(tx)
	deleted, err := q.AcknowledgeRetry(ctx, r.id, r.owner, r.token)
	if errors.Is(err, pgx.ErrNoRows) {
		return weirtype.ErrLeaseLost
	}
	if err == nil && deleted && !r.isSearch() {
		err = q.MarkQueryListed(ctx, r.source.Name, r.query, r.policyHash)
	}
	if err != nil {
		return fmt.Errorf("acknowledge a retry: %w", err)
	}
	return r.completeJob(ctx, tx)
}

func (r *retryRun) releaseLease(ctx context.Context, owner string, failure *provider.Failure) error {
	params := queries.ReleaseRetryParams{ID: r.id, Owner: owner, Token: r.token, Category: weirtype.CategoryInterrupted, Refund: r.meter.Sent() == 0}
	if failure != nil {
		params.Category, params.HttpStatus, params.Wait = string(failure.Category), int32(failure.Status), &failure.RetryAfter
	}
	released, err := queries.New(r.pool).ReleaseRetry(ctx, params)
	if err != nil {
		return fmt.Errorf("release a retry: %w", err)
	}
	if released && failure != nil && !params.Refund {
		r.log.WarnContext(ctx, "a retry failed, and will be tried again", append(r.getAttrs(), getFailureAttrs(failure)...)...)
	}
	return nil
}

func (r *retryRun) getAttrs() []any {
	return []any{"source", r.source.Name, "query", r.query, "retry", r.id}
}
