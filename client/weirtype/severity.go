package weirtype

import (
	"slices"
	"strings"
)

// Severity ranks a finding.
type Severity string

// The severities, lowest first.
const (
	SeverityUnknown    Severity = "unknown"
	SeverityNegligible Severity = "negligible"
	SeverityLow        Severity = "low"
	SeverityMedium     Severity = "medium"
	SeverityHigh       Severity = "high"
	SeverityCritical   Severity = "critical"
)

// ListSeverities returns every severity, lowest first.
func ListSeverities() []Severity {
	return []Severity{SeverityUnknown, SeverityNegligible, SeverityLow, SeverityMedium, SeverityHigh, SeverityCritical}
}

// Rank returns the index of s in [ListSeverities], or -1 if s is not a severity.
func (s Severity) Rank() int { return slices.Index(ListSeverities(), s) }

// ParseSeverity returns the severity with that name, in any letter case.
func ParseSeverity(name string) (Severity, error) {
	severity := Severity(strings.ToLower(name))
	if severity.Rank() < 0 {
		return "", Invalidf("unknown severity %.64q; expected unknown, negligible, low, medium, high or critical", name)
	}
	return severity, nil
}
