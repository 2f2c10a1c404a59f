package realregistry

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// Syft returns the end of a `weir work` command line that scans with Syft, which
// then contacts nothing but the registry.
func Syft() []string {
	return []string{"--", "env", "SYFT_CHECK_FOR_APP_UPDATE=false", "syft", "scan", "registry:{}", "-o", "syft-json"}
}

// SBOM is the subset of a Syft report that tests check.
type SBOM struct {
	Path, Target string
	Packages     []string
}

// SBOMs reads every finished report under dir. Each must be valid.
func SBOMs(t testing.TB, dir string) []SBOM {
	t.Helper()
	var sboms []SBOM
	require.NoError(t, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".out" {
			return err
		}
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		var report struct {
			Artifacts []struct{ Name string }
			Source    struct{ Metadata struct{ UserInput string } }
		}
		require.NoError(t, json.Unmarshal(text, &report), path)
		sbom := SBOM{Path: path, Target: report.Source.Metadata.UserInput}
		for _, artifact := range report.Artifacts {
			sbom.Packages = append(sbom.Packages, artifact.Name)
		}
		sboms = append(sboms, sbom)
		return nil
	}))
	return sboms
}
