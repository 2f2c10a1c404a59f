package config

import (
	"fmt"
	"slices"
	"time"

	"github.com/weirq/weir/client/weirtype"
)

const maxExceptions = 200

// Exception accepts some gaps in the coverage of some repositories.
type Exception struct {
	// Repository is a path or a pattern, as in a registry's queries.
	Repository string `json:"repository"`
	// Gaps are names of [weirtype.GapReason].
	Gaps   []string `json:"gaps"`
	Reason string   `json:"reason"`
	// Expires is the last day on which the exception applies, as YYYY-MM-DD in UTC.
	Expires string `json:"expires"`
}

// IsExpired reports whether now is after the exception's last day.
func (e Exception) IsExpired(now time.Time) bool { return now.UTC().Format(time.DateOnly) > e.Expires }

func (s *Source) readExceptions(v value) error {
	items, err := v.items(maxExceptions)
	if err != nil {
		return err
	}
	s.Exceptions = nil
	for _, item := range items {
		var exception Exception
		if err := exception.read(item); err != nil {
			return err
		}
		s.Exceptions = append(s.Exceptions, exception)
	}
	return nil
}

func (e *Exception) read(v value) error {
	err := fields{
		"repository": scalar(&e.Repository, parseRepositoryPattern),
		"gaps":       list(&e.Gaps, maxPatterns, parseGapReason),
		"reason":     scalar(&e.Reason, parseExceptionReason),
		"expires":    scalar(&e.Expires, parseDate),
	}.read(v)
	if err == nil && (e.Repository == "" || len(e.Gaps) == 0 || e.Reason == "" || e.Expires == "") {
		return v.errorf("an exception needs all of repository, gaps, reason and expires")
	}
	return err
}

func parseGapReason(text string) (string, error) {
	var names []string
	for _, reason := range weirtype.ListGapReasons() {
		if reason != weirtype.GapEmpty {
			names = append(names, string(reason))
		}
	}
	if !slices.Contains(names, text) {
		return "", fmt.Errorf("%s is not a gap that can be allowed; %s", quote(text), suggestChoice(text, names))
	}
	return text, nil
}

func parseExceptionReason(text string) (string, error) {
	const maxReasonBytes = 500
	return text, weirtype.CheckText("reason", text, maxReasonBytes)
}

func parseDate(text string) (string, error) {
	if _, err := time.Parse(time.DateOnly, text); err != nil {
		return "", fmt.Errorf("expected a date as YYYY-MM-DD, not %s", quote(text))
	}
	return text, nil
}

func convertExceptions(exceptions []Exception) (list []mapping) {
	for _, e := range exceptions {
		list = append(list, mapping{"repository", e.Repository, "gaps", e.Gaps, "reason", e.Reason, "expires", e.Expires})
	}
	return list
}
