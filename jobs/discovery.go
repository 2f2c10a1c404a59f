package jobs

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"

	"github.com/weirq/weir/internal/core/discovery"
)

// listingTimeout bounds a job that pages through a provider on a small request
// budget. The lease of a dead node expires long before it.
const listingTimeout = 12 * time.Hour

type passArgs struct{ discovery.PassTask }

func (passArgs) Kind() string                 { return "query_pass" }
func (passArgs) InsertOpts() river.InsertOpts { return newSingleAttemptOpts(QueueDiscovery) }

type pageRetryArgs struct{ discovery.RetryTask }

func (pageRetryArgs) Kind() string                 { return "page_retry" }
func (pageRetryArgs) InsertOpts() river.InsertOpts { return newSingleAttemptOpts(QueueDiscovery) }

type rangeRetryArgs struct{ discovery.RetryTask }

func (rangeRetryArgs) Kind() string                 { return "range_retry" }
func (rangeRetryArgs) InsertOpts() river.InsertOpts { return newSingleAttemptOpts(QueueDiscovery) }

func (r *Runner) addDiscovery() {
	r.crawler = discovery.NewCrawler(r.pool, r.options.Drivers, discoveryDispatcher{r.Client}, r.options.NodeID, r.options.Log)
	r.addWorker(listingTimeout, r.workPass)
	r.addWorker(time.Hour, func(ctx context.Context, job *river.Job[pageRetryArgs]) error {
		return r.crawler.RunRetry(ctx, job.Args.RetryTask, newCompleteFunc(job))
	})
	r.addWorker(listingTimeout, func(ctx context.Context, job *river.Job[rangeRetryArgs]) error {
		return r.crawler.RunRetry(ctx, job.Args.RetryTask, newCompleteFunc(job))
	})
}

func (r *Runner) workPass(ctx context.Context, job *river.Job[passArgs]) error {
	result, err := r.crawler.RunPass(ctx, job.Args.PassTask, newCompleteFunc(job))
	if result.Completed && result.Gap != nil {
		_ = river.RecordOutput(ctx, map[string]string{"outcome": "completed_with_retries", "cause": result.Gap.Error()}) // It fails only outside a job.
	}
	// After a pass that got no page, the tick dispatches the next, which limits the rate during an outage.
	if result.Pages == 0 || ctx.Err() != nil {
		return err
	}
	_, resolverErr := r.resolver.DispatchAnchors(ctx, job.Args.Source)
	if !result.Completed {
		return err
	}
	err = errors.Join(resolverErr, r.dispatchNextPass(ctx, job.Args.Source, result.PassInterval))
	if ctx.Err() != nil {
		return nil
	}
	return err
}

// dispatchNextPass dispatches a requested pass, or one that is due before the next tick.
func (r *Runner) dispatchNextPass(ctx context.Context, source string, passInterval time.Duration) error {
	if dispatched, err := r.crawler.DispatchPass(ctx, source); err != nil || dispatched || passInterval == 0 || passInterval >= tickInterval {
		return err
	}
	select {
	case <-ctx.Done():
		return nil
	case <-time.After(passInterval):
		_, err := r.crawler.DispatchPass(ctx, source)
		return err
	}
}

type discoveryDispatcher struct{ client *Client }

func (d discoveryDispatcher) DispatchTx(ctx context.Context, tx pgx.Tx, tasks discovery.Tasks) error {
	var params []river.InsertManyParams
	for _, task := range tasks.Passes {
		params = append(params, river.InsertManyParams{Args: passArgs{task}})
	}
	for _, task := range tasks.PageRetries {
		params = append(params, river.InsertManyParams{Args: pageRetryArgs{task}})
	}
	for _, task := range tasks.RangeRetries {
		params = append(params, river.InsertManyParams{Args: rangeRetryArgs{task}})
	}
	if len(params) == 0 {
		return nil
	}
	_, err := d.client.InsertManyTx(ctx, tx, params)
	return err
}
