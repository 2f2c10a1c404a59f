package client

import (
	"context"

	"github.com/weirq/weir/client/weirtype"
)

// SourceState reports whether a source is running, paused or disabled, and whether it has stopped.
type SourceState = weirtype.SourceState

// ErrUnknownSource means that no published config ever had the source.
var ErrUnknownSource = weirtype.ErrUnknownSource

// Pause stops a source's passes, retries, resolving and claims, and returns once no
// pass or retry is in progress. Its rows, queries and history stay, and scans in
// flight may finish. The source stays paused if ctx ends during the wait.
func (c *Client) Pause(ctx context.Context, source string) (SourceState, error) {
	return c.backend.PauseSource(ctx, source)
}

// Resume ends a pause. A source that the config disables stays disabled.
func (c *Client) Resume(ctx context.Context, source string) (SourceState, error) {
	return c.backend.ResumeSource(ctx, source)
}
