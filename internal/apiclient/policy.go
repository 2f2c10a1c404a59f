package apiclient

import (
	"context"
	"fmt"
	"io"
	"iter"
	"net/http"
	"net/url"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/holdmanifest"
)

// Plan calls POST /policy/plan. It computes the summary from the bytes that it writes, so the two cannot differ.
func (c *Client) Plan(ctx context.Context, w io.Writer, request weirtype.PlanRequest) (weirtype.PlanSummary, error) {
	body, err := encodeBody(request)
	if err != nil {
		return weirtype.PlanSummary{}, err
	}
	manifest, err := c.send(ctx, http.MethodPost, "/policy/plan", body)
	if err != nil {
		return weirtype.PlanSummary{}, err
	}
	defer manifest.Close()
	summary, err := holdmanifest.Summarize(io.TeeReader(manifest, w))
	if err != nil {
		return weirtype.PlanSummary{}, fmt.Errorf("receive the manifest: %w", err)
	}
	return summary, nil
}

// Apply calls POST /policy/apply.
func (c *Client) Apply(ctx context.Context, manifest io.Reader, options weirtype.ApplyOptions) (weirtype.ApplyOutcome, error) {
	query := url.Values{"hash": {options.Hash}, "reason": {options.Reason}, "actor": {options.Actor}}
	// net/http would close the caller's file.
	return c.call[weirtype.ApplyOutcome](ctx, http.MethodPost, "/policy/apply?"+query.Encode(), io.NopCloser(manifest))
}

// ListPolicyRecords calls GET /policy/log.
func (c *Client) ListPolicyRecords(ctx context.Context, source string) iter.Seq2[weirtype.PolicyRecord, error] {
	return c.list[weirtype.PolicyRecord](ctx, "/policy/log", url.Values{"source": {source}})
}

// GetPolicyPage calls GET /policy/log/page.
func (c *Client) GetPolicyPage(ctx context.Context, source string, page weirtype.PageRequest) (weirtype.Page[weirtype.PolicyRecord], error) {
	return c.getPage[weirtype.PolicyRecord](ctx, "/policy/log/page", url.Values{"source": {source}}, page)
}

// GetPolicyDetail calls GET /policy/applies/{hash}.
func (c *Client) GetPolicyDetail(ctx context.Context, hash string) (weirtype.PolicyDetail, error) {
	hash, err := holdmanifest.ParseHash(hash)
	if err != nil {
		return weirtype.PolicyDetail{}, err
	}
	return c.get[weirtype.PolicyDetail](ctx, "/policy/applies/"+hash, nil)
}
