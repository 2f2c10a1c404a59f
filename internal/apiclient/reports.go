package apiclient

import (
	"context"
	"fmt"
	"io"
	"iter"
	"net/http"
	"net/url"
	"time"

	"github.com/weirq/weir/client/weirtype"
)

func (c *Client) newLeaseRequest(ctx context.Context, method string, lease weirtype.Lease, resource string) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, method, fmt.Sprintf("%s/claims/%d/%s", c.base, lease.ID, resource), nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set(weirtype.ClaimTokenHeader, lease.Token)
	return request, nil
}

// UploadReport implements service.Backend.
func (c *Client) UploadReport(ctx context.Context, lease weirtype.Lease, content io.Reader, size int64) (weirtype.StoredReport, error) {
	request, err := c.newLeaseRequest(ctx, http.MethodPut, lease, "report")
	if err != nil {
		return weirtype.StoredReport{}, err
	}
	request.Header.Set("Content-Type", weirtype.MediaBinary)
	request.Body, request.ContentLength = io.NopCloser(content), size
	response, err := c.sendRequest(request)
	if err != nil {
		return weirtype.StoredReport{}, err
	}
	return decodeResponse[weirtype.StoredReport](response)
}

// CopyInput implements service.Backend.
func (c *Client) CopyInput(ctx context.Context, output io.Writer, lease weirtype.Lease) error {
	request, err := c.newLeaseRequest(ctx, http.MethodGet, lease, "input")
	if err != nil {
		return err
	}
	response, err := c.sendRequest(request)
	if err != nil {
		return err
	}
	return copyResponse(output, response)
}

// CopyReport implements service.Backend.
func (c *Client) CopyReport(ctx context.Context, output io.Writer, sha256 string) error {
	if err := weirtype.CheckReportSHA256(sha256); err != nil {
		return err
	}
	response, err := c.send(ctx, http.MethodGet, "/reports/"+sha256, nil)
	if err != nil {
		return err
	}
	return copyResponse(output, response)
}

func copyResponse(output io.Writer, response io.ReadCloser) error {
	defer response.Close()
	if _, err := io.Copy(output, response); err != nil {
		return fmt.Errorf("download the report: %w", err)
	}
	return nil
}

// ListReports implements service.Backend.
func (c *Client) ListReports(ctx context.Context, filter weirtype.ReportFilter) iter.Seq2[weirtype.ImageReport, error] {
	query := url.Values{"reference": {filter.Reference}, "source": {filter.Source}, "scanner": {filter.Scanner}, "image_platform": {filter.ImagePlatform}}
	if !filter.AsOf.IsZero() {
		query.Set("as_of", filter.AsOf.Format(time.RFC3339Nano))
	}
	return c.list[weirtype.ImageReport](ctx, "/reports", query)
}
