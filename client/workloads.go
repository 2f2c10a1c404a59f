package client

import (
	"context"
	"io"
	"iter"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/podlist"
)

type (
	// WorkloadSync is the whole set of a cluster's images.
	WorkloadSync = weirtype.WorkloadSync
	// WorkloadSyncResult counts what a sync stored.
	WorkloadSyncResult = weirtype.WorkloadSyncResult
	// RunningImage is one image of a [WorkloadSync].
	RunningImage = weirtype.RunningImage
	// WorkloadOwner is the object that owns a pod.
	WorkloadOwner = weirtype.WorkloadOwner
	// Workload is an owner of pods in a cluster.
	Workload = weirtype.Workload
	// WorkloadFilter selects the lines of [Client.Workloads].
	WorkloadFilter = weirtype.WorkloadFilter
	// WorkloadImage is one image of one workload.
	WorkloadImage = weirtype.WorkloadImage
	// Cluster is the state of a cluster's set.
	Cluster = weirtype.Cluster
)

// ReadRunningImages returns the images in the output of `kubectl get pods -A -o json` or
// `-o yaml`, or in a list of references. It streams r, and rejects truncated input.
func ReadRunningImages(r io.Reader) ([]RunningImage, error) { return podlist.Read(r) }

// SyncWorkloads replaces a cluster's set in one transaction. Its images are pinned and
// scanned first. A request without images is an [InvalidError].
func (c *Client) SyncWorkloads(ctx context.Context, request WorkloadSync) (WorkloadSyncResult, error) {
	return c.backend.SyncWorkloads(ctx, request)
}

// Workloads yields each image of each matching workload.
func (c *Client) Workloads(ctx context.Context, filter WorkloadFilter) iter.Seq2[WorkloadImage, error] {
	return c.backend.ListWorkloads(ctx, filter)
}

// Clusters yields every cluster, by name.
func (c *Client) Clusters(ctx context.Context) iter.Seq2[Cluster, error] {
	return c.backend.ListClusters(ctx)
}

// RemoveCluster deletes a cluster's set and ends its pins.
func (c *Client) RemoveCluster(ctx context.Context, name string) error {
	return c.backend.RemoveCluster(ctx, name)
}
