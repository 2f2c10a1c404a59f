package client

import (
	"context"
	"io"
	"iter"

	"github.com/weirq/weir/client/weirtype"
)

type (
	// CoverageFilter selects the lines of a coverage report.
	CoverageFilter = weirtype.CoverageFilter
	// CoverageLine is the record of one scan, or a gap.
	CoverageLine = weirtype.CoverageLine
	// CoverageSummary aggregates a coverage report.
	CoverageSummary = weirtype.CoverageSummary
	// BundleSummary is the result of the coverage report in an audit bundle.
	BundleSummary = weirtype.BundleSummary
	// GapReason is why a line is not covered. Package weirtype has the constants.
	GapReason = weirtype.GapReason
	// Explanation is a target's tags, rows and history.
	Explanation = weirtype.Explanation
	// SearchRequest is the text and page of a search.
	SearchRequest = weirtype.SearchRequest
	// SearchPage is one page of search results.
	SearchPage = weirtype.SearchPage
)

// Coverage yields one line per current image and scanner, and one per gap in a listing.
// An otherwise empty report has one line with [weirtype.GapEmpty]. An error ends the sequence.
func (c *Client) Coverage(ctx context.Context, filter CoverageFilter) iter.Seq2[CoverageLine, error] {
	return c.backend.ListCoverage(ctx, filter)
}

// CoverageSummary counts the lines of [Client.Coverage] without transferring them. Its
// IsComplete method is true exactly when `weir coverage` exits 0.
func (c *Client) CoverageSummary(ctx context.Context, filter CoverageFilter) (CoverageSummary, error) {
	return c.backend.GetCoverageSummary(ctx, filter)
}

// CoverageBundle streams a ZIP file to output: the lines as CSV, each scan's stored report, and
// their checksums. A scan whose report is missing or altered is a gap. It needs the role auditor.
// After an error, discard what was written.
func (c *Client) CoverageBundle(ctx context.Context, output io.Writer, filter CoverageFilter) (BundleSummary, error) {
	return c.backend.WriteCoverageBundle(ctx, output, filter)
}

// Explain returns the history of a repository, tag, digest, external target or row id.
// An unknown target is not an error: Found is false.
func (c *Client) Explain(ctx context.Context, target string) (Explanation, error) {
	return c.backend.Explain(ctx, target)
}

// Search returns one page of the targets, tags and digests that match a partial name.
func (c *Client) Search(ctx context.Context, request SearchRequest) (SearchPage, error) {
	return c.backend.SearchTargets(ctx, request)
}
