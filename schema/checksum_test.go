package schema_test

import (
	"crypto/sha256"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/schema"
)

var update = flag.Bool("update", false, "record the checksum of schema/functions for the current schema.Version")

// The functions are defined only when the newest migration runs, so a database that is
// already at schema.Version would never receive a change to them.
func TestFunctions_MatchChecksumOfVersion(t *testing.T) {
	t.Parallel()
	files, err := fs.Glob(schema.Files, "functions/*.sql")
	require.NoError(t, err)
	sum := sha256.New()
	for _, file := range files {
		script, err := schema.Files.ReadFile(file)
		require.NoError(t, err)
		fmt.Fprintf(sum, "%s %d\n%s", file, len(script), script)
	}
	actual := fmt.Sprintf("version %d sha256 %x\n", schema.Version, sum.Sum(nil))

	const path = "testdata/functions.sum"
	if *update {
		require.NoError(t, os.WriteFile(path, []byte(actual), 0o600))
	}
	expected, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, string(expected), actual,
		"schema/functions has changed. If schema.Version is released, add a migration and increment it. Then run: go test ./schema -run Checksum -update")
}
