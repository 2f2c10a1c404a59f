package findings

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/weirq/weir/client/weirtype"
)

// DiffImages compares two references' images, per platform.
func DiffImages(ctx context.Context, pool *pgxpool.Pool, allowed weirtype.Scope, request weirtype.DiffRequest) (diffs []weirtype.ImageDiff, err error) {
	err = runInSnapshot(ctx, pool, allowed, weirtype.ImageFilter{Source: request.Source, Scanner: request.Scanner}, func(s *search) error {
		from, err := s.readDiffSide(ctx, request.From, request.ImagePlatform)
		if err != nil {
			return err
		}
		to, err := s.readDiffSide(ctx, request.To, request.ImagePlatform)
		if err != nil {
			return err
		}
		if diffs = pairImages(from, to); len(diffs) == 0 {
			return weirtype.Invalidf("%.200q (%s) and %.200q (%s) have no platform in common; name each image by its digest",
				request.From, joinPlatforms(from), request.To, joinPlatforms(to))
		}
		for index := range diffs {
			if err := s.compareImages(ctx, &diffs[index]); err != nil {
				return err
			}
		}
		return nil
	})
	return diffs, err
}

// readDiffSide returns a reference's images by platform, which all have one repository and source.
func (s *search) readDiffSide(ctx context.Context, reference, platform string) ([]weirtype.ImageSummary, error) {
	keys, err := s.findReferencedImages(ctx, reference)
	if err != nil {
		return nil, err
	} else if keys == nil {
		return nil, newUnknownImageError(reference)
	}
	images, err := s.readSummaries(ctx, keys)
	if err != nil {
		return nil, err
	}
	for _, image := range images {
		if first := images[0]; image.Repository != first.Repository || image.Source != first.Source {
			return nil, weirtype.Invalidf("%.200q matches %s in the source %s and %s in the source %s; add the registry's host or select a source",
				reference, first.Repository, first.Source, image.Repository, image.Source)
		}
	}
	slices.SortStableFunc(images, func(a, b weirtype.ImageSummary) int { return strings.Compare(a.ImagePlatform, b.ImagePlatform) })
	platforms := joinPlatforms(images)
	images = slices.DeleteFunc(images, func(image weirtype.ImageSummary) bool {
		return cmp.Or(platform, image.ImagePlatform) != image.ImagePlatform
	})
	if len(images) == 0 {
		return nil, weirtype.Invalidf("%.200q has no image for the platform %.200q; it has: %s", reference, platform, platforms)
	}
	return images, nil
}

func joinPlatforms(images []weirtype.ImageSummary) string {
	platforms := make([]string, len(images))
	for index, image := range images {
		platforms[index] = cmp.Or(image.ImagePlatform, "unknown")
	}
	return strings.Join(platforms, ", ")
}

// pairImages pairs two single images whatever their platforms.
func pairImages(from, to []weirtype.ImageSummary) (pairs []weirtype.ImageDiff) {
	for _, a := range from {
		for _, b := range to {
			if a.ImagePlatform == b.ImagePlatform || len(from) == 1 && len(to) == 1 {
				pairs = append(pairs, weirtype.ImageDiff{From: a, To: b, Changes: []weirtype.DiffChange{}})
			}
		}
	}
	return pairs
}

func (s *search) compareImages(ctx context.Context, diff *weirtype.ImageDiff) error {
	for _, kind := range []entryKind{kindPackages, kindFindings} {
		// A scanner with a report of only one image would show all of it as changed.
		common := *s
		common.kind = kind
		common.scanners = slices.DeleteFunc(kind.listScanners(diff.From), func(name string) bool { return !slices.Contains(kind.listScanners(diff.To), name) })
		if len(common.scanners) == 0 {
			continue
		}
		removed, err := common.listChanges(ctx, diff.From, weirtype.ChangeRemoved)
		if err != nil {
			return err
		}
		added, err := common.listChanges(ctx, diff.To, weirtype.ChangeAdded)
		if err != nil {
			return err
		}
		changes := slices.Concat(subtractChanges(removed, added), subtractChanges(added, removed))
		if kind == kindPackages {
			diff.PackagesCompared = true
			slices.SortStableFunc(changes, func(a, b weirtype.DiffChange) int { return strings.Compare(a.Package, b.Package) })
		} else {
			diff.FindingsCompared = true
		}
		diff.Changes = append(diff.Changes, changes...)
	}
	return nil
}

// listChanges returns each of an image's entries as a change.
func (s *search) listChanges(ctx context.Context, image weirtype.ImageSummary, change string) (changes []weirtype.DiffChange, err error) {
	entries, err := s.readEntries(ctx, []imageKey{{image.Target, image.Source}})
	if err != nil {
		return nil, err
	}
	if s.kind == kindPackages {
		packages, err := s.listPackages(ctx, entries)
		for _, p := range packages {
			changes = append(changes, weirtype.DiffChange{
				Change: change, Kind: weirtype.EntryKindPackage, ImagePlatform: image.ImagePlatform, Package: p.Name, Version: p.Version, Type: p.Type, PURL: p.PURL,
			})
		}
		return changes, err
	}
	findings, err := s.listFindings(ctx, entries)
	for _, f := range findings {
		changes = append(changes, weirtype.DiffChange{
			Change: change, Kind: weirtype.EntryKindFinding, ImagePlatform: image.ImagePlatform, Package: f.Package, Version: f.Version, Type: f.Type, PURL: f.PURL,
			Scanner: f.Scanner, ID: f.ID, Severity: f.Severity, FixedVersion: f.FixedVersion,
		})
	}
	return changes, err
}

// subtractChanges returns the entries of changes that others lacks.
func subtractChanges(changes, others []weirtype.DiffChange) (remaining []weirtype.DiffChange) {
	getIdentity := func(c weirtype.DiffChange) [3]string {
		if c.Kind == weirtype.EntryKindFinding {
			return [3]string{c.Package, c.ID, c.Scanner}
		}
		return [3]string{c.Package, c.Version, c.Type}
	}
	isInOthers := map[[3]string]bool{}
	for _, other := range others {
		isInOthers[getIdentity(other)] = true
	}
	for _, change := range changes {
		if !isInOthers[getIdentity(change)] {
			remaining = append(remaining, change)
		}
	}
	return remaining
}
