package apiclient

import (
	"context"
	"net/http"
	"net/url"

	"github.com/weirq/weir/client/weirtype"
)

// RequestPass calls POST /passes.
func (c *Client) RequestPass(ctx context.Context, request weirtype.PassRequest) error {
	_, err := c.post[struct{}](ctx, "/passes", request)
	return err
}

// PauseSource calls POST /sources/{name}/pause.
func (c *Client) PauseSource(ctx context.Context, name string) (weirtype.SourceState, error) {
	return c.call[weirtype.SourceState](ctx, http.MethodPost, "/sources/"+url.PathEscape(name)+"/pause", nil)
}

// ResumeSource calls POST /sources/{name}/resume.
func (c *Client) ResumeSource(ctx context.Context, name string) (weirtype.SourceState, error) {
	return c.call[weirtype.SourceState](ctx, http.MethodPost, "/sources/"+url.PathEscape(name)+"/resume", nil)
}
