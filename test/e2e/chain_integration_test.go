//go:build integration

package e2e_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/testutil"
	"github.com/weirq/weir/internal/testutil/pgtest"
	"github.com/weirq/weir/internal/testutil/realregistry"
	"github.com/weirq/weir/internal/testutil/realscanner"
	"github.com/weirq/weir/internal/testutil/weirtest"
)

func TestIntegrationChain_MatchesANewAdvisoryWithoutTheRegistry(t *testing.T) {
	t.Parallel()
	registry := realregistry.Start(t)
	registry.Push("team/app:1.3", registry.ImageWithFiles("linux/amd64", realscanner.BuildNPMFiles("openssl@3.0.1")))
	registry.Push("team/app:1.4", registry.ImageWithFiles("linux/amd64", realscanner.BuildNPMFiles("openssl@3.1.0", "zlib@1.2.0")))
	oldImage, newImage := registry.Host+"/team/app:1.3", registry.Host+"/team/app:1.4"
	grype := realscanner.NewGrype(t, realscanner.Advisory{ID: "CVE-2099-0001", Package: "openssl", FixedVersion: "3.0.9", Severity: "high"})

	w := weirtest.New(t).WithDatabase(pgtest.EmptyURL(t))
	w.Serve("--config", w.File("weir.yaml",
		"scanners: [syft, {name: grype, input: syft, rescan_interval: 24h}]\nsources:\n"+registry.Source("ours", `queries: ["team/*"]`)))
	waitForSource(t, w, "ours", "the digests", func(s weirtype.SourceStatus) bool { return s.Digests.Pending == 4 })
	drain := func(scanner string, command []string) {
		w.RequireSuccess(append([]string{"work", "--scanner", scanner, "--drain", "--"}, command...)...)
	}
	waitForOutput := func(expected string, args ...string) (stdout string) {
		testutil.WaitUntil(t, expected+" is indexed", func() bool {
			stdout = w.Run(args...).Stdout
			return strings.Contains(stdout, expected)
		})
		return stdout
	}
	drain("syft", realscanner.BuildSyftCommand("registry:{}", "-o", "cyclonedx-json"))
	registry.Stop() // from here on, any pull would fail its scan
	drain("grype", grype.BuildCommand("sbom:{input}", "-o", "json"))

	require.NotContains(t, waitForOutput("CVE-2099-0001", "findings", "--severity", "high", "--fixable", "--json"), `"1.4"`)
	require.NotContains(t, waitForOutput(`"1.3"`, "packages", "openssl", "--version", "3.0.*", "--json"), `"1.4"`)
	require.Contains(t, w.RequireSuccess("report", newImage, "--scanner", "syft").Stdout, "pkg:npm/zlib@1.2.0")
	require.Contains(t, waitForOutput("CVE-2099-0001", "diff", oldImage, newImage), "zlib")

	grype.AddAdvisories(realscanner.Advisory{ID: "CVE-2099-0002", Package: "zlib", Severity: "critical"})
	w.RequireSuccess("rescan", "--scanner", "grype")
	drain("grype", grype.BuildCommand("sbom:{input}", "-o", "json"))
	require.NotContains(t, waitForOutput(`"1.4"`, "findings", "--id", "CVE-2099-0002", "--json"), `"1.3"`)
}
