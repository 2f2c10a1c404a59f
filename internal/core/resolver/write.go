package resolver

import (
	"context"
	"encoding/json/v2"
	"errors"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/core/queue"
	"github.com/weirq/weir/queries"
)

// The SQLSTATEs that weir.admit_anchor_digests raises.
const (
	codeLeaseLost     = "WR001"
	codeNotConfigured = "WR002"
)

// flush writes the buffer and the checkpoint.
func (a *attempt) flush(ctx context.Context) error {
	err := a.write(ctx, func(ctx context.Context, pipeline queries.DBTX) error {
		return a.saveCheckpoint(ctx, queries.New(pipeline), &a.checkpoint)
	})
	if err == nil {
		a.buffer, a.hasStoredCheckpoint, a.hasObsoleteCheckpoint = writeBuffer{}, true, false
	}
	return err
}

// settle writes the buffer and the outcome, and ends the lease.
func (a *attempt) settle(ctx context.Context, o anchorOutcome) error {
	err, ack := errNotRunnable, weirtype.Ack{Lease: a.lease, Outcome: o.outcome}
	if !o.isNotRunnable {
		ack.Outcome = weirtype.Released
		err = a.write(ctx, func(ctx context.Context, pipeline queries.DBTX) error {
			db := queries.New(pipeline)
			if a.target.Digest() != "" {
				return errors.Join(a.recordDigestImages(ctx, pipeline), a.recordOutcome(ctx, db, o))
			}
			return errors.Join(a.endMissingTags(ctx, db, o), a.saveCheckpoint(ctx, db, o.checkpoint), a.recordOutcome(ctx, db, o))
		})
	}
	if !errors.Is(err, errNotRunnable) {
		return err
	}
	ctx, cancel := newDatabaseContext(ctx)
	defer cancel()
	return queue.SettleAnchor(ctx, a.pool, ack)
}

// write sends the fence, the buffered tags and the queries of enqueueMore in one round
// trip and one transaction. A paused source's attempt may still write.
func (a *attempt) write(ctx context.Context, enqueueMore func(context.Context, queries.DBTX) error) error {
	ctx, cancel := newDatabaseContext(ctx)
	defer cancel()

	rows, images := a.buffer.toRows(a.target.Name())
	rows.Source, images.AnchorID, images.Token = a.state.Source, a.lease.ID, a.lease.Token
	if a.isRepository() {
		rows.ReadAt = &a.state.Now // What a tag anchor recorded since then is newer.
	}
	err := queries.RunPipeline(ctx, a.pool, func(pipeline queries.DBTX) error {
		db := queries.New(pipeline)
		err := db.AdmitAnchorDigests(ctx, images)
		if len(rows.Tags) > 0 {
			err = errors.Join(err, db.RecordTags(ctx, rows))
		}
		return errors.Join(err, enqueueMore(ctx, pipeline))
	})
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok {
		switch pgErr.Code {
		case codeLeaseLost:
			return weirtype.ErrLeaseLost
		case codeNotConfigured:
			return errNotRunnable
		}
	}
	return err
}

// endMissingTags ends the tags that a complete listing omits or that return not_found.
// A repository that returns not_found keeps its tags until its anchor fails or its query's
// listing omits it, because a provider can return not_found for an existing repository for a day.
func (a *attempt) endMissingTags(ctx context.Context, db *queries.Queries, o anchorOutcome) error {
	params := queries.EndUnlistedTagsParams{Source: a.state.Source, Repository: a.target.Name()}
	switch c := &a.checkpoint; {
	case o.isMissing && !a.isRepository():
		return db.EndTags(ctx, a.state.Source, a.target.Name(), []string{a.target.Tag()})
	case o.isMissing && o.outcome != weirtype.Retry:
		params.ListedFrom = a.state.Now
	case o.isFinished && !c.ListedFrom.IsZero():
		params.ListedFrom, params.Truncated, params.Tags = c.ListedFrom, c.IsTruncated, slices.Concat(a.buffer.chunks...)
		if !a.hasObsoleteCheckpoint {
			params.AnchorID = a.lease.ID
		}
	default:
		return nil
	}
	return db.EndUnlistedTags(ctx, params)
}

// saveCheckpoint stores c, or deletes the stored checkpoint if c is nil. Only the
// attempt's own checkpoint keeps the names listed so far.
func (a *attempt) saveCheckpoint(ctx context.Context, db *queries.Queries, c *checkpoint) (err error) {
	isCurrent := c == &a.checkpoint
	if a.hasObsoleteCheckpoint || a.hasStoredCheckpoint && !isCurrent {
		err = db.DeleteCheckpoint(ctx, a.lease.ID)
	}
	if c == nil {
		return err
	}
	if refresh := a.source.Resolver.RefreshInterval; refresh > 0 && a.hasProgressed() && len(a.checkpoint.Retrying) == 0 {
		c.ExpiresAt = a.state.Now.Add(refresh)
	}
	state, marshalErr := json.Marshal(c)
	err = errors.Join(err, marshalErr, db.SaveCheckpoint(ctx, a.lease.ID, state))
	if isCurrent {
		firstIndex := c.ChunkCount - len(a.buffer.chunks)
		for i, names := range a.buffer.chunks {
			err = errors.Join(err, db.InsertListedTags(ctx, a.lease.ID, int32(firstIndex+i), names))
		}
	}
	return err
}

// recordOutcome updates weir.listings and ends the lease.
func (a *attempt) recordOutcome(ctx context.Context, db *queries.Queries, o anchorOutcome) (err error) {
	params := queries.RecordListingParams{
		AnchorID: a.lease.ID, IsMissing: o.isMissing, Truncated: o.isFinished && a.checkpoint.IsTruncated,
		ResetMissingSince: a.state.Attempts == 0 || o.isFinished || a.hasProgressed(),
	}
	if o.failure != nil {
		params.Category, params.HttpStatus, params.SettingsHash = string(o.failure.Category), int32(o.failure.Status), a.hashSettings(a.source)
	}
	if o.failure != nil || o.outcome == weirtype.Done {
		err = db.RecordListing(ctx, params)
	} else if o.retriesPush {
		err = db.DecrementPushRetries(ctx, a.lease.ID)
	}
	return errors.Join(err, db.SettleListing(ctx, queries.SettleListingParams{
		AnchorID: a.lease.ID, Token: a.lease.Token, Outcome: string(o.outcome), Delay: o.delay,
	}))
}
