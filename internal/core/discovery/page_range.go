package discovery

import (
	"cmp"

	"github.com/weirq/weir/internal/base/config"
	"github.com/weirq/weir/internal/provider"
)

// searchRange locates the last page of a search. A first page with fewer rows than
// page_size is ambiguous: the server may use smaller pages, or may have omitted a row.
type searchRange struct {
	total    int64
	maxPages int
	// requestedSize is page_size, and observedSize the length of the longest page so far.
	requestedSize, observedSize int
}

func newSearchRange(firstPage provider.Page, source config.Source) searchRange {
	return searchRange{
		total: firstPage.Total, maxPages: source.MaxPages,
		requestedSize: source.PageSize, observedSize: cmp.Or(len(firstPage.Names), source.PageSize),
	}
}

func (r searchRange) countPages(pageSize int) int {
	return int(min((max(r.total, 1)-1)/int64(pageSize)+1, int64(r.maxPages)))
}

// minLastPage is the last page if the server honours page_size.
func (r searchRange) minLastPage() int { return r.countPages(max(r.requestedSize, r.observedSize)) }

// maxLastPage is the last page if no later page is longer than those seen.
func (r searchRange) maxLastPage() int { return r.countPages(r.observedSize) }

// observePage narrows the range by a fetched page, and returns the last page to request.
func (r *searchRange) observePage(number int, page provider.Page) int {
	r.observedSize = max(r.observedSize, len(page.Names))
	if number >= r.minLastPage() && len(page.Names) > 0 && page.Next == nil {
		return number
	}
	return max(number, r.maxLastPage())
}

// gap is a range of unavailable pages. A last of 0 means the whole query.
type gap struct {
	first, last int
	// resumeAt is the position at which a listing was interrupted.
	resumeAt provider.Position
}

// getGaps returns the retry work for the unavailable page number. With skipRemaining it
// includes all later pages as one range, and the page itself is part of that range
// unless it was requested.
func getGaps(number, lastPage int, skipRemaining, requested bool) []gap {
	switch {
	case number == 1:
		return []gap{{first: 1}}
	case !skipRemaining || number == lastPage:
		return []gap{{first: number, last: number}}
	case requested:
		return []gap{{first: number, last: number}, {first: number + 1, last: lastPage}}
	default:
		return []gap{{first: number, last: lastPage}}
	}
}
