package workload

import (
	"context"
	"fmt"
	"iter"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/keyset"
	"github.com/weirq/weir/queries"
)

// ListClusters returns the cluster with that name or, if it is empty, every cluster by name.
func ListClusters(ctx context.Context, db queries.DBTX, name string) ([]weirtype.Cluster, error) {
	rows, err := queries.New(db).ListClusters(ctx, name)
	if err != nil {
		return nil, fmt.Errorf("list the clusters: %w", err)
	}
	clusters := make([]weirtype.Cluster, len(rows))
	for i, row := range rows {
		row.SyncedAt, row.OverdueAt = row.SyncedAt.UTC(), row.OverdueAt.UTC()
		clusters[i] = weirtype.Cluster(row)
	}
	return clusters, nil
}

// List yields every matching image of a workload, by id.
func List(ctx context.Context, db queries.DBTX, filter weirtype.WorkloadFilter) iter.Seq2[weirtype.WorkloadImage, error] {
	return keyset.All(getID, func(afterID int64, limit int32) ([]weirtype.WorkloadImage, error) {
		return readRows(ctx, db, filter, afterID, false, limit)
	})
}

// GetPage returns one page of what [List] yields.
func GetPage(ctx context.Context, db queries.DBTX, filter weirtype.WorkloadFilter, page weirtype.PageRequest) (weirtype.Page[weirtype.WorkloadImage], error) {
	return keyset.ReadPage(page, getID, func(cursor int64, backward bool, limit int32) ([]weirtype.WorkloadImage, error) {
		return readRows(ctx, db, filter, cursor, backward, limit)
	})
}

func getID(image weirtype.WorkloadImage) int64 { return image.ID }

func readRows(ctx context.Context, db queries.DBTX, filter weirtype.WorkloadFilter, cursor int64, backward bool, limit int32) ([]weirtype.WorkloadImage, error) {
	rows, err := queries.New(db).ListWorkloads(ctx, queries.ListWorkloadsParams{
		Cluster: filter.Cluster, Namespace: filter.Namespace, Cursor: cursor, Backward: backward, RowLimit: limit,
	})
	if err != nil {
		return nil, fmt.Errorf("list the workloads: %w", err)
	}
	images := make([]weirtype.WorkloadImage, len(rows))
	for i, row := range rows {
		images[i] = weirtype.WorkloadImage{
			ID: row.ID, Cluster: row.Cluster, Namespace: row.Namespace, Kind: row.Kind, Name: row.Name,
			Image: row.Image, Target: row.Target, Digest: row.Digest, Source: row.Source, Gap: weirtype.GapReason(row.Problem),
		}
	}
	return images, nil
}
