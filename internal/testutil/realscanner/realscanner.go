// Package realscanner runs the real Syft, Grype and Trivy offline, on vulnerability
// databases that the test creates. scripts/with-integration-tools installs them.
package realscanner

import (
	"bytes"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Advisory affects every version of an npm package below FixedVersion, or all of them if that is empty.
type Advisory struct {
	// ID is a CVE id.
	ID string
	// Alias is an optional second id, such as a GHSA id.
	Alias        string
	Package      string
	FixedVersion string
	// Severity is low, medium, high or critical.
	Severity string
}

func (a Advisory) getVersionConstraint() string {
	if a.FixedVersion == "" {
		return ">=0.0.0"
	}
	return "<" + a.FixedVersion
}

// BuildNPMFiles returns the files of an image in which each name@version is installed.
func BuildNPMFiles(packages ...string) map[string][]byte {
	files := map[string][]byte{}
	for index, installed := range packages {
		name, version, _ := strings.CutLast(installed, "@")
		files[fmt.Sprintf("app%d/node_modules/%s/package.json", index, name)] = fmt.Appendf(nil, `{"name":%q,"version":%q}`, name, version)
	}
	return files
}

// BuildSyftCommand returns the command line of `syft scan` with args.
func BuildSyftCommand(args ...string) []string {
	return append([]string{"env", "SYFT_CHECK_FOR_APP_UPDATE=false", "syft", "scan"}, args...)
}

// RunCommand returns the standard output of a command line, which must succeed.
func RunCommand(t testing.TB, command ...string) []byte {
	t.Helper()
	var stderr bytes.Buffer
	process := exec.CommandContext(t.Context(), command[0], command[1:]...)
	process.Stderr = &stderr
	stdout, err := process.Output()
	require.NoError(t, err, "%s\n%s", process, &stderr)
	return stdout
}
