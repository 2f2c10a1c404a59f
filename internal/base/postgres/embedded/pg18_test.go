//go:build integration

package embedded

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/internal/base/postgres/pgbin"
)

func TestIntegrationStart_KeepsMajorVersionOfData(t *testing.T) {
	pg18 := os.Getenv("WEIR_TEST_PG18_BIN")
	require.NotEmpty(t, pg18, "run make test-integration")
	dir := t.TempDir()
	server, err := Start(t.Context(), dir, Options{BinDir: pg18})
	require.NoError(t, err)
	saveMarker(t, server.URL())
	require.NoError(t, server.Stop())

	t.Setenv(pgbin.EnvDirectory, "")
	t.Setenv("PATH", createFakeBinDirectory(t, "19.0")+string(filepath.ListSeparator)+pg18)
	server = startServer(t, dir)
	requireMarker(t, server.URL())
	require.Regexp(t, `^18\.`, queryString(t, server.URL(), "SHOW server_version"))
}
