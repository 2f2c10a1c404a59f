package apiclient

import (
	"context"
	"encoding/base64"
	"iter"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/weirq/weir/client/weirtype"
)

// ListCoverage calls GET /coverage.
func (c *Client) ListCoverage(ctx context.Context, filter weirtype.CoverageFilter) iter.Seq2[weirtype.CoverageLine, error] {
	return c.list[weirtype.CoverageLine](ctx, "/coverage", encodeCoverageFilter(filter))
}

// GetCoverageSummary calls GET /coverage/summary.
func (c *Client) GetCoverageSummary(ctx context.Context, filter weirtype.CoverageFilter) (weirtype.CoverageSummary, error) {
	return c.get[weirtype.CoverageSummary](ctx, "/coverage/summary", encodeCoverageFilter(filter))
}

// Explain calls GET /explain.
func (c *Client) Explain(ctx context.Context, target string) (weirtype.Explanation, error) {
	return c.get[weirtype.Explanation](ctx, "/explain", url.Values{"target": {target}})
}

// SearchTargets calls GET /search.
func (c *Client) SearchTargets(ctx context.Context, request weirtype.SearchRequest) (weirtype.SearchPage, error) {
	return c.get[weirtype.SearchPage](ctx, "/search", url.Values{"text": {request.Text}, "after": {request.After}, "limit": {strconv.Itoa(request.Limit)}})
}

func encodeCoverageFilter(filter weirtype.CoverageFilter) url.Values {
	query := url.Values{
		"reference": filter.References, "source": {filter.Source}, "query": {filter.Query}, "scanner": {filter.Scanner},
		"deployed": {strconv.FormatBool(filter.Deployed)}, "cluster": {filter.Cluster},
		"include_superseded": {strconv.FormatBool(filter.IncludeSuperseded)}, "require_report": {strconv.FormatBool(filter.RequireReport)},
		"allow": {joinReasons(filter.Allow)}, "gaps": {joinReasons(filter.Gaps)}, "after": {base64.RawURLEncoding.EncodeToString([]byte(filter.After))},
	}
	if !filter.AsOf.IsZero() {
		query.Set("as_of", filter.AsOf.Format(time.RFC3339Nano))
	}
	if filter.MaxAge != 0 {
		query.Set("max_age", filter.MaxAge.String())
	}
	return query
}

func joinReasons(reasons []weirtype.GapReason) string {
	names := make([]string, len(reasons))
	for i, reason := range reasons {
		names[i] = string(reason)
	}
	return strings.Join(names, ",")
}
