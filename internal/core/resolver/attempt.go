package resolver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/config"
	"github.com/weirq/weir/internal/base/lease"
	"github.com/weirq/weir/internal/base/ref"
	"github.com/weirq/weir/internal/core/queue"
	"github.com/weirq/weir/internal/provider"
	"github.com/weirq/weir/queries"
)

// databaseTimeout bounds the statements that a shutdown does not interrupt.
const databaseTimeout = 30 * time.Second

var (
	errNotRunnable = errors.New("the anchor's source is not running or its query is retired")
	errExcluded    = errors.New("the anchor's repository is in exclude_repositories")
	errYielded     = errors.New("the listing yielded its lease to another anchor")
)

// attempt is the work done on one anchor under one lease.
type attempt struct {
	*Resolver
	lease  weirtype.Lease
	state  queries.GetListingStateRow
	cfg    *config.Config
	source config.Source
	// target is the zero Ref if the anchor's name is not valid.
	target    ref.Ref
	driver    provider.Driver
	startedAt time.Time

	checkpoint checkpoint
	// isResumed is set if the checkpoint came from an earlier attempt.
	isResumed bool
	// hasStoredCheckpoint and hasObsoleteCheckpoint describe the anchor's row in weir.listing_checkpoints.
	hasStoredCheckpoint, hasObsoleteCheckpoint bool
	buffer                                     writeBuffer
	// digestImages is the content of a digest anchor, or nil if it is unknown.
	digestImages []provider.Image
	// tagDigest is what a tag anchor's tag points at.
	tagDigest string
	// pageCount and readCount are the pages and tags that this attempt fetched successfully.
	pageCount, readCount int
	// readLimit is the number of tags to read concurrently.
	readLimit int
}

// Resolve runs one task and settles its anchor. It returns:
//   - nil if the anchor was resolved, or released without a failure;
//   - the *provider.Failure that ended the attempt;
//   - the context's error, after releasing the anchor;
//   - weirtype.ErrLeaseLost, having changed nothing;
//   - any other error, after which the lease expires and the anchor is dispatched again.
func (r *Resolver) Resolve(ctx context.Context, task Task) error {
	a := &attempt{Resolver: r, lease: weirtype.Lease{ID: task.AnchorID, Token: task.Token}, startedAt: time.Now(), readLimit: readsPerLease}
	if err := a.loadState(ctx); err != nil {
		return a.redactError(err)
	}
	var cause error
	switch {
	case !a.state.IsRunnable || a.source.RegistryHost() == "":
		cause = errNotRunnable
	case a.state.IsExcluded:
		cause = errExcluded
	case r.drivers.CheckCredentials(a.source) != nil:
		return a.releaseToOtherNode(ctx)
	default:
		cause = a.fetchUnderLease(ctx)
	}
	if errors.Is(cause, weirtype.ErrLeaseLost) {
		return cause
	}

	outcome := a.classifyOutcome(cause)
	if err := a.settle(ctx, outcome); err != nil {
		return a.redactError(err)
	}
	if outcome.pausesDispatch {
		r.pauseDispatch(a.source)
	}
	if outcome.retriesPush {
		time.AfterFunc(outcome.delay, r.requestDispatch)
	}
	if ctx.Err() == nil {
		r.requestDispatch()
	}
	if outcome.failure != nil {
		a.logFailure(ctx, outcome)
		return outcome.failure
	}
	if errors.Is(cause, errNotRunnable) || errors.Is(cause, errYielded) || errors.Is(cause, errExcluded) || outcome.retriesPush {
		return nil
	}
	return cause
}

// releaseToOtherNode releases an anchor for which this node has no credentials, and notifies the
// other nodes to dispatch it again. It records no failure against the anchor.
func (a *attempt) releaseToOtherNode(ctx context.Context) error {
	ctx, cancel := newDatabaseContext(ctx)
	defer cancel()
	err := queries.RunPipeline(ctx, a.pool, func(pipeline queries.DBTX) error {
		db := queries.New(pipeline)
		return errors.Join(a.recordOutcome(ctx, db, anchorOutcome{outcome: weirtype.Released}), db.NotifyAnchorsDue(ctx))
	})
	if err != nil {
		return a.redactError(err)
	}
	return &provider.Failure{Category: provider.NoCredentials}
}

// loadState checks the lease and reads the anchor, in one round trip.
func (a *attempt) loadState(ctx context.Context) (err error) {
	ctx, cancel := newDatabaseContext(ctx)
	defer cancel()

	a.state, err = queries.New(a.pool).GetListingState(ctx, a.lease.ID, a.lease.Token)
	if errors.Is(err, pgx.ErrNoRows) {
		return weirtype.ErrLeaseLost
	} else if err != nil {
		return err
	}
	if a.cfg, err = a.getConfig(ctx, a.state.ConfigVersion); err != nil {
		return err
	}
	a.source = a.cfg.Sources[a.state.Source]
	a.target, _ = ref.Parse(a.state.Target) // fetchTarget reports an invalid name.
	a.checkpoint, a.isResumed = loadCheckpoint(a.state, a.source)
	a.hasStoredCheckpoint = a.state.Checkpoint != ""
	a.hasObsoleteCheckpoint = a.hasStoredCheckpoint && !a.isResumed
	return nil
}

// fetchUnderLease renews the lease while fetchTarget runs.
func (a *attempt) fetchUnderLease(ctx context.Context) error {
	duration := a.source.Retry.Lease
	ctx, stop := lease.Keep(ctx, duration, func(ctx context.Context) error { return queue.RenewAnchor(ctx, a.pool, a.lease, duration) })
	defer stop()

	err := a.fetchTarget(ctx)
	switch {
	case errors.Is(context.Cause(ctx), weirtype.ErrLeaseLost):
		return weirtype.ErrLeaseLost
	case err != nil:
		return cmp.Or(ctx.Err(), err)
	}
	return nil
}

// fetchTarget returns nil if the listing finished. Its last results are left in the buffer.
func (a *attempt) fetchTarget(ctx context.Context) (err error) {
	switch {
	case a.target == ref.Ref{}:
		return &provider.Failure{Category: provider.InvalidName}
	case a.target.Registry() != a.source.RegistryHost():
		// The source's url changed, and another registry's response would not describe this anchor.
		return &provider.Failure{Category: provider.NotFound}
	}
	if a.driver, err = a.drivers.For(a.cfg, a.source.Name); err != nil {
		return err
	}
	switch {
	case a.target.Digest() != "":
		return a.readNamedDigest(ctx)
	case a.target.Tag() != "":
		return a.readNamedTag(ctx)
	}
	return a.listRepository(ctx)
}

func (a *attempt) isRepository() bool { return a.target.Tag() == "" && a.target.Digest() == "" }

func (a *attempt) redactError(err error) error {
	if errors.Is(err, weirtype.ErrLeaseLost) {
		return weirtype.ErrLeaseLost
	}
	return fmt.Errorf("resolve anchor %d: %w", a.lease.ID, provider.Redact(err))
}

func (a *attempt) logFailure(ctx context.Context, outcome anchorOutcome) {
	level := slog.LevelWarn
	if outcome.isMissing && outcome.outcome != weirtype.Failed {
		level = slog.LevelInfo // Search results often name deleted repositories.
	}
	a.log.Log(ctx, level, "an anchor was not fully resolved", "source", a.source.Name, "anchor", a.lease.ID,
		"category", outcome.failure.Category, "status", outcome.failure.Status, "outcome", outcome.outcome)
}

func newDatabaseContext(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), databaseTimeout)
}
