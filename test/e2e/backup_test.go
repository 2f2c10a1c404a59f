package e2e_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/internal/testutil/weirtest"
)

func TestBackup_CopiesPrivateDatabaseRunningOrStopped(t *testing.T) {
	t.Parallel()
	w := weirtest.New(t)
	dump := w.File("weir.dump", "previous")
	require.Contains(t, w.RequireExitCode(exitFailure, "backup", "--out", dump).Stderr, "no private database")

	node, _ := w.Serve("--config", w.File("weir.yaml", "sources: {ci: {driver: external}}"))
	w.RequireSuccess("enqueue", "--source", "ci", "build-1")
	w.RequireSuccess("backup", "--out", dump)
	require.Contains(t, w.RequireExitCode(exitFailure, "restore", dump).Stderr, "is using the data directory")
	expected := w.Targets()
	node.Stop()

	w.RequireSuccess("backup", "--out", dump)
	info, err := os.Stat(dump)
	require.NoError(t, err)
	require.EqualValues(t, 0o600, info.Mode().Perm())
	require.Contains(t, w.RequireExitCode(exitFailure, "restore", dump).Stderr, "already has data")

	restored := w.WithEnv("WEIR_DATA_DIR=" + filepath.Join(w.Dir, "restored"))
	restored.RequireSuccess("restore", dump)
	restored.Serve()
	require.Equal(t, expected, restored.Targets())
}
