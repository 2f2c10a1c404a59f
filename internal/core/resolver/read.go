package resolver

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/config"
	"github.com/weirq/weir/internal/provider"
	"github.com/weirq/weir/queries"
)

const (
	// readsPerLease is the number of concurrent manifest reads that each unit of
	// resolver.concurrency allows.
	readsPerLease = 4
	// flushInterval is the maximum time between writes, which bounds the progress that a crash loses.
	flushInterval = 250 * time.Millisecond
	// minChunkForIdleConcurrency is the tag count above which querying the source's load saves time.
	minChunkForIdleConcurrency = 4 * readsPerLease
)

// getReadLimit divides a source's read concurrency among its leased anchors. The total is
// at most one second of the budget, so that a new anchor's request waits behind few others.
func getReadLimit(source config.Source, perMinute, leasedCount int) int {
	return max(readsPerLease, min(readsPerLease*source.Resolver.Concurrency, perMinute/60)/max(1, leasedCount))
}

// updateReadLimit sets readLimit from the source's current load, and reports whether
// all of the source's leases are in use.
func (a *attempt) updateReadLimit(ctx context.Context) (isSaturated bool, err error) {
	leasedCount, err := queries.New(a.pool).CountLeasedAnchors(ctx, a.source.Name)
	if err != nil {
		return false, err
	}
	perMinute, err := a.getRequestRate(ctx, a.cfg, a.source.Name)
	a.readLimit = getReadLimit(a.source, perMinute, int(leasedCount))
	return int(leasedCount) >= getLeaseLimit(a.source, perMinute), err
}

type readResult struct {
	name string
	tag  provider.Tag
	err  error
}

// readUnreadTags reads the next chunk of unread tags concurrently. After an error it
// starts no more reads, and keeps the results of those in progress.
func (a *attempt) readUnreadTags(ctx context.Context) error {
	readTag, err := a.prepareChunk(ctx)
	if err != nil {
		return err
	}
	c := &a.checkpoint
	if len(c.Unread) > minChunkForIdleConcurrency {
		if _, err := a.updateReadLimit(ctx); err != nil {
			return err
		}
	}
	readCtx, cancelReads := context.WithCancel(ctx)
	defer cancelReads()
	flushTicker := time.NewTicker(flushInterval)
	defer flushTicker.Stop()

	waiting := slices.Clone(c.Unread)
	results := make(chan readResult, len(waiting))
	for activeCount := 0; ; {
		// Concurrency grows by one per successful read, so an outage costs few requests.
		for ; err == nil && len(waiting) > 0 && activeCount < min(a.readLimit, readsPerLease+a.readCount); activeCount++ {
			go func(name string) {
				tag, err := readTag(readCtx, name)
				results <- readResult{name, tag, err}
			}(waiting[0])
			waiting = waiting[1:]
		}
		if activeCount == 0 {
			return err
		}
		select {
		case result := <-results:
			activeCount--
			err = cmp.Or(err, a.addReadResult(result))
		case <-flushTicker.C:
			if err == nil {
				err = a.flushOrYield(ctx)
			}
		}
		if errors.Is(err, weirtype.ErrLeaseLost) {
			cancelReads()
		}
	}
}

// prepareChunk fills checkpoint.Unread, and returns a reader that knows those tags' images.
func (a *attempt) prepareChunk(ctx context.Context) (_ provider.TagReader, err error) {
	c := &a.checkpoint
	if len(c.Unread) == 0 {
		if c.Unread, err = queries.New(a.pool).GetListedTags(ctx, a.lease.ID, int32(c.UnreadChunks[0])); err != nil {
			return nil, err
		}
		c.UnreadChunks = c.UnreadChunks[1:]
	}
	recorded, err := a.loadTags(ctx, c.Unread)
	if err != nil {
		return nil, err
	}
	if len(c.Retrying) > 0 {
		c.Unread = slices.DeleteFunc(c.Unread, func(name string) bool {
			return len(recorded[name].Images) > 0 && !slices.Contains(c.Retrying, name)
		})
	}
	return a.newTagReader(recorded), nil
}

// addReadResult buffers a result. It returns the error if other tags would fail too, and
// the tag then stays unread.
func (a *attempt) addReadResult(result readResult) error {
	c := &a.checkpoint
	switch {
	case result.err == nil:
		a.readCount++
	case result.tag.Skip == provider.SkipUnreadable:
		c.addFailure(result.name, *provider.AsFailure(result.err))
	default:
		return result.err
	}
	a.buffer.addTag(result.tag)
	c.Unread = slices.DeleteFunc(c.Unread, func(name string) bool { return name == result.name })
	return nil
}

// readNamedTag resolves the tag of a tag anchor.
func (a *attempt) readNamedTag(ctx context.Context) error {
	recorded, err := a.loadTags(ctx, []string{a.target.Tag()})
	if err != nil {
		return err
	}
	tag, err := a.newTagReader(recorded)(ctx, a.target.Tag())
	if err == nil || tag.Digest != "" {
		a.buffer.addTag(tag)
	}
	a.tagDigest = tag.Digest
	return err
}

// loadTags returns the recorded images of the named tags, omitting tags that were skipped whole.
func (a *attempt) loadTags(ctx context.Context, names []string) (map[string]provider.Tag, error) {
	rows, err := queries.New(a.pool).ListCurrentTags(ctx, names, a.target.Name(), a.source.Name)
	tags := map[string]provider.Tag{}
	for _, row := range rows {
		tag := tags[row.Tag]
		tag.Digest = row.Digest
		tag.Images = append(tag.Images, provider.Image{Digest: row.ImageDigest, Platform: row.ImagePlatform, Skip: provider.Skip(row.Skip)})
		tags[row.Tag] = tag
	}
	maps.DeleteFunc(tags, func(_ string, tag provider.Tag) bool { return len(tag.Images) == 1 && tag.Images[0].Digest == "" })
	return tags, err
}

func (a *attempt) newTagReader(recorded map[string]provider.Tag) provider.TagReader {
	known := make(map[string][]provider.Image, len(recorded))
	for _, tag := range recorded {
		known[tag.Digest] = tag.Images
	}
	return a.driver.NewTagReader(a.target.Repository(), known)
}
