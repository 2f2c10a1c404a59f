package weirtype

import (
	"crypto/sha256"
	"errors"
	"strings"
	"time"
)

// The errors of stored reports.
var (
	// ErrReportNotFound means that no stored report matches the request.
	ErrReportNotFound = errors.New("no such report is stored")
	// ErrReportDamaged means that a report's bytes are missing from its store or do not match its SHA-256.
	ErrReportDamaged = errors.New("the stored report is missing or altered")
	// ErrReportTooLarge means that a report exceeds reports.max_size.
	ErrReportTooLarge = errors.New("the report exceeds reports.max_size")
)

// StoredReport identifies a report.
type StoredReport struct {
	SHA256 string `json:"sha256,omitempty" doc:"Of the report's bytes, in lowercase hexadecimal."`
	Size   int64  `json:"size" doc:"In bytes."`
}

// CheckReportSHA256 rejects text that is not 64 lowercase hexadecimal digits.
func CheckReportSHA256(text string) error {
	if len(text) != 2*sha256.Size || strings.Trim(text, "0123456789abcdef") != "" {
		return Invalidf("expected a report's SHA-256 as 64 lowercase hexadecimal digits, got %.80q", text)
	}
	return nil
}

// ReportFilter selects the scans of one tag, digest or external target.
type ReportFilter struct {
	Reference     string    `query:"reference" doc:"A tag, an image or index digest with its repository, or an external source's target."`
	Source        string    `query:"source"`
	Scanner       string    `query:"scanner"`
	ImagePlatform string    `query:"image_platform" doc:"Such as linux/arm64."`
	AsOf          time.Time `query:"as_of" doc:"Use the tags and results of this time. The default is now."`
}

// ImageReport is one scanner's last successful scan of an image. Its SHA256 is empty if the scan stored no report.
type ImageReport struct {
	StoredReport
	Target        string    `json:"target"`
	Source        string    `json:"source"`
	Scanner       string    `json:"scanner"`
	ImagePlatform string    `json:"image_platform"`
	ScannedAt     time.Time `json:"scanned_at"`
	DeliveredBy   string    `json:"delivered_by,omitempty" doc:"The token or database user that delivered the result."`
	Output        *string   `json:"output,omitempty" doc:"The path of a copy on the worker's disk."`
}
