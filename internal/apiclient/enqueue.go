package apiclient

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"unicode/utf8"

	"github.com/weirq/weir/client/weirtype"
)

// Enqueue calls POST /enqueue.
func (c *Client) Enqueue(ctx context.Context, targets []string, options weirtype.EnqueueOptions) (weirtype.Enqueued, error) {
	for i, target := range targets {
		if !utf8.ValidString(target) { // JSON encoding would replace the invalid bytes
			return weirtype.Enqueued{}, weirtype.Invalidf("target %d: the target is not valid UTF-8", i+1)
		}
	}
	return c.post[weirtype.Enqueued](ctx, "/enqueue", weirtype.EnqueueRequest{Targets: targets, EnqueueOptions: options})
}

// ImportTargets streams list to POST /enqueue/import.
func (c *Client) ImportTargets(ctx context.Context, list io.Reader, options weirtype.ImportOptions) (weirtype.Enqueued, error) {
	query := url.Values{"source": {options.Source}, "query": {options.Query}, "priority": {strconv.Itoa(options.Priority)}, "column": {options.Column}}
	// NopCloser keeps net/http from closing the caller's file.
	return c.call[weirtype.Enqueued](ctx, http.MethodPost, "/enqueue/import?"+query.Encode(), io.NopCloser(list))
}

// Unpin calls POST /unpin.
func (c *Client) Unpin(ctx context.Context, request weirtype.UnpinRequest) (weirtype.Unpinned, error) {
	return c.post[weirtype.Unpinned](ctx, "/unpin", request)
}
