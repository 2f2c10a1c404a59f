package coverage

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/config"
)

// exception is a configured exception with its repository pattern compiled.
type exception struct {
	config.Exception
	source string
	// pattern includes the registry's host.
	pattern      string
	repositories *regexp.Regexp
}

func compileExceptions(rules Rules) (exceptions []exception, err error) {
	for name, source := range rules.Sources {
		for _, configured := range source.Config.Exceptions {
			e := exception{Exception: configured, source: name, pattern: source.Registry + "/" + configured.Repository}
			if e.repositories, err = regexp.Compile("^" + compileGlob(e.pattern) + "$"); err != nil {
				return nil, fmt.Errorf("compile the exception for %q: %w", e.Repository, err)
			}
			exceptions = append(exceptions, e)
		}
	}
	return exceptions, nil
}

// BuildExceptionExpression returns p_exceptions of weir.coverage_lines for the rules.
func (r Rules) BuildExceptionExpression() (string, error) {
	exceptions, err := compileExceptions(r)
	return joinExceptions(exceptions, r.Now), err
}

func (r *report) getExceptionExpression() string { return joinExceptions(r.exceptions, r.Now) }

// joinExceptions returns a regular expression for the exceptions that apply at now, or "" if none does.
func joinExceptions(exceptions []exception, now time.Time) string {
	var alternatives []string
	for _, e := range exceptions {
		if !e.IsExpired(now) {
			alternatives = append(alternatives, regexp.QuoteMeta(e.source)+"\n"+compileGlob(e.pattern)+"\n(?:"+strings.Join(e.Gaps, "|")+")")
		}
	}
	if len(alternatives) == 0 {
		return ""
	}
	return "^(?:" + strings.Join(alternatives, "|") + ")$"
}

// applyAllowances sets Allowed, ExceptionReason and ExceptionExpires of a line that has a gap.
func (r *report) applyAllowances(line *weirtype.CoverageLine) {
	line.Allowed, line.ExceptionReason, line.ExceptionExpires = slices.Contains(r.filter.Allow, *line.Gap), "", ""
	var lastExpiry string
	for _, e := range r.exceptions {
		switch {
		case e.source != line.Source || !slices.Contains(e.Gaps, string(*line.Gap)) || !r.isLineInException(line, e):
		case e.IsExpired(r.Now):
			lastExpiry = max(lastExpiry, e.Expires)
		case e.Expires > line.ExceptionExpires:
			line.Allowed, line.ExceptionReason, line.ExceptionExpires = true, e.Reason, e.Expires
		}
	}
	if !line.Allowed && lastExpiry != "" {
		line.Detail += "; its exception expired on " + lastExpiry
	}
}

// isLineInException reports whether e names every repository that line can refer to.
func (r *report) isLineInException(line *weirtype.CoverageLine, e exception) bool {
	if line.Kind != weirtype.LineQuery {
		return e.repositories.MatchString(line.Repository)
	}
	source := r.Sources[line.Source]
	if line.Target != "" {
		return e.repositories.MatchString(source.Registry + "/" + line.Target)
	}
	pattern := getRepositoryPattern(source, line.Query)
	if _, isPattern := cutLiteralPrefix(pattern); !isPattern {
		return e.repositories.MatchString(pattern)
	}
	prefix, isRecursive := strings.CutSuffix(e.pattern, "**")
	return e.pattern == pattern || isRecursive && strings.HasPrefix(pattern, prefix)
}
