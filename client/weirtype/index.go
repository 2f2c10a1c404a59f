package weirtype

import "time"

// IndexState is the outcome of indexing a report.
type IndexState string

// The index states.
const (
	IndexStatePending     IndexState = "pending"
	IndexStateIndexed     IndexState = "indexed"
	IndexStateUnsupported IndexState = "unsupported"
	IndexStateMalformed   IndexState = "malformed"
	IndexStateDamaged     IndexState = "damaged"
)

// IsFailed reports whether the report is malformed or damaged.
func (s IndexState) IsFailed() bool { return s == IndexStateMalformed || s == IndexStateDamaged }

// IndexGaps counts the images in a search's scope whose results may be missing.
type IndexGaps struct {
	UnindexedImages int64 `json:"unindexed_images" doc:"Images with no indexed report of the kind searched: packages or findings."`
	FailedImages    int64 `json:"failed_images" doc:"Images with a malformed or damaged latest report, whatever their other reports."`
	// Examples are the first few failed images, and then the first few unindexed ones.
	Examples []ImageSummary `json:"examples"`
}

// ImageSummary is an image and each scanner's latest report of it.
type ImageSummary struct {
	Image
	// Reports omits a scanner that has no result, or whose latest result has no report.
	Reports []ReportSummary `json:"reports"`
}

// ReportSummary is what the index holds of one report.
type ReportSummary struct {
	Scanner    string     `json:"scanner"`
	SHA256     string     `json:"sha256"`
	RecordedAt time.Time  `json:"recorded_at"`
	State      IndexState `json:"state"`
	// Cause is why the report is unsupported, malformed or damaged.
	Cause       string `json:"cause"`
	Format      string `json:"format"`
	ToolName    string `json:"tool_name"`
	ToolVersion string `json:"tool_version"`
	// ListsPackages means that the report is an indexed package inventory.
	ListsPackages bool `json:"lists_packages"`
	// ListsFindings means that the report is indexed and its tool searched for findings.
	// Only then do empty counts mean that there are none.
	ListsFindings bool `json:"lists_findings"`
	PackageCount  int  `json:"package_count"`
	// SeverityCounts and FixableCounts omit a severity without findings.
	SeverityCounts map[Severity]int `json:"severity_counts"`
	FixableCounts  map[Severity]int `json:"fixable_counts"`
}

// DiffRequest names two images, each by a tag or a digest.
type DiffRequest struct {
	From          string `query:"from"`
	To            string `query:"to"`
	ImagePlatform string `query:"image_platform" doc:"Only this platform. By default, each that both references have."`
	Source        string `query:"source"`
	Scanner       string `query:"scanner"`
}

// ImageDiff is the difference between two images, according to the scanners that have an indexed report of both.
type ImageDiff struct {
	From ImageSummary `json:"from"`
	To   ImageSummary `json:"to"`
	// PackagesCompared and FindingsCompared are false if no scanner lists them for both images.
	PackagesCompared bool         `json:"packages_compared"`
	FindingsCompared bool         `json:"findings_compared"`
	Changes          []DiffChange `json:"changes"`
}

// The values of [DiffChange.Change] and [DiffChange.Kind].
const (
	ChangeAdded   = "added"
	ChangeRemoved = "removed"

	EntryKindPackage = "package"
	EntryKindFinding = "finding"
)

// DiffChange is a package or finding that only one of two images has. An upgrade removes
// one package and adds another; a finding that both versions have is no change.
type DiffChange struct {
	Change        string `json:"change" enum:"added,removed"`
	Kind          string `json:"kind" enum:"package,finding"`
	ImagePlatform string `json:"image_platform"`
	Package       string `json:"package"`
	Version       string `json:"version"`
	Type          string `json:"type"`
	PURL          string `json:"purl"`
	// The remaining fields are empty for a package.
	Scanner      string   `json:"scanner"`
	ID           string   `json:"id"`
	Severity     Severity `json:"severity"`
	FixedVersion string   `json:"fixed_version"`
}
