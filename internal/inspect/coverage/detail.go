package coverage

import (
	"fmt"
	"time"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/humanize"
	"github.com/weirq/weir/internal/provider"
	"github.com/weirq/weir/queries"
)

const awaitingInputDetail = "it waits for a stored report of its input scanner"

// describeGap returns the Detail of a line that weir.coverage_lines classified as a gap.
func (r *report) describeGap(row *queries.ListCoverageLinesRow) string {
	switch {
	case row.Kind == weirtype.LineRepository:
		return r.describeListing(row)
	case weirtype.GapReason(row.Gap) == weirtype.GapUnverified && row.Category != "":
		return "the request for its manifest ended in " + describeFailure(row.Category, row.HttpStatus)
	case weirtype.GapReason(row.Gap) == weirtype.GapUnverified:
		return "its manifest has not been requested yet"
	case weirtype.GapReason(row.Gap) == weirtype.GapNoReport:
		return "scanned " + r.formatTime(row.ScannedAt) + " without a stored report"
	case weirtype.GapReason(row.Gap) == weirtype.GapReportDamaged:
		return describeDamage(row.ReportSha256)
	case row.ID != 0 && row.ScannedAt.IsZero():
		return r.describeStatus(row)
	case row.ID != 0:
		return "last scanned " + r.formatTime(row.ScannedAt) + "; " + r.describeStatus(row)
	case row.Cause != "":
		return DescribeSkip(provider.Skip(row.Cause))
	case weirtype.GapReason(row.Gap) == weirtype.GapCold:
		return "another scanner's row is on hold, so this scanner has none"
	case row.Origin == "superseded":
		return "it is superseded, so the scanner gets a row only if it is enqueued"
	}
	return "the scanner has no row for it"
}

func describeDamage(sha256 string) string { return "its report " + sha256 + " is missing or altered" }

func (r *report) describeListing(row *queries.ListCoverageLinesRow) string {
	switch weirtype.GapReason(row.Cause) {
	case weirtype.GapMissing, weirtype.GapListingFailed:
		return "its listing ended in " + describeFailure(row.Category, row.HttpStatus)
	case weirtype.GapNotResolved:
		return "no complete listing of its tags is recorded"
	case weirtype.GapListingOverdue:
		if row.ListedAt.IsZero() && row.DueAt.IsZero() {
			return "its next listing was overdue"
		} else if row.ListedAt.IsZero() {
			return "its next listing was due " + r.formatTime(row.DueAt)
		}
		return "its tags were last listed " + r.formatTime(row.ListedAt)
	case weirtype.GapFiltered:
		return "its listing stopped at max_tags, so any older tags are unknown"
	}
	return "it was enqueued again, and has not been listed since"
}

func (r *report) describeStatus(row *queries.ListCoverageLinesRow) string {
	switch {
	case !r.filter.AsOf.IsZero(): // Attempts and DueAt are the present ones.
		return "its status was " + row.Status
	case row.Status == weirtype.StatusFailed:
		return "failed after " + humanize.Count(row.Attempts, "attempt", "attempts")
	case row.Status == weirtype.StatusCold:
		return "on hold"
	case row.Status == weirtype.StatusLeased:
		return "being scanned"
	case row.Status == weirtype.StatusDone && row.Origin == "superseded":
		return "not queued again, since it is superseded"
	case row.Status == weirtype.StatusDone:
		return "not queued again"
	case weirtype.IsAwaitingInput(row.DueAt):
		return awaitingInputDetail
	case row.Attempts > 0:
		return fmt.Sprintf("attempt %d failed; the next is due %s", row.Attempts, r.formatTime(row.DueAt))
	case row.Status == weirtype.StatusDeferred:
		return "a worker returned it unscanned, with no attempt counted"
	}
	return "queued"
}

// describeFailure returns a provider's failure with its HTTP status and remedy.
func describeFailure(category string, status int32) string {
	failure := &provider.Failure{Category: provider.Category(category), Status: int(status)}
	return failure.Error() + ": " + failure.Remedy()
}

// DescribeSkip says why a tag or manifest was not queued.
func DescribeSkip(skip provider.Skip) string {
	switch skip {
	case provider.SkipAttestation, provider.SkipSignature, provider.SkipNotImage:
		return "it is not a runnable image, so it is no gap"
	case provider.SkipTagFilter:
		return "include_tags or exclude_tags excludes the tag"
	case provider.SkipPlatformFilter:
		return "image_platforms excludes the platform"
	case provider.SkipMaxTags:
		return "the tag is beyond max_tags"
	case provider.SkipUnreadable:
		return "the registry did not serve the manifest"
	case provider.SkipSchema1:
		return "the manifest has Docker's schema 1 format"
	case provider.SkipNoDigest:
		return "the provider gave no digest"
	case "invalid_tag":
		return "the registry lists a name that is not a valid tag"
	}
	return "the resolver skipped it as " + string(skip)
}

func (r *report) formatTime(t time.Time) string { return humanize.Relative(t, r.Now) }
