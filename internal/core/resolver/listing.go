package resolver

import (
	"context"
	"slices"
	"time"

	"github.com/weirq/weir/internal/provider"
	"github.com/weirq/weir/queries"
)

const (
	// A listing that exceeds either limit fails as bad_reply.
	maxPageCount = 10_000
	maxTagCount  = 1_000_000
	// maxInvalidTags is how many invalid names a listing records. The others share one row.
	maxInvalidTags      = 100
	invalidTagsOverflow = "[further invalid tags]"

	// After either quantum, a listing yields to a waiting anchor of the same priority.
	requestQuantum = 1000
	timeQuantum    = 10 * time.Second
)

// listRepository fetches pages and reads their tags, from the checkpoint to the end.
func (a *attempt) listRepository(ctx context.Context) error {
	for c := &a.checkpoint; !c.isFinished(); {
		// A page's first chunk is read before any write, so a small repository commits once.
		if len(c.Unread) == 0 && !a.buffer.isEmpty() {
			if err := a.flushOrYield(ctx); err != nil {
				return err
			}
		}
		fetchNext := a.fetchPage
		if c.hasUnread() {
			fetchNext = a.readUnreadTags
		}
		if err := fetchNext(ctx); err != nil {
			return err
		}
	}
	return nil
}

// fetchPage buffers the next page and advances the checkpoint past it.
func (a *attempt) fetchPage(ctx context.Context) error {
	c := &a.checkpoint
	page, err := a.driver.ListTags(ctx, provider.TagPageRequest{
		Repository: a.target.Repository(), Cursor: c.Cursor, Resumed: c.Cursor != nil && a.pageCount == 0,
	})
	if err != nil {
		return err
	}
	tagCount := c.TagCount + len(page.Tags) + len(page.Unread)
	if c.PageCount >= maxPageCount || tagCount > maxTagCount {
		return &provider.Failure{Category: provider.BadReply}
	}
	if c.Cursor == nil {
		c.ListedFrom = a.state.Now
	}
	a.pageCount++
	c.PageCount, c.TagCount = c.PageCount+1, tagCount
	c.Cursor, c.IsListed, c.IsTruncated = page.Next, page.Next == nil, page.Truncated

	var names []string
	for _, tag := range page.Tags {
		if tag.Skip == provider.SkipInvalidTag {
			if c.InvalidCount++; c.InvalidCount > maxInvalidTags+1 {
				continue
			} else if c.InvalidCount > maxInvalidTags {
				tag.Name = invalidTagsOverflow
			}
		}
		a.buffer.addTag(tag)
		names = append(names, tag.Name)
	}
	for chunk := range slices.Chunk(names, chunkSize) {
		a.addListedChunk(chunk)
	}
	for chunk := range slices.Chunk(page.Unread, chunkSize) {
		if index := a.addListedChunk(chunk); len(c.Unread) == 0 {
			c.Unread = slices.Clone(chunk)
		} else {
			c.UnreadChunks = append(c.UnreadChunks, index)
		}
	}
	return nil
}

// addListedChunk buffers a row of weir.listed_tags, and returns its index.
func (a *attempt) addListedChunk(names []string) int {
	a.buffer.chunks = append(a.buffer.chunks, names)
	a.checkpoint.ChunkCount++
	return a.checkpoint.ChunkCount - 1
}

// flushOrYield writes the buffer and the checkpoint, and returns errYielded if a waiting
// anchor should have the lease.
func (a *attempt) flushOrYield(ctx context.Context) error {
	if err := a.flush(ctx); err != nil {
		return err
	}
	if isSaturated, err := a.updateReadLimit(ctx); err != nil || !isSaturated {
		return err
	}
	priorities, err := queries.New(a.pool).ListDueAnchorPriorities(ctx, a.source.Name)
	if err != nil || len(priorities) == 0 {
		return err
	}
	isQuantumOver := a.pageCount+a.readCount >= requestQuantum || time.Since(a.startedAt) >= timeQuantum
	if highest := slices.Max(priorities); highest > a.state.Priority || highest == a.state.Priority && isQuantumOver {
		return errYielded
	}
	return nil
}
