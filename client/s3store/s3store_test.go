package s3store_test

import (
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestClient_LinksTheSDKOnlyThroughS3Store(t *testing.T) {
	t.Parallel()
	listDependencies := func(directory string) string {
		output, err := exec.CommandContext(t.Context(), "go", "list", "-deps", directory).Output()
		require.NoError(t, err)
		return string(output)
	}
	require.NotContains(t, listDependencies(".."), "github.com/aws/")
	require.Contains(t, listDependencies("."), "github.com/aws/")
}
