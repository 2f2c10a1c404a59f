package service

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/core/workload"
	"github.com/weirq/weir/queries"
)

type workloadBackend interface {
	SyncWorkloads(ctx context.Context, request weirtype.WorkloadSync) (weirtype.WorkloadSyncResult, error)
	ListWorkloads(ctx context.Context, filter weirtype.WorkloadFilter) iter.Seq2[weirtype.WorkloadImage, error]
	ListClusters(ctx context.Context) iter.Seq2[weirtype.Cluster, error]
	RemoveCluster(ctx context.Context, name string) error
}

// SyncWorkloads replaces a cluster's set. The set spans sources, so a token with a scope is rejected.
func (s *Service) SyncWorkloads(ctx context.Context, request weirtype.WorkloadSync) (weirtype.WorkloadSyncResult, error) {
	if err := s.authorize(ctx, weirtype.RoleCI); err != nil {
		return weirtype.WorkloadSyncResult{}, err
	}
	defer s.queue.NotifyLocal()
	return workload.Sync(ctx, s.pool, request)
}

// ListWorkloads yields each image of each matching workload.
func (s *Service) ListWorkloads(ctx context.Context, filter weirtype.WorkloadFilter) iter.Seq2[weirtype.WorkloadImage, error] {
	if err := s.checkWorkloadFilter(ctx, filter); err != nil {
		return yieldError[weirtype.WorkloadImage](err)
	}
	return workload.List(ctx, s.pool, filter)
}

// GetWorkloadPage returns one page of what ListWorkloads yields.
func (s *Service) GetWorkloadPage(ctx context.Context, filter weirtype.WorkloadFilter, page weirtype.PageRequest) (weirtype.Page[weirtype.WorkloadImage], error) {
	if err := s.checkWorkloadFilter(ctx, filter); err != nil {
		return weirtype.Page[weirtype.WorkloadImage]{}, err
	}
	return workload.GetPage(ctx, s.pool, filter, page)
}

// ListClusters yields every cluster, by name.
func (s *Service) ListClusters(ctx context.Context) iter.Seq2[weirtype.Cluster, error] {
	if err := s.authorize(ctx, weirtype.RoleViewer); err != nil {
		return yieldError[weirtype.Cluster](err)
	}
	clusters, err := workload.ListClusters(ctx, s.pool, "")
	if err != nil {
		return yieldError[weirtype.Cluster](err)
	}
	return func(yield func(weirtype.Cluster, error) bool) {
		for _, cluster := range clusters {
			if !yield(cluster, nil) {
				return
			}
		}
	}
}

// RemoveCluster deletes a cluster's set and ends its pins.
func (s *Service) RemoveCluster(ctx context.Context, name string) error {
	if err := cmp.Or(s.authorize(ctx, weirtype.RoleOperator), weirtype.CheckClusterName(name), s.checkCluster(ctx, name)); err != nil {
		return err
	}
	return workload.Remove(ctx, s.pool, name)
}

func (s *Service) checkWorkloadFilter(ctx context.Context, filter weirtype.WorkloadFilter) error {
	const maxNamespaceBytes = 253
	return cmp.Or(s.authorize(ctx, weirtype.RoleViewer), weirtype.CheckText("namespace", filter.Namespace, maxNamespaceBytes), s.checkCluster(ctx, filter.Cluster))
}

// checkCluster rejects a cluster that has no set. An empty name means no filter.
func (s *Service) checkCluster(ctx context.Context, name string) error {
	if name == "" {
		return nil
	}
	switch names, err := queries.New(s.pool).ListClusterNames(ctx); {
	case err != nil:
		return fmt.Errorf("list the clusters: %w", err)
	case len(names) == 0:
		return weirtype.Invalidf("unknown cluster %.200q; no cluster has been synced", name)
	case !slices.Contains(names, name):
		return weirtype.Invalidf("unknown cluster %.200q; expected one of: %s", name, strings.Join(names, ", "))
	}
	return nil
}
