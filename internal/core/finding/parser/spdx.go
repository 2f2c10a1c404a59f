package parser

import "strings"

type spdxReader struct {
	*collector
	version  string
	creators []string
}

type spdxPackage struct {
	ID           string `json:"SPDXID"`
	Name         string `json:"name"`
	Version      string `json:"versionInfo"`
	Purpose      string `json:"primaryPackagePurpose"`
	ExternalRefs []struct {
		Type    string `json:"referenceType"`
		Locator string `json:"referenceLocator"`
	} `json:"externalRefs"`
}

func newSPDXReader() *spdxReader { return &spdxReader{collector: newCollector()} }

func (r *spdxReader) listMembers() members {
	return members{
		"spdxVersion":  decodeInto(&r.version),
		"creationInfo": members{"creators": decodeInto(&r.creators)}.read,
		"packages":     decodeElements(r.addSPDXPackage),
	}
}

// addSPDXPackage skips the entries for the image itself, its operating system and its lock files.
func (r *spdxReader) addSPDXPackage(entry spdxPackage) error {
	installed := Package{Name: entry.Name, Version: entry.Version}
	for _, reference := range entry.ExternalRefs {
		if reference.Type == "purl" {
			installed.PURL = reference.Locator
		}
	}
	isRoot := entry.Purpose == "CONTAINER" || strings.HasPrefix(entry.ID, "SPDXRef-DocumentRoot-")
	if isRoot || entry.Purpose == "OPERATING-SYSTEM" || (installed.Version == "" && installed.PURL == "") {
		return nil
	}
	return r.addPackage(installed)
}

func (r *spdxReader) detectFormat() Format {
	if strings.HasPrefix(r.version, "SPDX-2.") {
		return FormatSPDX
	}
	return ""
}

func (r *spdxReader) buildContents() (Contents, error) {
	contents := Contents{ListsPackages: true, Packages: r.packages}
	for _, creator := range r.creators {
		if tool, isTool := strings.CutPrefix(creator, "Tool: "); isTool {
			contents.Tool.Name, contents.Tool.Version, _ = strings.CutLast(tool, "-")
			break
		}
	}
	return contents, nil
}
