// Package workload stores which images run in each cluster, pins them and raises their
// priority. A cluster's set is pushed to Weir, which has no cluster credentials.
package workload

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/humanize"
	"github.com/weirq/weir/internal/base/ref"
	"github.com/weirq/weir/queries"
)

// Sync replaces a cluster's set in one transaction. It reactivates no cold row.
func Sync(ctx context.Context, pool *pgxpool.Pool, request weirtype.WorkloadSync) (weirtype.WorkloadSyncResult, error) {
	result := weirtype.WorkloadSyncResult{Cluster: request.Cluster}
	if err := request.Validate(); err != nil {
		return result, err
	}
	located, err := locateImages(ctx, pool, request.Images)
	if err != nil {
		return result, err
	}
	workloads, workloadCount := buildWorkloadRows(request, located)
	images := removeDuplicates(located)
	overdueAfter := cmp.Or(request.OverdueAfterSeconds.Duration(), weirtype.DefaultOverdueAfter)

	err = pgx.BeginFunc(ctx, pool, func(tx pgx.Tx) error {
		return replaceSet(ctx, queries.New(tx), overdueAfter, images, workloads)
	})
	if err != nil {
		return result, fmt.Errorf("replace the workloads of cluster %s: %w", request.Cluster, err)
	}
	result.WorkloadCount, result.ImageCount = workloadCount, int64(len(images))
	for _, image := range images {
		if image.source == "" {
			result.UnscannableCount++
		}
	}
	return result, nil
}

func replaceSet(ctx context.Context, db *queries.Queries, overdueAfter time.Duration, images []image, workloads queries.ReplaceWorkloadsParams) error {
	cluster := workloads.Cluster
	if err := db.LockWorkloads(ctx); err != nil {
		return err
	}
	if err := db.RecordClusterSync(ctx, cluster, overdueAfter); err != nil {
		return err
	}
	if err := db.ReplaceClusterImages(ctx, buildImageRows(cluster, images)); err != nil {
		return err
	}
	if err := db.ReplaceWorkloads(ctx, workloads); err != nil {
		return err
	}
	if err := releaseUndeployed(ctx, db, cluster); err != nil {
		return err
	}
	if err := admitImages(ctx, db, cluster, images); err != nil {
		return err
	}
	return db.RestoreDeployedRevisits(ctx, cluster)
}

// releaseUndeployed ends the pins that cluster no longer needs, and makes the anchors of
// tags that no cluster runs temporary.
func releaseUndeployed(ctx context.Context, db *queries.Queries, cluster string) error {
	if err := db.EndUndeployedPins(ctx, cluster); err != nil {
		return err
	}
	return db.EndUndeployedTags(ctx)
}

// admitImages pins the digests and enqueues the tags of images, which are sorted by target.
func admitImages(ctx context.Context, db *queries.Queries, cluster string, images []image) error {
	tags, digests := map[string][]string{}, map[string][]string{}
	for _, image := range images {
		switch {
		case image.source == "":
		case image.digest != "":
			digests[image.source] = append(digests[image.source], image.target)
		default:
			tags[image.source] = append(tags[image.source], image.target)
		}
	}
	for _, source := range slices.Sorted(maps.Keys(tags)) {
		if err := db.EnqueueDeployedTags(ctx, source, weirtype.WorkloadPriority, tags[source]); err != nil {
			return err
		}
	}
	for _, source := range slices.Sorted(maps.Keys(digests)) {
		params := queries.PinClusterDigestsParams{Source: source, Cluster: cluster, Priority: weirtype.WorkloadPriority, Targets: digests[source]}
		if err := db.PinClusterDigests(ctx, params); err != nil {
			return err
		}
	}
	return nil
}

// removeDuplicates returns one image per target, sorted. If some of a tag's containers
// run a local image, that problem applies to the tag.
func removeDuplicates(images []image) []image {
	sorted := slices.SortedFunc(slices.Values(images), func(a, b image) int {
		return cmp.Or(strings.Compare(a.target, b.target), strings.Compare(a.source, b.source))
	})
	return slices.CompactFunc(sorted, func(a, b image) bool { return a.target == b.target })
}

func buildImageRows(cluster string, images []image) queries.ReplaceClusterImagesParams {
	rows := queries.ReplaceClusterImagesParams{Cluster: cluster}
	for _, image := range images {
		rows.Targets, rows.Sources, rows.Problems = append(rows.Targets, image.target), append(rows.Sources, image.source), append(rows.Problems, string(image.problem))
		rows.Repositories, rows.Tags, rows.Digests = append(rows.Repositories, image.repository), append(rows.Tags, image.tag), append(rows.Digests, image.digest)
	}
	return rows
}

// buildWorkloadRows returns one row per owner and target, and the number of owners.
// located[i] belongs to request.Images[i].
func buildWorkloadRows(request weirtype.WorkloadSync, located []image) (rows queries.ReplaceWorkloadsParams, ownerCount int64) {
	rows.Cluster = request.Cluster
	type rowKey struct {
		owner  weirtype.WorkloadOwner
		target string
	}
	seenRows, seenOwners := map[rowKey]bool{}, map[weirtype.WorkloadOwner]bool{}
	for i, running := range request.Images {
		owners, target, specImage := running.Owners, located[i].target, sanitizeText(running.Image)
		if len(owners) == 0 {
			owners = []weirtype.WorkloadOwner{{}}
		}
		for _, owner := range owners {
			if seenRows[rowKey{owner, target}] {
				continue
			}
			seenRows[rowKey{owner, target}], seenOwners[owner] = true, true
			rows.Targets, rows.Images = append(rows.Targets, target), append(rows.Images, specImage)
			rows.Namespaces = append(rows.Namespaces, sanitizeText(owner.Namespace))
			rows.Kinds, rows.Names = append(rows.Kinds, sanitizeText(owner.Kind)), append(rows.Names, sanitizeText(owner.Name))
		}
	}
	delete(seenOwners, weirtype.WorkloadOwner{})
	return rows, int64(len(seenOwners))
}

// sanitizeText makes text printable and short enough for an index. Kubernetes accepts
// almost any image or owner name, and one tenant's pod must not block the cluster's sync.
func sanitizeText(text string) string {
	text = humanize.Safe(text)
	return strings.ToValidUTF8(text[:min(len(text), ref.MaxTargetBytes)], "")
}

// Remove deletes a cluster's set and ends its pins.
func Remove(ctx context.Context, pool *pgxpool.Pool, cluster string) error {
	err := pgx.BeginFunc(ctx, pool, func(tx pgx.Tx) error {
		db := queries.New(tx)
		if err := db.LockWorkloads(ctx); err != nil {
			return err
		}
		if err := db.DeleteCluster(ctx, cluster); err != nil {
			return err
		}
		return releaseUndeployed(ctx, db, cluster)
	})
	if err != nil {
		return fmt.Errorf("remove cluster %s: %w", cluster, err)
	}
	return nil
}
