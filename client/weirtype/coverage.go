package weirtype

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// GapReason is why a coverage line is not covered. The set is closed.
type GapReason string

// The gap reasons. docs/reference/coverage.md defines each.
const (
	GapEmpty          GapReason = "empty"
	GapFailed         GapReason = "failed"
	GapListingFailed  GapReason = "listing_failed"
	GapListingOverdue GapReason = "listing_overdue"
	GapMissing        GapReason = "missing"
	GapNoMatch        GapReason = "no_match"
	GapInvalidName    GapReason = "invalid_name"
	GapUnreadable     GapReason = "unreadable"
	GapUnsupported    GapReason = "unsupported"
	GapReportDamaged  GapReason = "report_damaged"
	GapNoReport       GapReason = "no_report"
	GapUnverified     GapReason = "unverified"
	GapStale          GapReason = "stale"
	GapNotListed      GapReason = "not_listed"
	GapNotResolved    GapReason = "not_resolved"
	GapNotQueued      GapReason = "not_queued"
	GapWaiting        GapReason = "waiting"
	GapPaused         GapReason = "paused"
	GapDisabled       GapReason = "disabled"
	GapCold           GapReason = "cold"
	GapRetired        GapReason = "retired"
	GapFiltered       GapReason = "filtered"
)

// ListGapReasons returns every reason: faults, then work in progress, then operators' decisions.
func ListGapReasons() []GapReason {
	return []GapReason{
		GapEmpty, GapFailed, GapListingFailed, GapListingOverdue, GapMissing, GapNoMatch, GapInvalidName, GapUnreadable, GapUnsupported,
		GapNoSource, GapSyncOverdue, GapReportDamaged, GapNoReport, GapUnverified,
		GapStale, GapNotListed, GapNotResolved, GapNotQueued, GapWaiting, GapPaused, GapDisabled, GapCold, GapRetired, GapFiltered,
	}
}

// MaxCoverageReferences bounds [CoverageFilter.References].
const MaxCoverageReferences = 100

// CoverageFilter selects the lines of a coverage report. The zero value selects all.
type CoverageFilter struct {
	// References are repositories, tags, digests, external targets or patterns of them.
	// One that matches no line is a [GapEmpty].
	References []string
	// Query matches the attribution of a repository or image. A gap in a listing
	// applies to every scanner, so Scanner does not exclude it.
	Source, Query, Scanner string
	// MaxAge, if not 0, replaces each source's rescan_interval as the age limit of a scan.
	MaxAge time.Duration
	// AsOf, if not zero, selects the config, tags, pins, listings, scans and reports of that time.
	AsOf time.Time
	// RequireReport makes a scan without a stored report a [GapNoReport].
	RequireReport bool
	// Deployed selects the images that run in Cluster or, if that is empty, in any cluster.
	// A Cluster implies Deployed.
	Deployed bool
	Cluster  string
	// IncludeSuperseded adds the digests that no tag or pin refers to any more.
	IncludeSuperseded bool
	// Allow marks the gaps with these reasons as allowed. They are still reported.
	Allow []GapReason
	// Gaps, if not empty, selects only the lines with these reasons.
	Gaps []GapReason
	// After resumes a list after the line with this [CoverageLine.Cursor]. A summary ignores it.
	After string
}

// IsDeployed reports whether f selects only running images.
func (f CoverageFilter) IsDeployed() bool { return f.Deployed || f.Cluster != "" }

// Validate returns an *InvalidError for a filter that is invalid for any database.
func (f CoverageFilter) Validate() error {
	switch {
	case len(f.References) > MaxCoverageReferences:
		return Invalidf("expected at most %d references, got %d; use a pattern such as HOST/team/*", MaxCoverageReferences, len(f.References))
	case f.IsDeployed() && !f.AsOf.IsZero():
		return Invalidf("deployed images cannot be selected as of a past time, since workloads have no history")
	case f.MaxAge < 0:
		return Invalidf("the maximum age must be positive, got %v", f.MaxAge)
	case slices.Contains(f.Allow, GapEmpty):
		return Invalidf("the reason %q cannot be allowed", GapEmpty)
	}
	for _, reason := range slices.Concat(f.Allow, f.Gaps) {
		if reasons := ListGapReasons(); !slices.Contains(reasons, reason) {
			return Invalidf("unknown gap reason %.80q; expected one of %v", reason, reasons)
		}
	}
	return nil
}

// The kinds of [CoverageLine].
const (
	// LineImage is an image, or an external source's target, and one scanner.
	LineImage = "image"
	// LineRepository is a repository or enqueued tag whose images may not all be known.
	LineRepository = "repository"
	// LineQuery is a query whose repositories may not all be known.
	LineQuery = "query"
	// LineWorkload is a running image that has no source or no registry digest.
	LineWorkload = "workload"
	// LineCluster is a cluster, named in Target, whose running images may not all be known.
	LineCluster = "cluster"
	// LineNothing is a report, or one of its references, that has no other line.
	LineNothing = "nothing"
)

// CoverageLine is the record of one scan, or a gap. Text that does not apply is empty.
type CoverageLine struct {
	Kind   string `json:"kind"`
	Source string `json:"source"`
	Query  string `json:"query"`

	Repository    string `json:"repository"`
	Tag           string `json:"tag"`
	ImagePlatform string `json:"image_platform"`
	// Digest is the image's own manifest. IndexDigest is the index that contains it, if any.
	Digest      string `json:"digest"`
	IndexDigest string `json:"index_digest"`
	Scanner     string `json:"scanner"`

	// ScannedAt is when the last successful scan ended, even if the line is a gap.
	// For a shared result, it is the time of the original scan.
	ScannedAt *time.Time `json:"scanned_at"`
	// Output and OutputSHA256 are those fields of that scan's result, if it has them.
	Output       *string `json:"output"`
	OutputSHA256 *string `json:"output_sha256"`
	// ReportSHA256 names that scan's stored report, if it has one.
	ReportSHA256 string `json:"report_sha256"`

	// Gap is nil if the line is covered.
	Gap *GapReason `json:"gap"`
	// Allowed marks a gap whose reason is in [CoverageFilter.Allow], or that has an exception.
	Allowed bool `json:"allowed"`
	// ExceptionReason and ExceptionExpires (YYYY-MM-DD) are those of the configured exception that allows the gap.
	ExceptionReason  string `json:"exception_reason,omitempty"`
	ExceptionExpires string `json:"exception_expires,omitempty"`
	// Detail is for display; its wording may change.
	Detail string `json:"detail"`

	// Target is the input of the scanner or the resolver. ID and Status are its queue row's.
	Target string `json:"target"`
	ID     int64  `json:"id,string,omitempty"`
	Status string `json:"status"`
	// SameAs is the row whose scan of the same content this line shares.
	SameAs int64 `json:"same_as,string,omitempty"`
	// Superseded is set only with [CoverageFilter.IncludeSuperseded].
	Superseded bool `json:"superseded,omitempty"`
	// Pinned marks an image that is reported because of a pin, not a tag.
	Pinned bool `json:"pinned,omitempty"`
	// PlatformUnverified marks a pinned digest that no provider has identified. If it
	// is an index, the scanner read only one of its platforms. The line is a
	// [GapUnverified] while a provider can still identify it.
	PlatformUnverified bool `json:"platform_unverified,omitempty"`
	// ListedAt is when the tags, or a query's repositories, were last listed completely.
	ListedAt *time.Time `json:"listed_at"`
	// Workloads run the image. They are set only with [CoverageFilter.Deployed].
	Workloads []Workload `json:"workloads,omitempty"`
}

// Name returns the line's tag, target or query.
func (l CoverageLine) Name() string {
	if l.Tag != "" {
		return l.Repository + ":" + l.Tag
	}
	return cmp.Or(l.Target, l.Query)
}

// Cursor returns the line's sort key, for [CoverageFilter.After]. Its format may change.
func (l CoverageLine) Cursor() string {
	var key string
	switch {
	case l.Kind != LineImage && l.Kind != LineRepository:
	case l.Kind == LineRepository || l.Tag != "" || l.Pinned:
		key = l.Repository + "@"
	default:
		key = l.Target
	}
	return strings.Join([]string{key, l.Source, l.Tag, l.ImagePlatform, l.Target, l.IndexDigest, l.Scanner, l.Query}, "\t")
}

// CoverageCounts counts lines. Each is covered, an allowed gap or an open gap.
type CoverageCounts struct {
	Covered int64 `json:"covered"`
	Allowed int64 `json:"allowed"`
	Gaps    int64 `json:"gaps"`
	// These count covered lines whose scan saved no report, saved an empty report, or
	// has an unverified platform.
	NoReport           int64 `json:"no_report"`
	EmptyReport        int64 `json:"empty_report"`
	PlatformUnverified int64 `json:"platform_unverified"`
}

// Total returns the number of lines.
func (c CoverageCounts) Total() int64 { return c.Covered + c.Allowed + c.Gaps }

// IsComplete reports whether there are lines, and each is covered or allowed.
func (c CoverageCounts) IsComplete() bool { return c.Gaps == 0 && c.Total() > 0 }

// Add adds other to c.
func (c *CoverageCounts) Add(other CoverageCounts) {
	c.Covered += other.Covered
	c.Allowed += other.Allowed
	c.Gaps += other.Gaps
	c.NoReport += other.NoReport
	c.EmptyReport += other.EmptyReport
	c.PlatformUnverified += other.PlatformUnverified
}

// emptySHA256 is the checksum of zero bytes.
const emptySHA256 = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"

// AddLine counts one line.
func (c *CoverageCounts) AddLine(line CoverageLine) {
	switch {
	case line.Allowed:
		c.Allowed++
	case line.Gap != nil:
		c.Gaps++
	default:
		c.Covered++
		if line.Output == nil && line.ReportSHA256 == "" {
			c.NoReport++
		}
		if line.ReportSHA256 == emptySHA256 || line.ReportSHA256 == "" && line.OutputSHA256 != nil && *line.OutputSHA256 == emptySHA256 {
			c.EmptyReport++
		}
		if line.PlatformUnverified {
			c.PlatformUnverified++
		}
	}
}

// CoverageSummary aggregates a coverage report.
type CoverageSummary struct {
	CoverageCounts
	// ComputedAt is the database's time when the report started.
	ComputedAt time.Time `json:"computed_at"`
	// AsOf is the filter's, if it has one.
	AsOf time.Time `json:"as_of,omitzero"`
	// ExcludedRepositories counts the repositories in the scope that exclude_repositories omits from the lines.
	ExcludedRepositories int64 `json:"excluded_repositories,omitempty"`
	// Groups are sorted by source and scanner.
	Groups []CoverageGroup `json:"groups"`
	// Reasons are in the order of [ListGapReasons]. The gaps that have an exception follow the others of their reason.
	Reasons []GapSummary `json:"reasons"`
}

// CoverageGroup is one source's lines for one scanner. Gaps in listings have no scanner.
type CoverageGroup struct {
	Source  string `json:"source"`
	Scanner string `json:"scanner"`
	CoverageCounts
	// GapsByReason counts open and allowed gaps.
	GapsByReason map[GapReason]int64 `json:"gaps_by_reason"`
	// AllowedByReason counts the allowed ones among them.
	AllowedByReason map[GapReason]int64 `json:"allowed_by_reason"`
	// OldestScan and OldestListing are among the covered lines, or nil.
	OldestScan    *time.Time `json:"oldest_scan"`
	OldestListing *time.Time `json:"oldest_listing"`
}

// GapSummary is the gaps with one reason.
type GapSummary struct {
	Reason  GapReason `json:"reason"`
	Count   int64     `json:"count"`
	Allowed bool      `json:"allowed"`
	// HasException means that configured exceptions allow these gaps.
	HasException bool `json:"has_exception,omitempty"`
	// Meaning and Remedy are for display. A command in Remedy is in backticks.
	Meaning string `json:"meaning"`
	Remedy  string `json:"remedy"`
	// Examples are the first few lines. Gaps that only [CoverageFilter.Allow] allows have none.
	Examples []CoverageLine `json:"examples"`
}
