//go:build integration

package deploy

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/internal/testutil/weirtest"
)

func TestIntegrationSystemdUnits_PassVerification(t *testing.T) {
	t.Parallel()
	units := map[string][]byte{}
	for _, name := range []string{"weir.service", "weir-worker@.service"} {
		unit, err := os.ReadFile(filepath.Join("../../deploy", name))
		require.NoError(t, err)
		units[name] = bytes.ReplaceAll(unit, []byte("/usr/local/bin/weir"), []byte(weirtest.Binary(t)))
	}
	directory := writeFiles(t, units)
	output, err := runProgram(t, "", "systemd-analyze", "verify", "--man=no", filepath.Join(directory, "weir.service"), filepath.Join(directory, "weir-worker@syft.service"))
	require.NoError(t, err, output)
	require.NotContains(t, output, directory, "an unknown or invalid directive is only a warning")
}
