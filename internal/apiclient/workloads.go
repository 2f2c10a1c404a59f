package apiclient

import (
	"bytes"
	"context"
	"encoding/json"
	"iter"
	"net/http"
	"net/url"

	"github.com/weirq/weir/client/weirtype"
)

// SyncWorkloads calls POST /workloads/sync, which has a larger body limit than other routes.
func (c *Client) SyncWorkloads(ctx context.Context, request weirtype.WorkloadSync) (weirtype.WorkloadSyncResult, error) {
	body, err := json.Marshal(request)
	switch {
	case err != nil:
		return weirtype.WorkloadSyncResult{}, weirtype.Invalidf("the request is not JSON: %v", err)
	case len(body) > weirtype.MaxWorkloadSyncBytes:
		return weirtype.WorkloadSyncResult{}, weirtype.Invalidf("the images and their owners are %d bytes; the limit is %d, so sync groups of namespaces under separate cluster names",
			len(body), weirtype.MaxWorkloadSyncBytes)
	}
	return c.call[weirtype.WorkloadSyncResult](ctx, http.MethodPost, "/workloads/sync", bytes.NewReader(body))
}

// ListWorkloads calls GET /workloads.
func (c *Client) ListWorkloads(ctx context.Context, filter weirtype.WorkloadFilter) iter.Seq2[weirtype.WorkloadImage, error] {
	return c.list[weirtype.WorkloadImage](ctx, "/workloads", url.Values{"cluster": {filter.Cluster}, "namespace": {filter.Namespace}})
}

// ListClusters calls GET /workloads/clusters.
func (c *Client) ListClusters(ctx context.Context) iter.Seq2[weirtype.Cluster, error] {
	return c.list[weirtype.Cluster](ctx, "/workloads/clusters", nil)
}

// RemoveCluster calls DELETE /workloads.
func (c *Client) RemoveCluster(ctx context.Context, name string) error {
	_, err := c.call[struct{}](ctx, http.MethodDelete, "/workloads?"+url.Values{"cluster": {name}}.Encode(), nil)
	return err
}
