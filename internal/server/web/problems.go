package web

import (
	"slices"

	"github.com/weirq/weir/client/weirtype"
)

// maxProblems keeps an outage of many sources from filling the overview.
const maxProblems = 8

type problems struct {
	Shown []weirtype.HealthCheck
	More  int
}

// selectProblems returns the problems of the installation and of source, or of all sources if it is empty.
func selectProblems(status weirtype.Status, source string) problems {
	selected := slices.DeleteFunc(slices.Clone(status.Problems), func(problem weirtype.HealthCheck) bool {
		return source != "" && problem.Source != "" && problem.Source != source
	})
	shownCount := min(len(selected), maxProblems)
	return problems{Shown: selected[:shownCount], More: len(selected) - shownCount}
}

// getProblemLink returns the page that lists what a problem is about, or "".
func getProblemLink(problem weirtype.HealthCheck) string {
	return map[string]string{
		"listings":    buildLink("/coverage", "source", problem.Source),
		"failed_rows": buildLink("/targets", "source", problem.Source, "status", weirtype.StatusFailed),
		"retired":     buildLink("/targets", "source", problem.Source, "kind", weirtype.KindAnchor, "status", weirtype.StatusBacklog),
		"discovery":   buildLink("/retries", "source", problem.Source),
		"scanner":     "/scanners",
	}[problem.Check]
}
