package parser

import (
	"cmp"
	"encoding/json/jsontext"
	"regexp"
	"slices"
	"strings"

	"github.com/weirq/weir/client/weirtype"
)

// upgradeRecommendation matches Trivy's statement of a fix: "Upgrade a to version 2; Upgrade b to version 3".
var upgradeRecommendation = regexp.MustCompile(`Upgrade (\S+) to version ([^;]+)`)

type cycloneDXReader struct {
	*collector
	bomFormat       string
	tools           []Tool
	packagesByRef   map[string]Package
	vulnerabilities []cycloneDXVulnerability
}

type cycloneDXComponent struct {
	Package
	Group      string               `json:"group"`
	Ref        string               `json:"bom-ref"`
	Components []cycloneDXComponent `json:"components"`
}

type cycloneDXVulnerability struct {
	ID             string              `json:"id"`
	References     []advisoryReference `json:"references"`
	Recommendation string              `json:"recommendation"`
	Source         cycloneDXSource     `json:"source"`
	Ratings        []struct {
		Source   cycloneDXSource `json:"source"`
		Severity string          `json:"severity"`
	} `json:"ratings"`
	Affects []struct {
		Ref string `json:"ref"`
	} `json:"affects"`
	Analysis struct {
		State string `json:"state"`
	} `json:"analysis"`
}

type cycloneDXSource struct {
	Name string `json:"name"`
}

// selectSeverity follows Trivy, which lists every vendor's rating but reports that of the
// advisory's source or else NVD's. Without either, it returns the highest.
func (v cycloneDXVulnerability) selectSeverity() weirtype.Severity {
	highest, bySource := weirtype.SeverityUnknown, map[string]weirtype.Severity{}
	for _, rating := range v.Ratings {
		severity := parseSeverity(rating.Severity)
		highest = selectHigherSeverity(highest, severity)
		if name := rating.Source.Name; name != "" && severity != weirtype.SeverityUnknown {
			bySource[name] = selectHigherSeverity(bySource[name], severity)
		}
	}
	return cmp.Or(bySource[v.Source.Name], bySource["nvd"], highest)
}

func newCycloneDXReader() *cycloneDXReader {
	return &cycloneDXReader{collector: newCollector(), packagesByRef: map[string]Package{}}
}

func (r *cycloneDXReader) listMembers() members {
	return members{
		"bomFormat":  decodeInto(&r.bomFormat),
		"metadata":   members{"tools": r.readTools}.read,
		"components": decodeElements(r.addComponent),
		// They are resolved at the end, since the components may follow them.
		"vulnerabilities": decodeElements(func(vulnerability cycloneDXVulnerability) error {
			if len(r.vulnerabilities) == maxEntryCount {
				return errTooManyEntries
			}
			r.vulnerabilities = append(r.vulnerabilities, vulnerability)
			return nil
		}),
	}
}

// readTools accepts the array of CycloneDX 1.4 and the object of later versions.
func (r *cycloneDXReader) readTools(d *decoder) error {
	if d.PeekKind() == jsontext.KindBeginArray {
		return decodeInto(&r.tools)(d)
	}
	return members{"components": decodeInto(&r.tools)}.read(d)
}

func (r *cycloneDXReader) addComponent(component cycloneDXComponent) error {
	for _, child := range component.Components {
		if err := r.addComponent(child); err != nil {
			return err
		}
	}
	// Trivy lists each lock file as an application with neither a version nor a purl.
	isLockFile := component.Type == "application" && component.Version == "" && component.PURL == ""
	if component.Type == "file" || component.Type == "operating-system" || isLockFile {
		return nil
	}
	installed := Package{Name: component.Name, Version: component.Version, PURL: component.PURL}
	if strings.HasPrefix(component.Group, "@") { // an npm scope is part of the name
		installed.Name = component.Group + "/" + component.Name
	}
	if len(r.packagesByRef) == maxEntryCount {
		return errTooManyEntries
	}
	r.packagesByRef[component.Ref] = installed
	return r.addPackage(installed)
}

func (r *cycloneDXReader) detectFormat() Format {
	if r.bomFormat == "CycloneDX" {
		return FormatCycloneDX
	}
	return ""
}

func (r *cycloneDXReader) buildContents() (Contents, error) {
	for _, vulnerability := range r.vulnerabilities {
		if err := r.addVulnerability(vulnerability); err != nil {
			return Contents{}, err
		}
	}
	contents := Contents{ListsPackages: true, Packages: r.packages, Findings: r.findings}
	if len(r.tools) > 0 {
		contents.Tool = r.tools[0]
	}
	// An empty list is ambiguous: Trivy writes one when it has not searched for vulnerabilities.
	contents.ListsFindings = len(r.vulnerabilities) > 0 || contents.Tool.Name == "grype"
	return contents, nil
}

func (r *cycloneDXReader) addVulnerability(vulnerability cycloneDXVulnerability) error {
	if slices.Contains([]string{"not_affected", "false_positive", "resolved", "resolved_with_pedigree"}, vulnerability.Analysis.State) {
		return nil
	}
	finding := Finding{ID: vulnerability.ID, Aliases: listReferenceIDs(vulnerability.References), Severity: vulnerability.selectSeverity()}
	if len(vulnerability.Affects) == 0 {
		return r.addFinding(finding)
	}
	fixedVersions := map[string]string{}
	for _, match := range upgradeRecommendation.FindAllStringSubmatch(vulnerability.Recommendation, -1) {
		// Trivy writes a Maven package as group:name here, and as name in the component.
		fixedVersions[match[1][strings.LastIndexByte(match[1], ':')+1:]] = match[2]
	}
	for _, affected := range vulnerability.Affects {
		finding.Package = r.packagesByRef[affected.Ref]
		finding.FixedVersion = fixedVersions[finding.Package.Name]
		if err := r.addFinding(finding); err != nil {
			return err
		}
	}
	return nil
}
