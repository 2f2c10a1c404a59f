package parser

import "strings"

// anchoreReader reads the native JSON of Syft and Grype, which share "descriptor".
type anchoreReader struct {
	*collector
	descriptor               Tool
	hasArtifacts, hasMatches bool
}

type grypeMatch struct {
	Vulnerability struct {
		ID       string `json:"id"`
		Severity string `json:"severity"`
		Fix      struct {
			Versions []string `json:"versions"`
		} `json:"fix"`
	} `json:"vulnerability"`
	RelatedVulnerabilities []advisoryReference `json:"relatedVulnerabilities"`
	Artifact               Package             `json:"artifact"`
}

type advisoryReference struct {
	ID string `json:"id"`
}

func listReferenceIDs(references []advisoryReference) []string {
	ids := make([]string, len(references))
	for index, reference := range references {
		ids[index] = reference.ID
	}
	return ids
}

func newAnchoreReader() *anchoreReader { return &anchoreReader{collector: newCollector()} }

func (r *anchoreReader) listMembers() members {
	return members{
		"descriptor": decodeInto(&r.descriptor),
		"artifacts":  recordPresence(&r.hasArtifacts, decodeElements(r.addPackage)),
		"matches":    recordPresence(&r.hasMatches, decodeElements(r.addMatch)),
	}
}

func (r *anchoreReader) addMatch(match grypeMatch) error {
	return r.addFinding(Finding{
		ID: match.Vulnerability.ID, Aliases: listReferenceIDs(match.RelatedVulnerabilities), Severity: parseSeverity(match.Vulnerability.Severity),
		Package: match.Artifact, FixedVersion: strings.Join(match.Vulnerability.Fix.Versions, ", "),
	})
}

func (r *anchoreReader) detectFormat() Format {
	switch {
	case r.descriptor.Name == "syft" && r.hasArtifacts:
		return FormatSyft
	case r.descriptor.Name == "grype" && r.hasMatches:
		return FormatGrype
	}
	return ""
}

func (r *anchoreReader) buildContents() (Contents, error) {
	if r.detectFormat() == FormatSyft {
		return Contents{Tool: r.descriptor, ListsPackages: true, Packages: r.packages}, nil
	}
	return Contents{Tool: r.descriptor, ListsFindings: true, Findings: r.findings}, nil
}
