package health

import (
	"fmt"
	"strings"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/humanize"
	"github.com/weirq/weir/internal/inspect/status"
	"github.com/weirq/weir/internal/provider"
)

// The config restricts source and scanner names to characters that need no shell quoting.

func checkPaused(source weirtype.SourceStatus) []weirtype.HealthCheck {
	if source.State != weirtype.SourcePaused {
		return nil
	}
	return []weirtype.HealthCheck{newWarning("source", "the source is paused, so nothing is listed or scanned", "resume it with `weir source resume "+source.Name+"`")}
}

// checkCredentials uses the nodes' reports, since their environment is not this process's.
func checkCredentials(s Snapshot, source weirtype.SourceStatus) (results []weirtype.HealthCheck) {
	if missing := source.MissingCredentials; missing != nil {
		remedy := "where `weir serve` runs, " + missing.Remedy
		if len(missing.Nodes) == len(s.Nodes) {
			results = append(results, newProblem("credentials", "credentials are missing, so no request is sent to the provider", remedy))
		} else {
			results = append(results, newWarning("credentials", "credentials are missing on "+strings.Join(missing.Nodes, ", "), remedy))
		}
	}
	if budget := source.Budget; budget != nil && budget.RestingCredentials > 0 {
		detail := fmt.Sprintf("%s refused %s", budget.Host, humanize.Count(budget.RestingCredentials, "credential", "credentials"))
		results = append(results, newWarning("credentials", detail, provider.CredentialRefused.Remedy()))
	}
	return results
}

func checkPasses(source weirtype.SourceStatus) []weirtype.HealthCheck {
	failure := source.Failure
	if failure == nil {
		return nil
	}
	cause := weirtype.FormatCause(&failure.Category, failure.HTTPStatus)
	if failure.Passes == 0 {
		return []weirtype.HealthCheck{newWarning("discovery", fmt.Sprintf("pages of %q are left to retry: %s", failure.Query, cause), failure.Remedy)}
	}
	detail := fmt.Sprintf("%s in a row over %q: %s", humanize.Count(failure.Passes, "failed pass", "failed passes"), failure.Query, cause)
	return []weirtype.HealthCheck{newProblem("discovery", detail, failure.Remedy)}
}

func checkCooldown(s Snapshot, source weirtype.SourceStatus) []weirtype.HealthCheck {
	budget := source.Budget
	if budget == nil || budget.CooldownUntil == nil {
		return nil
	}
	detail := fmt.Sprintf("the cooldown that %s requested ends %s", budget.Host, humanize.Relative(*budget.CooldownUntil, s.Now))
	return []weirtype.HealthCheck{newWarning("cooldown", detail, provider.RateLimited.Remedy())}
}

// checkListings returns one warning per cause.
func checkListings(s Snapshot, source weirtype.SourceStatus) (results []weirtype.HealthCheck) {
	var totalCount int64
	for _, row := range s.FailedListings {
		totalCount += row.ListingCount
	}
	for _, row := range s.FailedListings {
		if row.Source != source.Name {
			continue
		}
		detail := humanize.Count(row.ListingCount, "repository", "repositories") + " cannot be listed: " + weirtype.FormatCause(&row.Category, row.HttpStatus)
		if totalCount == maxFailedListings {
			detail = "at least " + detail
		}
		remedy := status.GetRemedy(row.Category, row.HttpStatus) + "; `weir coverage --source " + source.Name + "` has the names"
		results = append(results, newWarning("listings", detail, remedy))
	}
	return results
}

func checkFailedRows(s Snapshot, source weirtype.SourceStatus) []weirtype.HealthCheck {
	failedCount := source.Anchors.Failed
	for _, scanner := range s.Scanners {
		failedCount += source.Scanners[scanner].Failed
	}
	if failedCount == 0 {
		return nil
	}
	filter := "--source " + source.Name + " --status failed"
	remedy := fmt.Sprintf("list with `weir targets %s`; `weir rescan %[1]s` queues them again, unless superseded or retired", filter)
	return []weirtype.HealthCheck{newWarning("failed_rows", humanize.Count(failedCount, "row has", "rows have")+" failed", remedy)}
}

func checkRetiredBacklog(s Snapshot, source weirtype.SourceStatus) []weirtype.HealthCheck {
	var retired []string
	for _, row := range s.RetiredQueries {
		if row.Source == source.Name {
			retired = append(retired, row.Query)
		}
	}
	if len(retired) == 0 {
		return nil
	}
	subject := fmt.Sprintf("the retired query %q", retired[0])
	if len(retired) > 1 {
		subject += " and " + humanize.Count(len(retired)-1, "other", "others")
	}
	remedy := "plan a hold with `weir policy plan --source " + source.Name + " --out hold.plan`, or add the query to the config again"
	return []weirtype.HealthCheck{newWarning("retired", "repositories found by "+subject+" wait and will not be resolved", remedy)}
}
