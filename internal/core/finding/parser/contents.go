package parser

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/weirq/weir/client/weirtype"
)

const (
	// maxEntryCount bounds the distinct packages, and the distinct findings, of one report.
	maxEntryCount = 250_000
	// maxFieldBytes bounds a stored field. A longer one is truncated.
	maxFieldBytes = 1024
	maxAliasCount = 100
)

var errTooManyEntries = &MalformedError{Reason: fmt.Sprintf("it has more than %d packages or findings", maxEntryCount)}

// Contents is what a report states about its image.
type Contents struct {
	Format Format
	Tool   Tool
	// ListsPackages means that Packages is the image's whole inventory. Otherwise Packages is empty.
	ListsPackages bool
	// ListsFindings means that the tool searched for findings, so an empty Findings means none.
	ListsFindings bool
	// Packages and Findings are distinct, in the report's order.
	Packages []Package
	Findings []Finding
}

// Tool is the program that wrote a report. A field is empty if the report omits it.
type Tool struct {
	Name    string `json:"name"`
	Version string `json:"version"`
}

// Package is one installed package.
type Package struct {
	Name    string `json:"name"`
	Version string `json:"version"`
	// Type is the purl's type or, without a purl, the tool's name for the ecosystem.
	Type string `json:"type"`
	PURL string `json:"purl"`
}

// Finding is one advisory or rule that applies to a package. Package is empty if the report names none.
type Finding struct {
	ID string
	// Aliases are sorted and exclude ID.
	Aliases      []string
	Severity     weirtype.Severity
	Package      Package
	FixedVersion string
}

type findingKey struct {
	id       string
	affected Package
}

// collector normalizes and deduplicates entries.
type collector struct {
	packages       []Package
	seenPackages   map[Package]bool
	findings       []Finding
	findingIndexes map[findingKey]int
}

func newCollector() *collector {
	return &collector{seenPackages: map[Package]bool{}, findingIndexes: map[findingKey]int{}}
}

func (c *collector) addPackage(p Package) error {
	if p = normalizePackage(p); p.Name == "" || c.seenPackages[p] {
		return nil
	}
	if len(c.packages) == maxEntryCount {
		return errTooManyEntries
	}
	c.seenPackages[p] = true
	c.packages = append(c.packages, p)
	return nil
}

// addFinding keeps the highest severity of a finding that the report repeats.
func (c *collector) addFinding(f Finding) error {
	f.ID, f.FixedVersion, f.Package = sanitizeField(f.ID), sanitizeField(f.FixedVersion), normalizePackage(f.Package)
	if f.ID == "" {
		return &MalformedError{Reason: "a finding has no id"}
	}
	var aliases []string
	for _, alias := range f.Aliases[:min(len(f.Aliases), maxAliasCount)] {
		if alias = sanitizeField(alias); alias != "" && alias != f.ID {
			aliases = append(aliases, alias)
		}
	}
	slices.Sort(aliases)
	f.Aliases = slices.Compact(aliases)

	key := findingKey{f.ID, f.Package}
	if index, seen := c.findingIndexes[key]; seen {
		first := &c.findings[index]
		first.Severity, first.FixedVersion = selectHigherSeverity(first.Severity, f.Severity), cmp.Or(first.FixedVersion, f.FixedVersion)
		return nil
	}
	if len(c.findings) == maxEntryCount {
		return errTooManyEntries
	}
	c.findingIndexes[key] = len(c.findings)
	c.findings = append(c.findings, f)
	return nil
}

func normalizePackage(p Package) Package {
	if path, isPURL := strings.CutPrefix(p.PURL, "pkg:"); isPURL {
		p.Type, _, _ = strings.Cut(path, "/")
	}
	return Package{Name: sanitizeField(p.Name), Version: sanitizeField(p.Version), Type: sanitizeField(p.Type), PURL: sanitizeField(p.PURL)}
}

// sanitizeField returns bounded text that PostgreSQL can store.
func sanitizeField(text string) string {
	if len(text) > maxFieldBytes {
		text = strings.Clone(text[:maxFieldBytes])
	}
	return strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", "\uFFFD"), "\uFFFD")
}

// parseSeverity maps a tool's severity name to Weir's.
func parseSeverity(name string) weirtype.Severity {
	if severity, err := weirtype.ParseSeverity(name); err == nil {
		return severity
	}
	if name == "info" || name == "none" {
		return weirtype.SeverityNegligible
	}
	return weirtype.SeverityUnknown
}

func selectHigherSeverity(a, b weirtype.Severity) weirtype.Severity {
	if b.Rank() > a.Rank() {
		return b
	}
	return a
}
