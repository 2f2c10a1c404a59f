package findings

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"golang.org/x/sync/errgroup"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/inspect/coverage"
	"github.com/weirq/weir/queries"
)

const (
	// windowFactor times the page size is how many reports are scanned before the GIN index is used.
	windowFactor = 5
	// maxLookupKeyCount is where a scan becomes cheaper than the GIN index, whose cost per match grows with the keys.
	maxLookupKeyCount = 1000
	// maxPageEntryCount ends a page early, at the end of an image.
	maxPageEntryCount = 20_000
)

// entryKind is the type of dictionary entry that a search returns.
type entryKind int

const (
	kindFindings entryKind = iota
	kindPackages
)

// search reads one snapshot.
type search struct {
	scope
	db    *queries.Queries
	rules coverage.Rules

	kind entryKind
	// entryIDs are the sorted ids of the matching dictionary entries. Nil matches all.
	entryIDs    []int32
	minSeverity int32
	fixable     bool
}

// imageEntries is an image's reports of the search's kind, with the matching ids only.
type imageEntries struct {
	key     imageKey
	reports []queries.ListReportEntriesRow
}

// readPage calls readItems and, for a first page, counts the gaps on a second connection.
func readPage[Item any](
	ctx context.Context, pool *pgxpool.Pool, allowed weirtype.Scope, filter weirtype.ImageFilter, kind entryKind, request weirtype.IndexPageRequest,
	readItems func(s *search, limit int) (items []Item, next int64, err error),
) (page weirtype.IndexPage[Item], err error) {
	limit := cmp.Or(request.Limit, weirtype.DefaultPageSize)
	if limit < 1 || limit > weirtype.MaxPageSize {
		return page, weirtype.Invalidf("limit must be between 1 and %d, got %d", weirtype.MaxPageSize, limit)
	}
	group, groupCtx := errgroup.WithContext(ctx)
	group.Go(func() error {
		return runInSnapshot(ctx, pool, allowed, filter, func(s *search) (err error) {
			s.kind = kind
			page.Items, page.Next, err = readItems(s, limit)
			return err
		})
	})
	if request.After == 0 {
		group.Go(func() error {
			return runInSnapshot(groupCtx, pool, allowed, filter, func(s *search) (err error) {
				s.kind = kind
				page.Gaps, err = s.countGaps(groupCtx)
				return err
			})
		})
	}
	if err := group.Wait(); err != nil {
		return weirtype.IndexPage[Item]{}, err
	}
	if page.Items == nil {
		page.Items = []Item{}
	}
	return page, nil
}

func (s *search) restrictEntries(ids []int32) {
	s.entryIDs = append([]int32{}, ids...)
	slices.Sort(s.entryIDs)
}

// readImagePage returns up to limit matching images that follow the image of the target_queue
// row afterID, and the afterID of the next page or 0. A reference's images are one page.
func (s *search) readImagePage(ctx context.Context, afterID int64, limit int) (images []imageEntries, nextID int64, err error) {
	keys, hasMore, err := s.findImages(ctx, afterID, limit)
	if err == nil {
		images, err = s.readEntries(ctx, keys)
	}
	if err != nil || len(images) == 0 || s.images != nil {
		return images, 0, err
	}
	entryCount := 0
	for index, image := range images {
		if entryCount >= maxPageEntryCount {
			images, hasMore = images[:index], true
			break
		}
		for _, report := range image.reports {
			entryCount += len(report.EntryIds)
		}
	}
	if hasMore {
		nextID = images[len(images)-1].reports[0].TargetID
	}
	return images, nextID, nil
}

// findImages returns up to limit matching images in order, and whether more may follow.
func (s *search) findImages(ctx context.Context, afterID int64, limit int) (keys []imageKey, hasMore bool, err error) {
	if s.images != nil || s.entryIDs != nil && len(s.entryIDs) == 0 {
		return s.images, false, nil
	}
	var after queries.GetSearchCursorRow
	if afterID != 0 {
		if after, err = s.db.GetSearchCursor(ctx, afterID); errors.Is(err, pgx.ErrNoRows) {
			return nil, false, weirtype.Invalidf("after is %d, which is not the cursor of a page", afterID)
		} else if err != nil {
			return nil, false, fmt.Errorf("read the cursor: %w", err)
		}
	}
	rows, err := s.findReports(ctx, queries.ScanMatchingImagesParams{
		Low: max(s.repositories.Low, after.Target), High: s.repositories.High, Pattern: s.repositories.Expression,
		AfterTarget: after.Target, AfterSource: after.Source, Sources: s.sources, Scanners: s.scanners, DeployedTargets: s.deployedTargets,
		IsPackages: s.kind == kindPackages, EntryIds: s.entryIDs, Fixable: s.fixable, MinSeverity: s.minSeverity,
		RowLimit: int32(limit), //nolint:gosec // validated
	})
	if err != nil {
		return nil, false, fmt.Errorf("search the index: %w", err)
	}
	for _, row := range rows {
		keys = append(keys, imageKey{row.Target, row.Source})
	}
	return slices.Compact(keys), len(rows) == limit, nil
}

// findReports scans a window of the scope, which fills the page if the entries are common.
// If it does not, they are rare, and the GIN index returns few reports to sort.
func (s *search) findReports(ctx context.Context, scan queries.ScanMatchingImagesParams) ([]queries.ScanMatchingImagesRow, error) {
	if s.entryIDs == nil || len(s.entryIDs) > maxLookupKeyCount {
		return s.db.ScanMatchingImages(ctx, scan)
	}
	windowEnd, err := s.db.FindScanWindowEnd(ctx, scan.Low, scan.High, scan.RowLimit*windowFactor*int32(max(1, len(s.scanners)))) //nolint:gosec // few scanners
	if errors.Is(err, pgx.ErrNoRows) {
		return s.db.ScanMatchingImages(ctx, scan)
	} else if err != nil {
		return nil, err
	}
	window := scan
	window.High = windowEnd
	rows, err := s.db.ScanMatchingImages(ctx, window)
	if err != nil || len(rows) == int(scan.RowLimit) {
		return rows, err
	}
	remaining, err := s.db.LookUpMatchingImages(ctx, queries.LookUpMatchingImagesParams{
		Low: windowEnd, High: scan.High, Pattern: scan.Pattern, AfterTarget: scan.AfterTarget, AfterSource: scan.AfterSource,
		Sources: scan.Sources, Scanners: scan.Scanners, DeployedTargets: scan.DeployedTargets, IsPackages: scan.IsPackages, EntryIds: scan.EntryIds,
		RowLimit: scan.RowLimit - int32(len(rows)), //nolint:gosec // at most RowLimit
	})
	for _, row := range remaining {
		rows = append(rows, queries.ScanMatchingImagesRow(row))
	}
	return rows, err
}

// readEntries returns one element per key.
func (s *search) readEntries(ctx context.Context, keys []imageKey) ([]imageEntries, error) {
	rows, err := s.db.ListReportEntries(ctx, s.kind == kindPackages, listTargets(keys), s.scanners)
	if err != nil {
		return nil, fmt.Errorf("read the reports' entries: %w", err)
	}
	reports := map[imageKey][]queries.ListReportEntriesRow{}
	for _, row := range rows {
		row.EntryIds = s.filterEntries(row.EntryIds)
		key := imageKey{row.Target, row.Source}
		reports[key] = append(reports[key], row)
	}
	images := make([]imageEntries, len(keys))
	for index, key := range keys {
		images[index] = imageEntries{key, reports[key]}
	}
	return images, nil
}

// filterEntries removes from ids, in place, those that the search does not match.
func (s *search) filterEntries(ids []int32) []int32 {
	if s.entryIDs == nil {
		return ids
	}
	return slices.DeleteFunc(ids, func(id int32) bool {
		_, isMatch := slices.BinarySearch(s.entryIDs, id)
		return !isMatch
	})
}

func concatEntryIDs(images ...imageEntries) (ids []int32) {
	for _, image := range images {
		for _, report := range image.reports {
			ids = append(ids, report.EntryIds...)
		}
	}
	return ids
}

func listKeys(images []imageEntries) []imageKey {
	keys := make([]imageKey, len(images))
	for index, image := range images {
		keys[index] = image.key
	}
	return keys
}

func listTargets(keys []imageKey) []string {
	targets := make([]string, len(keys))
	for index, key := range keys {
		targets[index] = key.target
	}
	return targets
}
