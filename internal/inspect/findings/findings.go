// Package findings searches the index of packages and findings.
//
// A search reads each configured scanner's latest report of each current image. It
// selects dictionary entries first, then one page of the images whose reports contain
// them, and joins the two in memory.
package findings

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/queries"
)

// FindFindings returns one page of findings, by image and then by descending severity.
func FindFindings(
	ctx context.Context, pool *pgxpool.Pool, allowed weirtype.Scope, filter weirtype.FindingFilter, request weirtype.IndexPageRequest,
) (weirtype.IndexPage[weirtype.Finding], error) {
	return readPage(ctx, pool, allowed, filter.ImageFilter, kindFindings, request, func(s *search, limit int) ([]weirtype.Finding, int64, error) {
		if err := s.matchFindings(ctx, filter); err != nil {
			return nil, 0, err
		}
		images, next, err := s.readImagePage(ctx, request.After, limit)
		if err != nil {
			return nil, 0, err
		}
		items, err := s.listFindings(ctx, images)
		return items, next, err
	})
}

// matchFindings restricts the search to the findings that filter selects.
func (s *search) matchFindings(ctx context.Context, filter weirtype.FindingFilter) error {
	if s.fixable = filter.Fixable; filter.Severity != "" {
		severity, err := weirtype.ParseSeverity(string(filter.Severity))
		if err != nil {
			return err
		}
		s.minSeverity = int32(severity.Rank()) //nolint:gosec // 0 to 5
	}
	if filter.ID == "" {
		return nil
	}
	id, err := parseSearchText("id", filter.ID)
	if err != nil {
		return err
	}
	ids, err := s.db.MatchFindingIDs(ctx, lowerASCII(id), s.minSeverity, s.fixable)
	if err != nil {
		return fmt.Errorf("look up the advisory: %w", err)
	}
	s.restrictEntries(ids)
	return nil
}

// findingDictionary caches entries by id. An entry that the search excludes is nil.
type findingDictionary map[int32]*queries.GetFindingsRow

// loadFindings adds the entries of reports that dictionary lacks.
func (s *search) loadFindings(ctx context.Context, dictionary findingDictionary, reports ...[]int32) error {
	var missingIDs []int32
	for _, ids := range reports {
		for _, id := range ids {
			if _, isCached := dictionary[id]; !isCached {
				dictionary[id], missingIDs = nil, append(missingIDs, id)
			}
		}
	}
	rows, err := s.db.GetFindings(ctx, missingIDs)
	if err != nil {
		return fmt.Errorf("read the findings: %w", err)
	}
	for _, row := range rows {
		if row.Severity >= s.minSeverity && (!s.fixable || row.FixedVersion != "") {
			dictionary[row.ID] = &row
		}
	}
	return nil
}

func (s *search) listFindings(ctx context.Context, images []imageEntries) ([]weirtype.Finding, error) {
	dictionary := findingDictionary{}
	if err := s.loadFindings(ctx, dictionary, concatEntryIDs(images...)); err != nil {
		return nil, err
	}
	firstSeenAt, err := s.readFirstSeenTimes(ctx, dictionary, images)
	if err != nil {
		return nil, err
	}
	labels, err := s.readLabels(ctx, listKeys(images))
	if err != nil {
		return nil, err
	}
	severities := weirtype.ListSeverities()
	var items []weirtype.Finding
	for _, image := range images {
		start := len(items)
		for _, report := range image.reports {
			for _, id := range report.EntryIds {
				if f := dictionary[id]; f != nil {
					items = append(items, weirtype.Finding{
						Image: labels[image.key], Scanner: report.Scanner, ID: f.Advisory, Aliases: f.Aliases, Severity: severities[f.Severity],
						Package: f.Package, Version: f.Version, Type: f.Type, PURL: f.Purl, FixedVersion: f.FixedVersion,
						FirstSeenAt: firstSeenAt[rowFinding{report.TargetID, id}],
					})
				}
			}
		}
		slices.SortFunc(items[start:], func(a, b weirtype.Finding) int {
			return cmp.Or(b.Severity.Rank()-a.Severity.Rank(),
				slices.Compare([]string{a.ID, a.Package, a.Version, a.Scanner, a.PURL}, []string{b.ID, b.Package, b.Version, b.Scanner, b.PURL}))
		})
	}
	return items, nil
}

type rowFinding struct {
	targetID  int64
	findingID int32
}

func (s *search) readFirstSeenTimes(ctx context.Context, dictionary findingDictionary, images []imageEntries) (map[rowFinding]time.Time, error) {
	var targetIDs []int64
	for _, image := range images {
		for _, report := range image.reports {
			targetIDs = append(targetIDs, report.TargetID)
		}
	}
	rows, err := s.db.ListFirstSeenFindings(ctx, targetIDs)
	if err != nil {
		return nil, fmt.Errorf("read when the findings were first seen: %w", err)
	}
	times := map[rowFinding]time.Time{}
	for _, row := range rows {
		for _, id := range row.FindingIds {
			if dictionary[id] != nil {
				times[rowFinding{row.TargetID, id}] = row.FirstSeenAt.UTC()
			}
		}
	}
	return times, nil
}
