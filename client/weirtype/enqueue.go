package weirtype

import "cmp"

// MaxImportBytes is the size limit of a target list that is sent over HTTP.
const MaxImportBytes = 2 << 30

// Enqueued counts queue rows: one per image and scanner, or one per repository or tag.
type Enqueued struct {
	New      int64 `json:"new"`
	Existing int64 `json:"existing"`
	// Cold counts rows that are on hold, or were not created because their target is.
	Cold int64 `json:"cold"`
	// Raised counts the waiting rows whose priority was raised, including the digests of a tag or repository.
	Raised int64 `json:"raised,omitempty" doc:"Waiting rows whose priority was raised."`
	// Excluded counts the targets that were skipped because of exclude_repositories.
	Excluded int64 `json:"excluded,omitempty" doc:"Targets that were skipped because of exclude_repositories."`
	// Warning says why some targets will not be processed yet, one reason per line.
	Warning string `json:"warning,omitempty" doc:"Why some targets will not be processed yet, one reason per line."`
}

// Add returns the sum of the counts of a and b, with the first Warning that is set.
func (a Enqueued) Add(b Enqueued) Enqueued {
	return Enqueued{
		New: a.New + b.New, Existing: a.Existing + b.Existing, Cold: a.Cold + b.Cold, Raised: a.Raised + b.Raised,
		Excluded: a.Excluded + b.Excluded, Warning: cmp.Or(a.Warning, b.Warning),
	}
}

// EnqueueOptions applies to every target of one enqueue.
type EnqueueOptions struct {
	// Source is empty for the source that serves each reference's registry.
	Source string `json:"source,omitempty" query:"source" doc:"The default is the source that serves each reference's registry."`
	// Query is the attribution of new rows. A repository or tag is resolved only if it is empty or configured.
	Query string `json:"query,omitempty" query:"query" doc:"The attribution of new rows."`
	// Priority is from -100 to 100, and higher is claimed first. It raises waiting rows and never lowers one.
	Priority int `json:"priority,omitempty" query:"priority" doc:"From -100 to 100. Higher is claimed first."`
}

// EnqueueRequest is the body of POST /enqueue.
type EnqueueRequest struct {
	Targets []string `json:"targets" nullable:"false" doc:"Repositories, tags or digests; for an external source, any text."`
	EnqueueOptions
}

// ImportOptions says how a target list is read and enqueued.
type ImportOptions struct {
	EnqueueOptions
	// Column is the heading of the column to read from a CSV or TSV table. If it is empty, each line is one target.
	Column string `query:"column" doc:"The heading of the column to read, if the list is a CSV or TSV table."`
	// OnProgress, if set, is called after each full batch. It is not called over HTTP.
	OnProgress func(enqueuedCount, totalCount int64) `json:"-"`
}

// UnpinRequest names digests that were enqueued manually.
type UnpinRequest struct {
	// Targets are references with a digest.
	Targets []string `json:"targets" nullable:"false" doc:"References with a digest."`
	// Source is empty for every source.
	Source string `json:"source,omitempty" doc:"The default is every source."`
}

// Unpinned lists the canonical references of an [UnpinRequest] by outcome.
type Unpinned struct {
	// Unpinned are the digests whose manual pin was ended.
	Unpinned []string `json:"unpinned" nullable:"false"`
	// NotPinned are the digests that had no manual pin.
	NotPinned []string `json:"not_pinned" nullable:"false"`
}
