package resolver

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"net/http"
	"slices"
	"time"

	"github.com/weirq/weir/internal/base/config"
	"github.com/weirq/weir/internal/provider"
	"github.com/weirq/weir/queries"
)

const (
	// chunkSize is the number of tag names that are stored, or held for reading, together.
	chunkSize = 1000
	// maxFailedTags is the maximum number of failed manifests that are retried without a new listing.
	maxFailedTags = 1000
)

// checkpoint is the position of a listing, stored in weir.listing_checkpoints. Its size
// does not depend on the number of tags.
type checkpoint struct {
	SelectionHash string `json:"selection_hash"`
	// StartedAt is when the listing began. ListedFrom is when page one was last fetched,
	// and is zero if only manifests are being retried.
	StartedAt  time.Time `json:"started_at"`
	ListedFrom time.Time `json:"listed_from"`
	// ExpiresAt is one refresh_interval after the last progress, or zero without refresh.
	ExpiresAt time.Time `json:"expires_at"`

	// Cursor identifies the next page, unless IsListed is set.
	Cursor       jsontext.Value `json:"cursor,omitzero"`
	IsListed     bool           `json:"is_listed"`
	IsTruncated  bool           `json:"is_truncated"`
	PageCount    int            `json:"page_count"`
	TagCount     int            `json:"tag_count"`
	InvalidCount int            `json:"invalid_count"`

	// ChunkCount is the number of rows in weir.listed_tags.
	ChunkCount int `json:"chunk_count"`
	// Unread are the tags to read next, and UnreadChunks the rows of weir.listed_tags after them.
	Unread       []string `json:"unread"`
	UnreadChunks []int    `json:"unread_chunks"`

	// Failed are the unreadable tags, up to one more than maxFailedTags, and the category
	// and status are those of one of them.
	Failed          []string          `json:"failed"`
	FailureCategory provider.Category `json:"failure_category"`
	FailureStatus   int               `json:"failure_status"`
	// Retrying are the Failed tags of a finished listing. If set, other recorded tags are not read.
	Retrying []string `json:"retrying"`
}

// loadCheckpoint returns the stored checkpoint, or a new one if that is absent or obsolete.
func loadCheckpoint(state queries.GetListingStateRow, source config.Source) (c checkpoint, isResumed bool) {
	hash := hashSelection(source)
	if json.Unmarshal([]byte(state.Checkpoint), &c) == nil && c.SelectionHash == hash {
		if len(c.Retrying) == 0 || !c.isExpired(state.Now) && !state.StaleBefore.After(c.StartedAt) {
			return c, true
		}
	}
	return checkpoint{SelectionHash: hash, StartedAt: state.Now}, false
}

func (c *checkpoint) isExpired(now time.Time) bool {
	return !c.ExpiresAt.IsZero() && !now.Before(c.ExpiresAt)
}

func (c *checkpoint) hasUnread() bool { return len(c.Unread) > 0 || len(c.UnreadChunks) > 0 }

func (c *checkpoint) isFinished() bool { return c.IsListed && !c.hasUnread() }

// addFailure records an unreadable tag. A 404 takes precedence, because it changes the retry.
func (c *checkpoint) addFailure(tag string, failure provider.Failure) {
	if len(c.Failed) <= maxFailedTags && !slices.Contains(c.Failed, tag) {
		c.Failed = append(c.Failed, tag)
	}
	if failure.Category == provider.NotFound {
		failure.Category = provider.BadReply // The repository exists and lists the tag.
	}
	if c.FailureCategory == "" || failure.Status == http.StatusNotFound {
		c.FailureCategory, c.FailureStatus = failure.Category, failure.Status
	}
}

// newRetry returns the checkpoint that retries a finished listing's failed manifests, or
// nil if there are none or too many. After a 404 the retry also lists the names again,
// because the tag may have been deleted since it was listed.
func (c *checkpoint) newRetry() *checkpoint {
	if len(c.Failed) == 0 || len(c.Failed) > maxFailedTags {
		return nil
	}
	retry := &checkpoint{SelectionHash: c.SelectionHash, StartedAt: c.StartedAt, ExpiresAt: c.ExpiresAt, Retrying: c.Failed}
	if c.FailureStatus != http.StatusNotFound {
		retry.IsListed, retry.IsTruncated, retry.Unread = true, c.IsTruncated, c.Failed
	}
	return retry
}
