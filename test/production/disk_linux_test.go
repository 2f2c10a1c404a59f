//go:build integration

package production

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/testutil/pgtest"
	"github.com/weirq/weir/internal/testutil/weirtest"
)

// smallDiskScript mounts a tmpfs in its own namespace, which ends when the script exits.
const smallDiskScript = `
mkdir small && mount -t tmpfs -o "$1" tmpfs small || exit 99
shift
"$@"
code=$?
cp -R small kept
exit $code`

func TestIntegrationWork_CountsNoScanOnFullDisk(t *testing.T) {
	t.Parallel()
	for name, limit := range map[string]string{"no space": "size=1m", "no inodes": "nr_inodes=16"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			databaseURL := pgtest.EmptyURL(t)
			f := newFixture(t, databaseURL)
			f.RequireSuccess("config", "apply", "--config", f.configPath)
			f.importBuilds()

			// Like many scanners, this one ignores write errors.
			work := []string{"work", "--source", "builds,hub", "--json", "--drain", "--out", "small", "--", "sh", "-c", `trap '' PIPE; head -c 100000 /dev/zero; echo "$0"; exit 0`, "{}"}
			weir := f.Command(work...)
			cmd := exec.CommandContext(t.Context(), "unshare",
				append([]string{"--map-root-user", "--mount", "sh", "-c", smallDiskScript, "sh", limit}, weir.Args...)...)
			var stdout, stderr strings.Builder
			cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = weir.Dir, weir.Env, &stdout, &stderr
			require.Error(t, cmd.Run())
			require.Contains(t, stderr.String(), "no space left on device", "this test needs unshare to be allowed to mount a tmpfs")
			require.Equal(t, 1, cmd.ProcessState.ExitCode())

			// Each done row has a complete report, and the other rows are pending with no attempt.
			var done int64
			for _, scan := range weirtest.Decode[struct{ Outcome, Target, Output string }](t, stdout.String()) {
				if scan.Outcome == "done" {
					done++
					_, inside, _ := strings.Cut(scan.Output, "/small/")
					report, err := os.ReadFile(filepath.Join(f.Dir, "kept", inside))
					require.NoError(t, err)
					require.Equal(t, sha256.Sum256(fmt.Appendln(make([]byte, 100000), scan.Target)), sha256.Sum256(report))
				}
			}
			require.Positive(t, done)
			require.Equal(t, weirtype.Counts{Done: done, Pending: buildCount - done}, f.Source("builds").Digests)
			require.Zero(t, queryValue[int](t, pgtest.Open(t, databaseURL), "SELECT sum(attempts) FROM weir.target_queue WHERE status <> 'done'"))

			f.RequireSuccess(work...) // outside the namespace the directory has free space
			require.Equal(t, weirtype.Counts{Done: buildCount}, f.Source("builds").Digests)
		})
	}
}
