//go:build integration

package parser_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/internal/core/finding/parser"
	"github.com/weirq/weir/internal/testutil/realregistry"
	"github.com/weirq/weir/internal/testutil/realscanner"
)

func TestIntegrationParse_AgreesWithRealTools(t *testing.T) {
	t.Parallel()
	advisories := []realscanner.Advisory{
		{ID: "CVE-2099-0001", Alias: "CVE-2099-1001", Package: "left-pad", FixedVersion: "1.3.0", Severity: "high"},
		{ID: "CVE-2099-0002", Package: "@acme/widget", FixedVersion: "2.1.0", Severity: "critical"},
		{ID: "CVE-2099-0003", Package: "minimist", Severity: "low"},
		{ID: "CVE-2099-0004", Package: "lodash", FixedVersion: "4.0.0", Severity: "medium"},
	}
	expectedPackages := []string{"left-pad@1.0.0", "left-pad@1.1.0", "@acme/widget@2.0.0", "minimist@1.2.0", "lodash@4.17.21", "openssl@1:3.0.11-1"}
	expectedFindings := []string{
		"CVE-2099-0001 high left-pad@1.0.0", "CVE-2099-0001 high left-pad@1.1.0", "CVE-2099-0002 critical @acme/widget@2.0.0", "CVE-2099-0003 low minimist@1.2.0",
	}
	fixedVersions := map[string]string{"CVE-2099-0001": "1.3.0", "CVE-2099-0002": "2.1.0"}

	registry := realregistry.Start(t)
	files := realscanner.BuildNPMFiles(expectedPackages[:5]...)
	files["var/lib/dpkg/status"] = []byte("Package: openssl\nStatus: install ok installed\nArchitecture: amd64\nVersion: 1:3.0.11-1\nDescription: a test package\n\n")
	files["etc/debian_version"], files["etc/os-release"] = []byte("12.1\n"), []byte("ID=debian\nVERSION_ID=\"12\"\n")
	registry.Push("app:1", registry.ImageWithFiles("linux/amd64", files))
	image := registry.Host + "/app:1"
	grype, trivy := realscanner.NewGrype(t, advisories...), realscanner.NewTrivy(t, advisories...)

	directory := t.TempDir()
	getPath := func(name string) string { return filepath.Join(directory, name) }
	realscanner.RunCommand(t, realscanner.BuildSyftCommand("registry:"+image,
		"-o", "syft-json="+getPath("syft-json"), "-o", "cyclonedx-json="+getPath("syft-cyclonedx"), "-o", "spdx-json="+getPath("syft-spdx"))...)
	realscanner.RunCommand(t, grype.BuildCommand("sbom:"+getPath("syft-cyclonedx"),
		"-o", "json="+getPath("grype-json"), "-o", "cyclonedx-json="+getPath("grype-cyclonedx"), "-o", "sarif="+getPath("grype-sarif"))...)
	for _, format := range []string{"json", "cyclonedx", "spdx-json", "sarif"} {
		realscanner.RunCommand(t, trivy.BuildCommand("image", "--image-src", "remote", "--scanners", "vuln", "-f", format, "-o", getPath("trivy-"+format), image)...)
	}

	// The jq filters count entries as the tool lists them. An empty one means that the report has no such list.
	const purlCount, affectedCount = `[.components[] | select(.purl)] | length`, `[.vulnerabilities[].affects[]] | length`
	const spdxCount = `[.packages[] | select(any(.externalRefs[]?; .referenceLocator | test("^pkg:(npm|deb)/")))] | length`
	for name, test := range map[string]struct {
		format                     parser.Format
		packageCount, findingCount string
	}{
		"syft-json":       {parser.FormatSyft, `.artifacts | length`, ""},
		"syft-cyclonedx":  {parser.FormatCycloneDX, purlCount, ""},
		"syft-spdx":       {parser.FormatSPDX, spdxCount, ""},
		"grype-json":      {parser.FormatGrype, "", `.matches | length`},
		"grype-cyclonedx": {parser.FormatCycloneDX, purlCount, affectedCount},
		"grype-sarif":     {parser.FormatSARIF, "", `.runs[0].results | length`},
		"trivy-json":      {parser.FormatTrivy, `[.Results[].Packages[]] | length`, `[.Results[].Vulnerabilities[]?] | length`},
		"trivy-cyclonedx": {parser.FormatCycloneDX, purlCount, affectedCount},
		"trivy-spdx-json": {parser.FormatSPDX, spdxCount, ""},
		"trivy-sarif":     {parser.FormatSARIF, "", `.runs[0].results | length`},
	} {
		t.Run(name, func(t *testing.T) {
			report, err := os.ReadFile(getPath(name))
			require.NoError(t, err)
			contents, err := parser.Parse(bytes.NewReader(report))
			require.NoError(t, err)
			require.Equal(t, test.format, contents.Format)
			require.Equal(t, strings.Split(name, "-")[0], strings.ToLower(contents.Tool.Name))
			require.NotEmpty(t, contents.Tool.Version)
			require.Equal(t, test.packageCount != "", contents.ListsPackages)
			require.Equal(t, test.findingCount != "", contents.ListsFindings)
			compareEntries := func(filter string, expected, actual []string) {
				if filter != "" {
					require.Equal(t, string(realscanner.RunCommand(t, "jq", "-j", filter, getPath(name))), strconv.Itoa(len(actual)))
					require.ElementsMatch(t, expected, actual)
				}
			}

			var packages, findings []string
			for _, p := range contents.Packages {
				packages = append(packages, p.Name+"@"+p.Version)
			}
			compareEntries(test.packageCount, expectedPackages, packages)
			for _, f := range contents.Findings {
				findings = append(findings, f.ID+" "+string(f.Severity)+" "+f.Package.Name+"@"+f.Package.Version)
				if name != "grype-cyclonedx" { // which states no fix
					require.Equal(t, fixedVersions[f.ID], f.FixedVersion, f.ID)
				}
				if f.ID == "CVE-2099-0001" && strings.HasSuffix(name, "-json") {
					require.Equal(t, []string{"CVE-2099-1001"}, f.Aliases)
				}
			}
			compareEntries(test.findingCount, expectedFindings, findings)
		})
	}
}
