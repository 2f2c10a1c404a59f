package findings

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/ref"
	"github.com/weirq/weir/queries"
)

// exampleCount bounds the failed images, and the unindexed ones, in [weirtype.IndexGaps].
const exampleCount = 5

// SummarizeImages returns the images that filter.Reference names, which is a tag, a digest or an external target.
func SummarizeImages(ctx context.Context, pool *pgxpool.Pool, allowed weirtype.Scope, filter weirtype.ImageFilter) (summaries []weirtype.ImageSummary, err error) {
	err = runInSnapshot(ctx, pool, allowed, filter, func(s *search) (err error) {
		if s.images == nil {
			return newUnknownImageError(filter.Reference)
		}
		summaries, err = s.readSummaries(ctx, s.images)
		return err
	})
	return summaries, err
}

// readLabels returns the repository, tags and platform of each image.
func (s *search) readLabels(ctx context.Context, keys []imageKey) (map[imageKey]weirtype.Image, error) {
	rows, err := s.db.ListImageLabels(ctx, listTargets(keys))
	if err != nil {
		return nil, fmt.Errorf("read the images' tags: %w", err)
	}
	labels := make(map[imageKey]weirtype.Image, len(keys))
	for _, key := range keys {
		image := weirtype.Image{Repository: key.target, Tags: []string{}, Source: key.source, Target: key.target}
		if parsed, err := ref.Parse(key.target); err == nil && parsed.Digest() != "" {
			image.Repository, image.Digest = parsed.Name(), parsed.Digest()
		}
		labels[key] = image
	}
	for _, row := range rows {
		key := imageKey{row.Target, row.Source}
		image := labels[key]
		image.ImagePlatform = cmp.Or(image.ImagePlatform, row.ImagePlatform)
		if row.Tag != "" {
			image.Tags = slices.Compact(append(image.Tags, row.Tag))
		}
		labels[key] = image
	}
	return labels, nil
}

// readSummaries returns one element per key.
func (s *search) readSummaries(ctx context.Context, keys []imageKey) ([]weirtype.ImageSummary, error) {
	summaries := make([]weirtype.ImageSummary, len(keys))
	if len(keys) == 0 {
		return summaries, nil
	}
	labels, err := s.readLabels(ctx, keys)
	if err != nil {
		return nil, err
	}
	rows, err := s.db.ListReportSummaries(ctx, listTargets(keys), s.scanners)
	if err != nil {
		return nil, fmt.Errorf("read the reports' index states: %w", err)
	}
	for index, key := range keys {
		summaries[index] = weirtype.ImageSummary{Image: labels[key], Reports: []weirtype.ReportSummary{}}
		for _, row := range rows {
			if key == (imageKey{row.Target, row.Source}) {
				summaries[index].Reports = append(summaries[index].Reports, convertReportSummary(row))
			}
		}
	}
	return summaries, nil
}

func convertReportSummary(row queries.ListReportSummariesRow) weirtype.ReportSummary {
	return weirtype.ReportSummary{
		Scanner: row.Scanner, SHA256: row.Sha256, RecordedAt: row.RecordedAt.UTC(), State: weirtype.IndexState(row.State), Cause: row.Cause,
		Format: row.Format, ToolName: row.ToolName, ToolVersion: row.ToolVersion,
		ListsPackages: row.ListsPackages, ListsFindings: row.ListsFindings, PackageCount: int(row.PackageCount),
		SeverityCounts: convertCounts(row.SeverityCounts), FixableCounts: convertCounts(row.FixableCounts),
	}
}

func convertCounts(countsByRank []int32) map[weirtype.Severity]int {
	counts := map[weirtype.Severity]int{}
	for rank, count := range countsByRank {
		if count > 0 {
			counts[weirtype.ListSeverities()[rank]] = int(count)
		}
	}
	return counts
}

func (s *search) countGaps(ctx context.Context) (*weirtype.IndexGaps, error) {
	if s.images != nil {
		return s.countReferenceGaps(ctx)
	}
	failed, err := s.db.ListImagesWithFailedReports(ctx, queries.ListImagesWithFailedReportsParams{
		Low: s.repositories.Low, High: s.repositories.High, Pattern: s.repositories.Expression, Sources: s.sources, Scanners: s.scanners, RowLimit: exampleCount,
		DeployedTargets: s.deployedTargets,
	})
	if err != nil {
		return nil, fmt.Errorf("count the images with a failed report: %w", err)
	}
	unindexed, err := s.db.ListUnindexedImages(ctx, queries.ListUnindexedImagesParams{
		Low: s.repositories.Low, High: s.repositories.High, Pattern: s.repositories.Expression, Sources: s.sources, Scanners: s.scanners, RowLimit: exampleCount,
		ExternalSources: s.externalSources, IsPackages: s.kind == kindPackages, DeployedTargets: s.deployedTargets, DeployedSources: s.deployedSources,
	})
	if err != nil {
		return nil, fmt.Errorf("count the images without an indexed report: %w", err)
	}
	var (
		gaps     weirtype.IndexGaps
		examples []imageKey
	)
	for _, row := range failed {
		gaps.FailedImages, examples = row.TotalCount, append(examples, imageKey{row.Target, row.Source})
	}
	for _, row := range unindexed {
		if gaps.UnindexedImages = row.TotalCount; !slices.Contains(examples, imageKey{row.Target, row.Source}) {
			examples = append(examples, imageKey{row.Target, row.Source})
		}
	}
	gaps.Examples, err = s.readSummaries(ctx, examples)
	return &gaps, err
}

func (s *search) countReferenceGaps(ctx context.Context) (*weirtype.IndexGaps, error) {
	summaries, err := s.readSummaries(ctx, s.images)
	gaps := weirtype.IndexGaps{Examples: []weirtype.ImageSummary{}}
	for _, image := range summaries {
		hasFailed := slices.ContainsFunc(image.Reports, func(report weirtype.ReportSummary) bool { return report.State.IsFailed() })
		isIndexed := len(s.kind.listScanners(image)) > 0
		if hasFailed {
			gaps.FailedImages++
		}
		if !isIndexed {
			gaps.UnindexedImages++
		}
		if hasFailed || !isIndexed {
			gaps.Examples = append(gaps.Examples, image)
		}
	}
	return &gaps, err
}

// listScanners returns the scanners whose report of image lists entries of this kind.
func (k entryKind) listScanners(image weirtype.ImageSummary) (scanners []string) {
	for _, report := range image.Reports {
		if k == kindPackages && report.ListsPackages || k == kindFindings && report.ListsFindings {
			scanners = append(scanners, report.Scanner)
		}
	}
	return scanners
}
