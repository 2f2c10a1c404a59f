package demo

import (
	"crypto/sha256"
	"fmt"
)

// toolVersion marks the reports as the demo's, since they have Syft's and Grype's formats and names.
const toolVersion = "(simulated by the demo)"

type descriptor struct {
	Name    string `json:"name"`
	Version string `json:"version"`
}

type sbom struct {
	Descriptor descriptor `json:"descriptor"`
	Artifacts  []artifact `json:"artifacts"`
}

type artifact struct {
	Name    string `json:"name"`
	Version string `json:"version"`
	PURL    string `json:"purl"`
}

type matchReport struct {
	Descriptor descriptor `json:"descriptor"`
	Matches    []match    `json:"matches"`
}

type match struct {
	Artifact      artifact `json:"artifact"`
	Vulnerability struct {
		ID       string `json:"id"`
		Severity string `json:"severity"`
		Fix      struct {
			Versions []string `json:"versions"`
		} `json:"fix"`
	} `json:"vulnerability"`
}

// samplePackage has the versions series.0 to series.9. A fictional advisory of severity
// affects those below series.fixedPatch or, if fixedPatch is patchCount, all of them.
type samplePackage struct {
	name, series, severity string
	fixedPatch             int
}

const patchCount = 10

func listSamplePackages() []samplePackage {
	return []samplePackage{
		{"openssl", "3.0", "critical", 2}, {"curl", "8.5", "high", 4}, {"libxml2", "2.12", "high", 3}, {"zlib", "1.3", "medium", 5},
		{"busybox", "1.36", "medium", patchCount}, {"sqlite", "3.45", "critical", 1}, {"expat", "2.6", "low", 6}, {"ncurses", "6.4", "low", patchCount},
		{"musl", "1.2", "", 0}, {"tzdata", "2099", "", 0}, {"ca-certificates", "2099", "", 0},
	}
}

// buildSBOM selects packages and versions by the hash of target.
func buildSBOM(target string) sbom {
	hash, report := sha256.Sum256([]byte(target)), sbom{Descriptor: descriptor{"syft", toolVersion}}
	for i, p := range listSamplePackages() {
		if patch := int(hash[i]) % (2 * patchCount); patch < patchCount {
			version := fmt.Sprintf("%s.%d", p.series, patch)
			report.Artifacts = append(report.Artifacts, artifact{p.name, version, "pkg:apk/example/" + p.name + "@" + version})
		}
	}
	return report
}

func buildMatchReport(input sbom) matchReport {
	report := matchReport{Descriptor: descriptor{"grype", toolVersion}}
	for _, installed := range input.Artifacts {
		for i, p := range listSamplePackages() {
			fixedVersion, hasFix := fmt.Sprintf("%s.%d", p.series, p.fixedPatch), p.fixedPatch < patchCount
			// A patch number is one digit, so versions compare as text.
			if p.name != installed.Name || hasFix && installed.Version >= fixedVersion {
				continue
			}
			found := match{Artifact: installed}
			found.Vulnerability.ID, found.Vulnerability.Severity = fmt.Sprintf("CVE-2099-%04d", i+1), p.severity
			if hasFix {
				found.Vulnerability.Fix.Versions = []string{fixedVersion}
			}
			report.Matches = append(report.Matches, found)
		}
	}
	return report
}
