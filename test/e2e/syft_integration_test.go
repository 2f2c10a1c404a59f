//go:build integration

package e2e_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/provider"
	"github.com/weirq/weir/internal/testutil/pgtest"
	"github.com/weirq/weir/internal/testutil/realregistry"
	"github.com/weirq/weir/internal/testutil/weirtest"
)

func TestIntegrationSyft_WritesOneSBOMPerDigest(t *testing.T) {
	t.Parallel()
	registry := realregistry.Start(t)
	dpkg, err := os.ReadFile("/var/lib/dpkg/status")
	require.NoError(t, err)
	base := registry.ImageWithDatabase("linux/amd64", dpkg)
	amd64, arm64 := registry.Image("linux/amd64", "app-amd64"), registry.Image("linux/arm64", "app-arm64")
	registry.Push("team/base:12", base)
	registry.Push("team/base:latest", base)
	registry.PushIndex("team/app:1.0", amd64, arm64, registry.Attestation())
	registry.Push("other/app:1.0", registry.Image("linux/amd64", "excluded"))
	expected := map[string]string{
		registry.Target("team/base", base): "dpkg",
		registry.Target("team/app", amd64): "app-amd64",
		registry.Target("team/app", arm64): "app-arm64",
	}

	w := weirtest.New(t).WithDatabase(pgtest.EmptyURL(t))
	w.Serve("--config", w.File("weir.yaml", "sources:\n"+registry.Source("ours", `queries: ["team/*"]`, "resolver: {refresh_interval: 2s}")))
	scanAndCheck := func() {
		s := waitForSource(t, w, "ours", "the digests", func(s weirtype.SourceStatus) bool { return int(s.Digests.Pending+s.Digests.Done) == len(expected) })
		require.EqualValues(t, 1, s.Skipped[string(provider.SkipAttestation)])
		w.RequireSuccess(append([]string{"work", "--drain", "--out", "sboms"}, realregistry.Syft()...)...)

		sboms, seen := realregistry.SBOMs(t, filepath.Join(w.Dir, "sboms")), map[string]bool{}
		for _, sbom := range sboms {
			require.Contains(t, sbom.Packages, expected[sbom.Target], sbom.Target)
			seen[sbom.Target] = true
		}
		require.Len(t, sboms, len(expected))
		require.Len(t, seen, len(expected))
	}
	scanAndCheck()

	later := registry.Image("linux/amd64", "app-later")
	registry.Push("team/app:1.1", later)
	expected[registry.Target("team/app", later)] = "app-later"
	scanAndCheck()
}
