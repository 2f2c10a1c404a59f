package coverage

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/postgres"
	"github.com/weirq/weir/queries"
)

// selectDeployed sets the scope to the repositories of running images that match the
// filter's references, and adds the lines of overdue clusters and unscannable images.
func (r *report) selectDeployed(ctx context.Context) error {
	var (
		repositories []string
		unscannable  []queries.ListUnscannableWorkloadsRow
		clusters     []queries.ListClustersRow
	)
	err := postgres.RunReadOnlyTx(ctx, r.pool, func(db *queries.Queries) (err error) {
		if clusters, err = db.ListClusters(ctx, r.filter.Cluster); err != nil {
			return err
		}
		if repositories, err = db.ListDeployedRepositories(ctx, r.filter.Cluster); err != nil {
			return err
		}
		unscannable, err = db.ListUnscannableWorkloads(ctx, r.filter.Cluster)
		return err
	})
	if err != nil {
		return fmt.Errorf("read the deployed images: %w", err)
	}

	references := slices.Compact(slices.Sorted(slices.Values(r.filter.References)))
	if len(references) == 0 {
		references = []string{""}
	}
	for _, reference := range references {
		s := scope{ranges: []keyRange{newPrefixRange("")}}
		if len(r.filter.References) > 0 {
			if s, err = parseReference(r.Rules, reference); err != nil {
				return err
			}
		}
		s.ranges = selectRepositoryRanges(s.ranges, repositories)
		r.scope.add(s)
		if len(r.listUnscannableLines(s, unscannable)) > 0 {
			continue
		}
		if found, err := r.hasLines(ctx, s); err != nil {
			return err
		} else if !found {
			r.addEmptyLine(strings.TrimSpace(reference))
		}
	}
	r.leadingLines = append(r.leadingLines, r.listUnscannableLines(r.scope, unscannable)...)
	for _, cluster := range clusters {
		if cluster.Overdue {
			r.leadingLines = append(r.leadingLines, weirtype.CoverageLine{
				Kind: weirtype.LineCluster, Target: cluster.Name, Gap: new(weirtype.GapSyncOverdue), ListedAt: new(cluster.SyncedAt.UTC()),
				Detail: "it was last synced " + r.formatTime(cluster.SyncedAt), Workloads: []weirtype.Workload{{Cluster: cluster.Name}},
			})
		}
	}
	return nil
}

// selectRepositoryRanges returns the ranges of the repositories that are inside ranges.
func selectRepositoryRanges(ranges []keyRange, repositories []string) (selected []keyRange) {
	for _, repository := range repositories {
		own := newRepositoryRange(repository)
		if slices.ContainsFunc(ranges, func(r keyRange) bool { return r.low <= own.low && own.low < r.high }) {
			selected = append(selected, own)
		}
	}
	return mergeRanges(selected)
}

// listUnscannableLines returns a line per target in s. rows is sorted by target.
func (r *report) listUnscannableLines(s scope, rows []queries.ListUnscannableWorkloadsRow) (lines []weirtype.CoverageLine) {
	if len(r.sources) > 0 || r.filter.Query != "" {
		return nil
	}
	subject := regexp.MustCompile(strings.Join(s.subjects, "|")) // parseReference has compiled each
	for _, row := range rows {
		if !subject.MatchString(strings.Join([]string{cmp.Or(row.Repository, row.Target), row.Tag, row.Digest, ""}, "\n")) {
			continue
		}
		if len(lines) == 0 || lines[len(lines)-1].Target != row.Target {
			lines = append(lines, weirtype.CoverageLine{
				Kind: weirtype.LineWorkload, Repository: row.Repository, Tag: row.Tag, Digest: row.Digest, Target: row.Target,
				Gap: new(weirtype.GapReason(row.Problem)), Detail: describeUnscannable(row),
			})
		}
		line := &lines[len(lines)-1]
		line.Workloads = append(line.Workloads, weirtype.Workload{Cluster: row.Cluster, Namespace: row.Namespace, Kind: row.Kind, Name: row.Name})
	}
	for i := range lines {
		lines[i].Workloads = sortWorkloads(lines[i].Workloads)
	}
	return lines
}

func describeUnscannable(row queries.ListUnscannableWorkloadsRow) string {
	switch {
	case weirtype.GapReason(row.Problem) == weirtype.GapNoSource:
		return "no source served its repository at the last sync"
	case row.Repository == "":
		return "it is not a valid reference"
	}
	return "the node reports a local image ID, which no registry can resolve"
}

func sortWorkloads(workloads []weirtype.Workload) []weirtype.Workload {
	slices.SortFunc(workloads, func(a, b weirtype.Workload) int {
		return cmp.Or(strings.Compare(a.Cluster, b.Cluster), strings.Compare(a.Namespace, b.Namespace), strings.Compare(a.Kind, b.Kind), strings.Compare(a.Name, b.Name))
	})
	return slices.Compact(workloads)
}

// keepDeployedLines sets each line's workloads, and removes the lines that have none.
// db must have the snapshot in which the lines were read.
func (r *report) keepDeployedLines(ctx context.Context, db *queries.Queries, lines []weirtype.CoverageLine) ([]weirtype.CoverageLine, error) {
	repositories := make([]string, len(lines))
	for i, line := range lines {
		repositories[i] = line.Repository
	}
	if err := db.EnableNestedLoops(ctx); err != nil {
		return nil, err
	}
	rows, err := db.ListDeployedWorkloads(ctx, slices.Compact(repositories), r.filter.Cluster)
	if err != nil {
		return nil, err
	}
	type imageKey struct{ source, repository, version string }
	workloads := map[imageKey][]weirtype.Workload{}
	for _, row := range rows {
		key := imageKey{row.Source, row.Repository, row.Version}
		workloads[key] = append(workloads[key], weirtype.Workload{Cluster: row.Cluster, Namespace: row.Namespace, Kind: row.Kind, Name: row.Name})
	}
	for i, line := range lines {
		lines[i].Workloads = sortWorkloads(slices.Concat(
			workloads[imageKey{line.Source, line.Repository, line.Digest}], workloads[imageKey{line.Source, line.Repository, line.Tag}]))
	}
	return slices.DeleteFunc(lines, func(line weirtype.CoverageLine) bool { return len(line.Workloads) == 0 }), nil
}

// countDeployedPage is countPage for lines that are filtered outside the database.
func (r *report) countDeployedPage(ctx context.Context, p page) ([]lineCount, error) {
	lines, err := r.readLines(ctx, p)
	counts := make([]lineCount, len(lines))
	for i, line := range lines {
		var c weirtype.CoverageCounts
		c.AddLine(line)
		counts[i] = lineCount{
			Source: line.Source, Scanner: line.Scanner, Gap: string(getValue(line.Gap)), LineCount: 1,
			Allowed: line.Allowed, HasException: line.ExceptionReason != "",
			OldestScan: getValue(line.ScannedAt), OldestListing: getValue(line.ListedAt),
			UnverifiedCount: c.PlatformUnverified, SavedCount: c.Covered - c.NoReport, EmptyCount: c.EmptyReport,
		}
	}
	return counts, err
}

// getValue returns the zero value for a nil pointer.
func getValue[T any](pointer *T) (value T) {
	if pointer != nil {
		value = *pointer
	}
	return value
}
