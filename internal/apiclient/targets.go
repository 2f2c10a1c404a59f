package apiclient

import (
	"context"
	"iter"
	"net/url"
	"strconv"

	"github.com/weirq/weir/client/weirtype"
)

// ListTargets calls GET /targets.
func (c *Client) ListTargets(ctx context.Context, filter weirtype.TargetFilter) iter.Seq2[weirtype.Target, error] {
	return c.list[weirtype.Target](ctx, "/targets", encodeTargetFilter(filter))
}

// GetTargetPage calls GET /targets/page.
func (c *Client) GetTargetPage(ctx context.Context, filter weirtype.TargetFilter, page weirtype.PageRequest) (weirtype.Page[weirtype.Target], error) {
	return c.getPage[weirtype.Target](ctx, "/targets/page", encodeTargetFilter(filter), page)
}

// Rescan calls POST /rescan.
func (c *Client) Rescan(ctx context.Context, request weirtype.RescanRequest) (weirtype.RescanResult, error) {
	return c.post[weirtype.RescanResult](ctx, "/rescan", struct {
		weirtype.RescanRequest
		OlderThanSeconds float64 `json:"older_than_seconds"`
	}{request, request.OlderThan.Seconds()})
}

func encodeTargetFilter(f weirtype.TargetFilter) url.Values {
	return url.Values{
		"source": {f.Source}, "kind": {f.Kind}, "status": {f.Status}, "query": {f.Query}, "scanner": {f.Scanner}, "target": {f.Target}, "owner": {f.Owner},
	}
}

func (c *Client) getPage[Item any](ctx context.Context, path string, query url.Values, page weirtype.PageRequest) (weirtype.Page[Item], error) {
	query.Set("after", strconv.FormatInt(page.After, 10))
	query.Set("before", strconv.FormatInt(page.Before, 10))
	query.Set("limit", strconv.Itoa(page.Limit))
	return c.get[weirtype.Page[Item]](ctx, path, query)
}
