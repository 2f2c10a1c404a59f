package weirtype

// The sizes of a page.
const (
	DefaultPageSize = 100
	MaxPageSize     = 1000
)

// PageRequest selects one page of a list. With neither cursor it selects the first.
type PageRequest struct {
	After  int64 `query:"after" doc:"The next cursor of the page before this one."`
	Before int64 `query:"before" doc:"The previous cursor of the page after this one."`
	Limit  int   `query:"limit" doc:"1 to 1,000 items; 100 by default."`
}

// Page is part of a list, with the cursors of the adjacent pages.
type Page[Item any] struct {
	Items []Item `json:"items"`
	// Next is the After of the next page, or 0 on the last page.
	Next int64 `json:"next,string"`
	// Previous is the Before of the previous page, or 0 on the first page.
	Previous int64 `json:"previous,string"`
}

// ProgressFunc receives the number of rows done and the total, which is 0 while unknown.
// It is called only by a client that uses the database directly.
type ProgressFunc func(done, total int64)

// Report calls f unless it is nil.
func (f ProgressFunc) Report(done, total int64) {
	if f != nil {
		f(done, total)
	}
}
