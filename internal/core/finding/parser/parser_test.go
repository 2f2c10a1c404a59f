package parser_test

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/core/finding/parser"
)

const (
	syftReport = `{"artifacts":[{"name":"left-pad","version":"1.1.0","type":"node-pkg","purl":"pkg:npm/left-pad@1.1.0","locations":[{"path":"/a"}]},
		{"name":"left-pad","version":"1.1.0","type":"node-pkg","purl":"pkg:npm/left-pad@1.1.0"}],"descriptor":{"name":"syft","version":"1.44.0"}}`
	grypeReport = `{"matches":[{"vulnerability":{"id":"GHSA-a","severity":"High","fix":{"versions":["1.3.0"]}},"relatedVulnerabilities":[{"id":"CVE-2099-0001"}],
		"artifact":{"name":"left-pad","version":"1.1.0","type":"npm","purl":"pkg:npm/left-pad@1.1.0"}}],"descriptor":{"name":"grype","version":"0.110.0"}}`
	cycloneDXReport = `{"bomFormat":"CycloneDX","version":1,"metadata":{"tools":{"components":[{"name":"trivy","version":"0.70.0"}]}},
		"vulnerabilities":[{"id":"GHSA-a","references":[{"id":"GHSA-a"},{"id":"CVE-2099-0001"}],"ratings":[{"score":0.4},{"severity":"high"},{"severity":"low"}],
		"recommendation":"Upgrade left-pad to version 1.3.0","affects":[{"ref":"r1"}]},{"id":"CVE-2099-0002","analysis":{"state":"not_affected"}}],
		"components":[{"type":"file","name":"/a"},{"type":"application","name":"package-lock.json","components":[
		{"bom-ref":"r1","type":"library","name":"left-pad","version":"1.1.0","purl":"pkg:npm/left-pad@1.1.0"}]}]}`
	spdxReport = `{"spdxVersion":"SPDX-2.3","creationInfo":{"creators":["Organization: Example","Tool: syft-1.44.0"]},"packages":[
		{"name":"left-pad","versionInfo":"1.1.0","externalRefs":[{"referenceType":"purl","referenceLocator":"pkg:npm/left-pad@1.1.0"}]},
		{"name":"image","versionInfo":"1","primaryPackagePurpose":"CONTAINER"}]}`
	trivyReport = `{"SchemaVersion":2,"Trivy":{"Version":"0.70.0"},"ArtifactName":"image","Results":[{"Packages":[{"Name":"left-pad","Version":"1.1.0",
		"Identifier":{"PURL":"pkg:npm/left-pad@1.1.0"}}],"Vulnerabilities":[{"VulnerabilityID":"GHSA-a","VendorIDs":["CVE-2099-0001"],"Severity":"HIGH",
		"PkgName":"left-pad","InstalledVersion":"1.1.0","FixedVersion":"1.3.0","PkgIdentifier":{"PURL":"pkg:npm/left-pad@1.1.0"}}],"Secrets":[{"Match":"hunter2"}]}]}`
	sarifReport = `{"version":"2.1.0","runs":[{"results":[{"ruleId":"key","message":{"text":"matched hunter2"}},{"ruleId":"key","kind":"pass"},{"ruleId":"style","level":"note"}],
		"tool":{"driver":{"name":"lint","version":"2","rules":[{"id":"key","properties":{"security-severity":"9.5"}}]}}}]}`
)

func listSampleReports() []string {
	return []string{syftReport, grypeReport, cycloneDXReport, spdxReport, trivyReport, sarifReport}
}

func TestParse_ReadsEachFormat(t *testing.T) {
	t.Parallel()
	packages := []parser.Package{{Name: "left-pad", Version: "1.1.0", Type: "npm", PURL: "pkg:npm/left-pad@1.1.0"}}
	findings := []parser.Finding{{ID: "GHSA-a", Aliases: []string{"CVE-2099-0001"}, Severity: weirtype.SeverityHigh, Package: packages[0], FixedVersion: "1.3.0"}}
	syft, trivy := parser.Tool{Name: "syft", Version: "1.44.0"}, parser.Tool{Name: "trivy", Version: "0.70.0"}
	for report, expected := range map[string]parser.Contents{
		syftReport:      {Format: parser.FormatSyft, Tool: syft, ListsPackages: true, Packages: packages},
		spdxReport:      {Format: parser.FormatSPDX, Tool: syft, ListsPackages: true, Packages: packages},
		grypeReport:     {Format: parser.FormatGrype, Tool: parser.Tool{Name: "grype", Version: "0.110.0"}, ListsFindings: true, Findings: findings},
		cycloneDXReport: {Format: parser.FormatCycloneDX, Tool: trivy, ListsPackages: true, ListsFindings: true, Packages: packages, Findings: findings},
		trivyReport:     {Format: parser.FormatTrivy, Tool: trivy, ListsPackages: true, ListsFindings: true, Packages: packages, Findings: findings},
		sarifReport: {Format: parser.FormatSARIF, Tool: parser.Tool{Name: "lint", Version: "2"}, ListsFindings: true, Findings: []parser.Finding{
			{ID: "key", Severity: weirtype.SeverityCritical}, {ID: "style", Severity: weirtype.SeverityLow},
		}},
		`{"bomFormat":"CycloneDX","metadata":{"tools":[{"name":"trivy","version":"0.70.0"}]},"vulnerabilities":[]}`: {Format: parser.FormatCycloneDX, Tool: trivy, ListsPackages: true},
	} {
		utf16Report, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(report)
		require.NoError(t, err)
		for _, variant := range []string{report, "\uFEFF" + report + "\r\n", utf16Report} {
			actual, err := parser.Parse(strings.NewReader(variant))
			require.NoError(t, err, expected.Format)
			require.Equal(t, expected, actual)
		}
	}
}

func TestParse_RejectsEveryTruncation(t *testing.T) {
	t.Parallel()
	for _, report := range listSampleReports() {
		for length := 1; length < len(report); length++ {
			_, err := parser.Parse(strings.NewReader(report[:length]))
			require.ErrorAs(t, err, new(*parser.MalformedError), report[:length])
			require.ErrorContains(t, err, "truncated", report[:length])
		}
	}
}

func TestParse_NamesTheCauseWithoutQuotingTheReport(t *testing.T) {
	t.Parallel()
	for report, expected := range map[string]string{
		`{"matches":"hunter2","descriptor":{"name":"grype"}}`:                          `a value in "matches" has an unexpected JSON type`,
		`{"matches":[{"vulnerability":["hunter2"]},{}],"descriptor":{"name":"grype"}}`: `a value in "matches" has an unexpected JSON type`,
		`{"matches":[{}],"descriptor":{"name":"grype"}}`:                               "a finding has no id",
		`{"matches":[hunter2]}`:                                                        "the JSON is invalid after byte",
		`{"version":"2.1.0","runs":[{"tool":{}}]}`:                                     "did not complete",
		grypeReport + "hunter2":                                                        "data follows the JSON document",
		`{"files":"` + strings.Repeat("a", 40<<20) + `"}`:                              "more than 16 MiB",
	} {
		_, err := parser.Parse(strings.NewReader(report))
		require.ErrorAs(t, err, new(*parser.MalformedError), expected)
		require.ErrorContains(t, err, expected)
		require.NotContains(t, err.Error(), "hunter2")
	}
}

func TestParse_ReportsOtherFormatsAsUnsupported(t *testing.T) {
	t.Parallel()
	for _, report := range []string{"", "NAME VERSION\n", "[]", "{}", `{"version":"2.1.0","packages":{"":{"name":"app"}}}`, "{\"a\":1}\n{\"a\":2}\n", `{"descriptor":{"name":"grype"}}`} {
		_, err := parser.Parse(strings.NewReader(report))
		require.ErrorIs(t, err, parser.ErrUnsupported, report)
	}
}

func TestParse_ReturnsTheErrorOfItsInput(t *testing.T) {
	t.Parallel()
	errStore := errors.New("store unavailable")
	for _, length := range []int{0, 40, len(grypeReport)} {
		_, err := parser.Parse(io.MultiReader(strings.NewReader(grypeReport[:length]), iotest.ErrReader(errStore)))
		require.ErrorIs(t, err, errStore)
	}
}

func FuzzParse(f *testing.F) {
	for _, report := range listSampleReports() {
		f.Add(report)
	}
	f.Fuzz(func(t *testing.T, report string) {
		contents, err := parser.Parse(strings.NewReader(report))
		if err != nil && !errors.Is(err, parser.ErrUnsupported) {
			require.ErrorAs(t, err, new(*parser.MalformedError))
		}
		fields := []string{contents.Tool.Name, contents.Tool.Version}
		for _, p := range contents.Packages {
			fields = append(fields, p.Name, p.Version, p.Type, p.PURL)
		}
		for _, finding := range contents.Findings {
			require.GreaterOrEqual(t, finding.Severity.Rank(), 0)
			fields = append(append(fields, finding.ID, finding.FixedVersion, finding.Package.Name), finding.Aliases...)
		}
		for _, field := range fields {
			require.True(t, utf8.ValidString(field) && !strings.Contains(field, "\x00"), "%q cannot be stored", field)
		}
	})
}
