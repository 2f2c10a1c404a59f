package apiclient

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"

	"github.com/weirq/weir/client/weirtype"
)

// maxBundleCommentBytes exceeds the size of a bundle's ZIP comment.
const maxBundleCommentBytes = 4 << 10

// WriteCoverageBundle calls GET /coverage/bundle.
func (c *Client) WriteCoverageBundle(ctx context.Context, output io.Writer, filter weirtype.CoverageFilter) (summary weirtype.BundleSummary, err error) {
	body, err := c.send(ctx, http.MethodGet, "/coverage/bundle?"+encodeCoverageFilter(filter).Encode(), nil)
	if err != nil {
		return summary, err
	}
	defer body.Close()
	var tail tailBuffer
	if _, err := io.Copy(output, io.TeeReader(body, &tail)); err != nil {
		return summary, fmt.Errorf("download the bundle: %w", err)
	}
	_, comment, _ := bytes.CutLast(tail, []byte(weirtype.BundleCommentPrefix))
	if err := json.Unmarshal(comment, &summary); err != nil {
		return summary, fmt.Errorf("download the bundle: it is truncated: %w", err)
	}
	return summary, nil
}

// tailBuffer keeps the last maxBundleCommentBytes that were written to it.
type tailBuffer []byte

func (t *tailBuffer) Write(data []byte) (int, error) {
	*t = append(*t, data...)
	*t = slices.Delete(*t, 0, max(0, len(*t)-maxBundleCommentBytes))
	return len(data), nil
}
