package findings

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/queries"
)

const (
	advisoryBatchSize = 2000
	advisoryCacheTTL  = 5 * time.Minute
)

// AdvisoryCache holds the last list that [GroupFindings] read, for its later pages. The zero value is empty.
type AdvisoryCache struct{ latest atomic.Pointer[advisoryList] }

type advisoryList struct {
	// key identifies the token's scope and the filter.
	key        string
	advisories []weirtype.Advisory
	readAt     time.Time
}

// getAdvisories returns nil if the cached list has another key or has expired.
func (c *AdvisoryCache) getAdvisories(key string) []weirtype.Advisory {
	if list := c.latest.Load(); list != nil && list.key == key && time.Since(list.readAt) < advisoryCacheTTL {
		return list.advisories
	}
	return nil
}

// GroupFindings returns one page of advisories, by descending severity and image count.
// A first page reads every matching report. Its cursor is an offset into the list that it leaves in cache.
func GroupFindings(
	ctx context.Context, pool *pgxpool.Pool, cache *AdvisoryCache, allowed weirtype.Scope, filter weirtype.FindingFilter, request weirtype.IndexPageRequest,
) (weirtype.IndexPage[weirtype.Advisory], error) {
	return readPage(ctx, pool, allowed, filter.ImageFilter, kindFindings, request, func(s *search, limit int) ([]weirtype.Advisory, int64, error) {
		if request.After < 0 {
			return nil, 0, weirtype.Invalidf("after is %d, which is not the cursor of a page", request.After)
		}
		key := fmt.Sprintf("%#v %#v", allowed, filter)
		advisories := cache.getAdvisories(key)
		if request.After == 0 || advisories == nil {
			var err error
			if advisories, err = s.listAdvisories(ctx, filter); err != nil {
				return nil, 0, err
			}
			cache.latest.Store(&advisoryList{key: key, advisories: advisories, readAt: time.Now()})
		}
		advisories = advisories[min(request.After, int64(len(advisories))):]
		if len(advisories) <= limit {
			return slices.Clone(advisories), 0, nil
		}
		return slices.Clone(advisories[:limit]), request.After + int64(limit), nil
	})
}

type advisoryCounter struct {
	weirtype.Advisory
	// lastImageNumber keeps an image with several affected packages or scanners from counting twice.
	lastImageNumber int
}

// advisoryGroups aggregates images, one at a time.
type advisoryGroups struct {
	dictionary findingDictionary
	byAdvisory map[string]*advisoryCounter
	// byEntryID is nil for an entry that the search excludes.
	byEntryID  map[int32]*advisoryCounter
	imageCount int
}

func (s *search) listAdvisories(ctx context.Context, filter weirtype.FindingFilter) ([]weirtype.Advisory, error) {
	if err := s.matchFindings(ctx, filter); err != nil {
		return nil, err
	}
	images, err := s.listReportsByImage(ctx)
	if err != nil {
		return nil, fmt.Errorf("list the images' reports: %w", err)
	}
	groups := advisoryGroups{dictionary: findingDictionary{}, byAdvisory: map[string]*advisoryCounter{}, byEntryID: map[int32]*advisoryCounter{}}
	for batch := range slices.Chunk(images, advisoryBatchSize) {
		rows, err := s.db.ListReportFindings(ctx, slices.Concat(batch...))
		if err != nil {
			return nil, fmt.Errorf("read the reports' findings: %w", err)
		}
		findingIDs := make(map[int64][]int32, len(rows))
		for _, row := range rows {
			findingIDs[row.ReportID] = s.filterEntries(row.FindingIds)
		}
		if err := s.loadFindings(ctx, groups.dictionary, slices.Collect(maps.Values(findingIDs))...); err != nil {
			return nil, err
		}
		for _, reportIDs := range batch {
			groups.imageCount++
			for _, reportID := range reportIDs {
				groups.addFindings(findingIDs[reportID])
			}
		}
	}
	return groups.sortAdvisories(), nil
}

// listReportsByImage returns the ids of each image's latest reports of findings.
func (s *search) listReportsByImage(ctx context.Context) (images [][]int64, err error) {
	params := queries.ListReportsByImageParams{
		Low: s.repositories.Low, High: s.repositories.High, Pattern: s.repositories.Expression, Sources: s.sources, Scanners: s.scanners,
		ExternalSources: s.externalSources, Targets: s.deployedTargets, OnlyCurrent: s.images == nil,
	}
	if s.images != nil {
		params.Targets = listTargets(s.images)
	}
	if len(s.entryIDs) <= maxLookupKeyCount {
		params.EntryIds = s.entryIDs
	}
	rows, err := s.db.ListReportsByImage(ctx, params)
	for _, row := range rows {
		if s.images == nil || slices.Contains(s.images, imageKey{row.Target, row.Source}) {
			images = append(images, row.ReportIds)
		}
	}
	return images, err
}

// addFindings counts the findings of the latest image.
func (g *advisoryGroups) addFindings(ids []int32) {
	for _, id := range ids {
		counter, isKnown := g.byEntryID[id]
		if !isKnown {
			counter = g.addEntry(id)
			g.byEntryID[id] = counter
		}
		if counter != nil && counter.lastImageNumber != g.imageCount {
			counter.lastImageNumber = g.imageCount
			counter.ImageCount++
		}
	}
}

func (g *advisoryGroups) addEntry(id int32) *advisoryCounter {
	entry := g.dictionary[id]
	if entry == nil {
		return nil
	}
	counter := g.byAdvisory[entry.Advisory]
	if counter == nil {
		counter = &advisoryCounter{Advisory: weirtype.Advisory{ID: entry.Advisory}}
		g.byAdvisory[entry.Advisory] = counter
	}
	counter.Severity = weirtype.ListSeverities()[max(counter.Severity.Rank(), int(entry.Severity))]
	counter.Aliases = append(counter.Aliases, entry.Aliases...)
	counter.Packages = append(counter.Packages, entry.Package)
	counter.FixedVersions = append(counter.FixedVersions, entry.FixedVersion)
	return counter
}

func (g *advisoryGroups) sortAdvisories() []weirtype.Advisory {
	advisories := make([]weirtype.Advisory, 0, len(g.byAdvisory))
	for counter := range maps.Values(g.byAdvisory) {
		a := counter.Advisory
		a.Aliases, a.Packages, a.FixedVersions = sortDistinct(a.Aliases), sortDistinct(a.Packages), sortDistinct(a.FixedVersions)
		advisories = append(advisories, a)
	}
	slices.SortFunc(advisories, func(a, b weirtype.Advisory) int {
		return cmp.Or(b.Severity.Rank()-a.Severity.Rank(), cmp.Compare(b.ImageCount, a.ImageCount), strings.Compare(a.ID, b.ID))
	})
	return advisories
}

// sortDistinct returns the values that are not empty, and never nil.
func sortDistinct(values []string) []string {
	slices.Sort(values)
	return append([]string{}, slices.DeleteFunc(slices.Compact(values), func(value string) bool { return value == "" })...)
}
