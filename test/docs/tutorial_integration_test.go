//go:build integration

package docs_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/internal/testutil"
	"github.com/weirq/weir/internal/testutil/realregistry"
	"github.com/weirq/weir/internal/testutil/realscanner"
	"github.com/weirq/weir/internal/testutil/weirtest"
)

func TestMain(m *testing.M) { weirtest.Main(m) }

func TestIntegrationTutorial_ReachesAFinding(t *testing.T) {
	t.Parallel()
	runPage(t, readPages(t)["docs/tutorial.md"])
}

func TestIntegrationReadme_ReachesAFinding(t *testing.T) {
	t.Parallel()
	_, rest, _ := strings.Cut(readPages(t)["README.md"], "\n## Scan your registry\n")
	section, _, _ := strings.Cut(rest, "\n## ")
	runPage(t, section)
}

// runPage saves the YAML block of page as weir.yaml and runs each line of its sh blocks, with a
// loopback registry as registry.example.com and a private database.
func runPage(t *testing.T, page string) {
	t.Helper()
	registry := realregistry.Start(t)
	registry.Push("team/app:1.3", registry.ImageWithFiles("linux/amd64", realscanner.BuildNPMFiles("openssl@3.0.1")))
	registry.Push("team/app:1.4", registry.ImageWithFiles("linux/amd64", realscanner.BuildNPMFiles("openssl@3.1.0")))
	page = strings.NewReplacer("https://registry.example.com", "http://"+registry.Host, "registry.example.com", registry.Host).Replace(page)
	grype := realscanner.NewGrype(t, realscanner.Advisory{ID: "CVE-2099-0001", Package: "openssl", FixedVersion: "3.0.9", Severity: "high"})

	binDirectory := t.TempDir()
	require.NoError(t, os.Symlink(weirtest.Binary(t), filepath.Join(binDirectory, "weir")))
	w := weirtest.New(t).
		WithEnv(grype.BuildEnvironment()...).
		WithEnv("SYFT_CHECK_FOR_APP_UPDATE=false", "PATH="+binDirectory+":"+os.Getenv("PATH"))

	for _, block := range codeBlockPattern.FindAllStringSubmatch(page, -1) {
		switch block[1] {
		case "yaml":
			w.File("weir.yaml", block[2])
		case "sh":
			for line := range strings.Lines(block[2]) {
				runCommandLine(t, w, strings.TrimSpace(line))
			}
		}
	}
	sbom, err := os.ReadFile(filepath.Join(w.Dir, "sbom.json"))
	require.NoError(t, err)
	require.Contains(t, string(sbom), "pkg:npm/openssl@3.1.0")
}

// runCommandLine starts a command that runs until it is interrupted, and waits for any other.
func runCommandLine(t *testing.T, w *weirtest.Weir, line string) {
	t.Helper()
	args := strings.Fields(line)[1:]
	switch {
	case line == "grype db update":
		// It would download the database that realscanner.NewGrype replaces.
	case args[0] == "serve":
		w.Serve(args[1:]...)
	case args[0] == "work" && strings.Contains(line, " --drain "):
		w.RequireSuccess(args...)
	case args[0] == "work":
		w.Start(args...)
	default:
		expectedOutput, isKnown := map[string]string{
			"targets":  "/team/app@sha256:",
			"findings": "CVE-2099-0001",
			"packages": "3.0.1",
			"diff":     "CVE-2099-0001",
			"report":   "", // redirected to sbom.json
			"coverage": "grype",
			"explain":  "grype",
		}[args[0]]
		require.True(t, isKnown, "no expected output for %q", line)
		// Resolving and indexing are asynchronous, so the command is repeated.
		testutil.WaitUntil(t, line+" to succeed and print "+expectedOutput, func() bool {
			command := w.Command()
			command.Path, command.Args = "/bin/sh", []string{"sh", "-c", line}
			stdout, err := command.Output()
			return err == nil && strings.Contains(string(stdout), expectedOutput)
		})
	}
}
