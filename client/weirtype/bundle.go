package weirtype

// MediaZip is the media type of an audit bundle.
const MediaZip = "application/zip"

// BundleCommentPrefix starts a bundle's ZIP comment. A [BundleSummary] follows it as
// JSON, so a reader of the stream finds the result in its last bytes.
const BundleCommentPrefix = "weir coverage bundle "

// BundleSummary is the result of the coverage report in an audit bundle.
type BundleSummary struct {
	CoverageCounts
	// OpenGapsByReason counts the gaps that are not allowed.
	OpenGapsByReason map[GapReason]int64 `json:"open_gaps_by_reason"`
	// ReportCount is the number of distinct reports in the bundle.
	ReportCount int64 `json:"report_count"`
}
