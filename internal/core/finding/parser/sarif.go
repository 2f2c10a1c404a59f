package parser

import (
	"cmp"
	"encoding/json/jsontext"
	"regexp"
	"strconv"
	"strings"

	"github.com/weirq/weir/client/weirtype"
)

// SARIF has no field for a package, so Trivy and Grype state it in the message text. Only these
// forms are read: another tool's message can contain a secret that it matched.
var (
	trivyMessage = regexp.MustCompile(`\APackage: (.*)\nInstalled Version: (.*)\nVulnerability .*\nSeverity: (.*)\nFixed Version: (.*)`)
	grypeHelp    = regexp.MustCompile(`\AVulnerability (.*)\nSeverity: (.*)\nPackage: (.*)\nVersion: (.*)\nFix Version: (.*)`)
	grypeMessage = regexp.MustCompile(`, version (\S+) was found`)
)

type sarifReader struct {
	*collector
	version string
	tool    Tool
	hasRuns bool
	// runCount is 0 if no tool ran, which is not the same as no findings.
	runCount int
}

type sarifRule struct {
	ID                   string       `json:"id"`
	Help                 sarifMessage `json:"help"`
	DefaultConfiguration struct {
		Level string `json:"level"`
	} `json:"defaultConfiguration"`
	Properties struct {
		// SecuritySeverity is a CVSS score, as a string or a number.
		SecuritySeverity jsontext.Value `json:"security-severity"`
		PURLs            []string       `json:"purls"`
	} `json:"properties"`
}

type sarifResult struct {
	RuleID  string            `json:"ruleId"`
	Rule    advisoryReference `json:"rule"`
	Kind    string            `json:"kind"`
	Level   string            `json:"level"`
	Message sarifMessage      `json:"message"`
}

type sarifMessage struct {
	Text string `json:"text"`
}

func newSARIFReader() *sarifReader { return &sarifReader{collector: newCollector()} }

func (r *sarifReader) listMembers() members {
	// CycloneDX has a numeric "version", which is a shape error for this reader only.
	return members{"version": decodeInto(&r.version), "runs": recordPresence(&r.hasRuns, readArray(r.readRun))}
}

// readRun resolves the results at the end, since the rules may follow them.
func (r *sarifReader) readRun(d *decoder) error {
	var (
		tool       Tool
		results    []sarifResult
		hasResults bool
		rules      = map[string]sarifRule{}
	)
	readRules := decodeElements(func(rule sarifRule) error {
		if rules[rule.ID] = rule; len(rules) > maxEntryCount {
			return errTooManyEntries
		}
		return nil
	})
	readResults := decodeElements(func(result sarifResult) error {
		if results = append(results, result); len(results) > maxEntryCount {
			return errTooManyEntries
		}
		return nil
	})
	err := members{
		"tool": members{
			"driver":     members{"name": decodeInto(&tool.Name), "version": decodeInto(&tool.Version), "rules": readRules}.read,
			"extensions": readArray(members{"rules": readRules}.read),
		}.read,
		"results": func(d *decoder) error {
			hasResults = d.PeekKind() != jsontext.KindNull
			return readResults(d)
		},
	}.read(d)
	if err != nil {
		return err
	}
	if !hasResults {
		return &MalformedError{Reason: "a SARIF run has no results list, so the tool did not complete"}
	}
	r.runCount++
	r.tool = cmp.Or(r.tool, tool)
	for _, result := range results {
		if result.Kind != "" && result.Kind != "fail" {
			continue
		}
		result.RuleID = cmp.Or(result.RuleID, result.Rule.ID)
		if err := r.addFinding(convertSARIFResult(result, rules[result.RuleID])); err != nil {
			return err
		}
	}
	return nil
}

func convertSARIFResult(result sarifResult, rule sarifRule) Finding {
	if match := trivyMessage.FindStringSubmatch(result.Message.Text); match != nil {
		return Finding{ID: result.RuleID, Package: Package{Name: match[1], Version: match[2]}, Severity: parseSeverity(match[3]), FixedVersion: match[4]}
	}
	match := grypeHelp.FindStringSubmatch(rule.Help.Text)
	if match == nil {
		return Finding{ID: result.RuleID, Severity: getSARIFSeverity(result, rule)}
	}
	finding := Finding{ID: match[1], Severity: parseSeverity(match[2]), Package: Package{Name: match[3], Version: match[4]}, FixedVersion: match[5]}
	// Several versions of a package share a rule, which describes the first.
	if version := grypeMessage.FindStringSubmatch(result.Message.Text); version != nil && version[1] != finding.Package.Version {
		finding.Package.Version = version[1]
	} else if len(rule.Properties.PURLs) > 0 {
		finding.Package.PURL = rule.Properties.PURLs[0]
	}
	return finding
}

// getSARIFSeverity uses the CVSS v3 rating of the rule's score or, without one, the level.
func getSARIFSeverity(result sarifResult, rule sarifRule) weirtype.Severity {
	score, _ := strconv.ParseFloat(strings.Trim(string(rule.Properties.SecuritySeverity), `"`), 64) // 0 if absent
	level := cmp.Or(result.Level, rule.DefaultConfiguration.Level, "warning")
	switch {
	case score >= 9:
		return weirtype.SeverityCritical
	case score >= 7, score <= 0 && level == "error":
		return weirtype.SeverityHigh
	case score >= 4, score <= 0 && level == "warning":
		return weirtype.SeverityMedium
	case score > 0, level == "note":
		return weirtype.SeverityLow
	}
	return parseSeverity(level)
}

func (r *sarifReader) detectFormat() Format {
	if r.version == "2.1.0" && r.hasRuns {
		return FormatSARIF
	}
	return ""
}

func (r *sarifReader) buildContents() (Contents, error) {
	return Contents{Tool: r.tool, ListsFindings: r.runCount > 0, Findings: r.findings}, nil
}
