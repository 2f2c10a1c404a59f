//go:build integration

package metrics_test

import (
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestIntegration_AlertRulesPassPromtoolTests(t *testing.T) {
	t.Parallel()
	output, err := exec.CommandContext(t.Context(), "promtool", "test", "rules", "../../../deploy/alerts_test.yml").CombinedOutput()
	require.NoError(t, err, "%s", output)
}
