package parser

import (
	"fmt"
)

type trivyReader struct {
	*collector
	schemaVersion int
	artifactName  string
	toolVersion   string
}

type trivyIdentifier struct {
	PURL string
}

type trivyPackage struct {
	Name, Version, Release string
	Epoch                  int
	Identifier             trivyIdentifier
}

type trivyVulnerability struct {
	VulnerabilityID, Severity               string
	VendorIDs                               []string
	PkgName, InstalledVersion, FixedVersion string
	PkgIdentifier                           trivyIdentifier
}

func newTrivyReader() *trivyReader { return &trivyReader{collector: newCollector()} }

func (r *trivyReader) listMembers() members {
	return members{
		"SchemaVersion": decodeInto(&r.schemaVersion),
		"ArtifactName":  decodeInto(&r.artifactName),
		"Trivy":         members{"Version": decodeInto(&r.toolVersion)}.read,
		"Results": readArray(members{
			"Packages":        decodeElements(r.addTrivyPackage),
			"Vulnerabilities": decodeElements(r.addVulnerability),
		}.read),
	}
}

// addTrivyPackage formats the version as Trivy does for InstalledVersion.
func (r *trivyReader) addTrivyPackage(entry trivyPackage) error {
	version := entry.Version
	if entry.Release != "" {
		version += "-" + entry.Release
	}
	if entry.Epoch != 0 {
		version = fmt.Sprintf("%d:%s", entry.Epoch, version)
	}
	return r.addPackage(Package{Name: entry.Name, Version: version, PURL: entry.Identifier.PURL})
}

func (r *trivyReader) addVulnerability(entry trivyVulnerability) error {
	return r.addFinding(Finding{
		ID: entry.VulnerabilityID, Aliases: entry.VendorIDs, Severity: parseSeverity(entry.Severity), FixedVersion: entry.FixedVersion,
		Package: Package{Name: entry.PkgName, Version: entry.InstalledVersion, PURL: entry.PkgIdentifier.PURL},
	})
}

func (r *trivyReader) detectFormat() Format {
	if r.schemaVersion == 2 && r.artifactName != "" {
		return FormatTrivy
	}
	return ""
}

// buildContents assumes that a report without packages was made without --list-all-pkgs.
func (r *trivyReader) buildContents() (Contents, error) {
	return Contents{
		Tool: Tool{Name: "trivy", Version: r.toolVersion}, ListsPackages: len(r.packages) > 0, ListsFindings: true,
		Packages: r.packages, Findings: r.findings,
	}, nil
}
