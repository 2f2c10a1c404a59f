package gate

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/humanize"
	"github.com/weirq/weir/internal/base/postgres"
	"github.com/weirq/weir/internal/base/ref"
	"github.com/weirq/weir/internal/inspect/coverage"
	"github.com/weirq/weir/internal/provider"
	"github.com/weirq/weir/queries"
)

// image is a line of the result, with its queue row.
type image struct {
	weirtype.GateImage
	rowID  int64
	target string
}

func (i *image) setResult[Reason ~string](outcome weirtype.GateOutcome, reason Reason, detail string) {
	i.Result, i.Reason, i.Detail = outcome, string(reason), detail
}

// checkTarget returns at least one image. It reads the anchor before the lines, so that
// they are at least as new as the provider's answer.
func (g *gate) checkTarget(ctx context.Context, target queries.StagedTarget) ([]image, error) {
	reference := g.parseTarget(target)
	selection := coverage.Selection{Source: target.Source, Target: target.Target, Ref: reference}
	whole := image{Reference: target.Target, Source: target.Source}
	if reference != (ref.Ref{}) {
		whole.Repository, whole.Tag, whole.Digest = reference.Name(), reference.Tag(), reference.Digest()
		var resolution queries.GetGateResolutionRow
		err := postgres.RunReadOnlyTx(ctx, g.pool, func(db *queries.Queries) (err error) {
			resolution, err = db.GetGateResolution(ctx, queries.GetGateResolutionParams{
				Source: target.Source, Target: target.Target, Repository: whole.Repository, Tag: whole.Tag, Digest: whole.Digest, StartedAt: g.startedAt,
			})
			return err
		})
		if err != nil {
			return nil, err
		}
		if g.classifyResolution(&whole, resolution); whole.Result != "" {
			return []image{whole}, nil
		}
		if selection.ImageDigests = resolution.ImageDigests; len(selection.ImageDigests) == 0 && whole.Digest != "" {
			selection.ImageDigests = []string{whole.Digest}
		}
	}

	lines, err := coverage.ListImageLines(ctx, g.pool, g.rules, selection, g.scanners, g.request.MaxAge.Duration())
	if err != nil {
		return nil, err
	}
	// The repository's listing may have applied the tag filters since the tag was resolved.
	if len(lines) > 0 && isTagFiltered(lines[0]) {
		whole.setResult(weirtype.GateWaiting, weirtype.GapNotResolved, "it is being resolved again")
		return []image{whole}, g.startTarget(ctx, g.pool, target)
	}
	images := make([]image, len(lines))
	for i, line := range lines {
		images[i] = g.classifyLine(target.Target, line)
	}
	if !slices.ContainsFunc(images, func(i image) bool { return i.Result != weirtype.GateSkipped }) {
		whole.setResult(weirtype.GateFailed, weirtype.GapEmpty, "it has no image that the source scans")
		return append(images, whole), nil
	}
	return images, g.expediteScans(ctx, target.Source, lines, images)
}

// classifyResolution sets whole's result, unless the reference's images are known: for a
// tag, from a request that was sent after the gate started.
func (g *gate) classifyResolution(whole *image, r queries.GetGateResolutionRow) {
	source, failure := g.rules.Sources[whole.Source], &provider.Failure{Category: provider.Category(r.Category), Status: int(r.HttpStatus)}
	switch {
	case r.IsDigestResolved, r.IsAnswered && r.Category == "":
	case r.Status == weirtype.StatusCold:
		whole.setResult(weirtype.GateFailed, weirtype.GapCold, "it is on a cold hold")
	case source.GetStopReason() != "":
		whole.setResult(weirtype.GateFailed, source.GetStopReason(), fmt.Sprintf("the source %s is %s", source.Name, source.GetStopReason()))
	case r.IsRetired:
		whole.setResult(weirtype.GateFailed, weirtype.GapRetired, "its query was removed from the config, so it is not resolved; gate its digest instead")
	case r.IsAnswered && failure.Category == provider.NotFound:
		whole.setResult(weirtype.GateFailed, weirtype.GapMissing, "the provider says that it does not exist, or the source's account cannot see it")
	case r.IsAnswered && (r.Status == weirtype.StatusFailed || isPermanent(failure.Category)):
		whole.setResult(weirtype.GateFailed, weirtype.GapListingFailed, failure.Error()+": "+failure.Remedy())
	case r.Category != "":
		whole.setResult(weirtype.GateWaiting, weirtype.GapListingFailed, failure.Error()+": "+failure.Remedy())
	default:
		whole.setResult(weirtype.GateWaiting, weirtype.GapNotResolved, "it waits for a node (`weir serve`) to ask the registry")
	}
}

// isPermanent reports whether a retry fails the same way until someone changes a setting.
func isPermanent(category provider.Category) bool {
	return slices.Contains([]provider.Category{provider.Forbidden, provider.PolicyDenied, provider.InvalidName, provider.TLS, provider.UnsafeRedirect}, category)
}

func (g *gate) classifyLine(reference string, line weirtype.CoverageLine) image {
	i := image{
		Reference: reference, Source: line.Source, Repository: line.Repository, Tag: line.Tag, ImagePlatform: line.ImagePlatform,
		Digest: line.Digest, IndexDigest: line.IndexDigest, Scanner: line.Scanner, ScannedAt: line.ScannedAt,
		Result: weirtype.GatePassed, Detail: line.Detail, rowID: line.ID, target: line.Target,
	}
	if line.Gap == nil {
		return i
	}
	switch gap := *line.Gap; {
	case gap == weirtype.GapFiltered && line.ImagePlatform != "":
		i.setResult(weirtype.GateSkipped, gap, line.Detail)
	case gap == weirtype.GapWaiting, gap == weirtype.GapNotQueued, gap == weirtype.GapStale, gap == weirtype.GapReportDamaged, isStale(line):
		i.setResult(weirtype.GateWaiting, gap, line.Detail)
	case gap == weirtype.GapFailed:
		i.setResult(weirtype.GateFailed, gap, fmt.Sprintf("%s; `weir rescan --status failed --include-retired --include-superseded --source %s --scanner %s %s` queues it again",
			line.Detail, line.Source, line.Scanner, humanize.QuoteOperand(line.Target)))
	default:
		i.setResult(weirtype.GateFailed, gap, line.Detail)
	}
	return i
}

func isTagFiltered(line weirtype.CoverageLine) bool {
	return line.Gap != nil && *line.Gap == weirtype.GapFiltered && line.Digest == ""
}

// isStale reports whether a line's scan is too old, or its report damaged, and no new one is queued. A retired
// query only ends periodic rescans.
func isStale(line weirtype.CoverageLine) bool {
	return line.Status == weirtype.StatusDone && line.Gap != nil && (slices.Contains([]weirtype.GapReason{weirtype.GapStale, weirtype.GapRetired, weirtype.GapReportDamaged}, *line.Gap))
}

// expediteScans requeues the stale lines, and admits or raises every image that the gate waits for.
func (g *gate) expediteScans(ctx context.Context, source string, lines []weirtype.CoverageLine, images []image) error {
	var (
		staleIDs []int64
		targets  []string
	)
	for i, line := range lines {
		if isStale(line) {
			staleIDs = append(staleIDs, line.ID)
		}
		if images[i].Result == weirtype.GateWaiting && line.Status != weirtype.StatusLeased {
			targets = append(targets, line.Target)
		}
	}
	if len(targets) == 0 {
		return nil
	}
	slices.Sort(targets)
	return queries.RunPipeline(ctx, g.pool, func(pipeline queries.DBTX) error {
		db := queries.New(pipeline)
		return errors.Join(db.RequeueStaleRows(ctx, staleIDs), db.RaiseGatedImages(ctx, source, weirtype.GatePriority, slices.Compact(targets)))
	})
}
