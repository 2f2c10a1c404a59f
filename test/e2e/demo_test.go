package e2e_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/cli/demo"
	"github.com/weirq/weir/internal/provider/dockerhub/fakehub"
	"github.com/weirq/weir/internal/testutil"
	"github.com/weirq/weir/internal/testutil/hubtest"
	"github.com/weirq/weir/internal/testutil/pgtest"
	"github.com/weirq/weir/internal/testutil/weirtest"
)

const demoScans = `scanned [1-9]`

func TestDemo_IsIsolatedAndRestartable(t *testing.T) {
	t.Parallel()
	realDatabase := pgtest.EmptyURL(t)
	w := weirtest.New(t).WithDatabase(realDatabase).WithEnv("WEIR_DATA_DIR=real")

	first := w.Start("demo", "--listen", "127.0.0.1:0")
	dir := first.WaitFor(`--data-dir (\S+) status`)[1]
	first.WaitFor(demoScans)
	require.Len(t, w.Targets("--data-dir", dir, "--query", demo.StaleQuery, "--status", "pending"), demo.StaleRows)
	testutil.WaitUntil(t, "a finding of the chained scanner", func() bool {
		return strings.Contains(w.Run("--data-dir", dir, "findings", "--scanner", "sample-match").Stdout, "CVE-2099-")
	})
	scanned := len(w.Targets("--data-dir", dir, "--kind", "digest", "--status", "done"))
	r := first.Stop()
	require.Equal(t, exitOK, r.Code, r.Stderr)

	second := w.Start("demo", "--listen", "127.0.0.1:0")
	second.WaitFor(demoScans)
	testutil.WaitUntil(t, "new scans", func() bool {
		return len(w.Targets("--data-dir", dir, "--kind", "digest", "--status", "done")) > scanned+8
	})
	require.Len(t, w.Targets("--data-dir", dir, "--query", demo.StaleQuery), demo.StaleRows)

	require.NoDirExists(t, filepath.Join(w.Dir, "real"))
	require.NoDirExists(t, filepath.Join(w.Dir, "home", "weir"))
	require.True(t, queryValue[bool](t, pgtest.Open(t, realDatabase), "SELECT to_regnamespace('weir') IS NULL"))
}

func TestDemo_RejectsRealDatabase(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	w := weirtest.New(t).WithDatabase(url)
	w.Apply(offlineConfig)
	require.Contains(t, w.RequireExitCode(exitFailure, "demo", "--listen", "127.0.0.1:0", "--database-url", url).Stderr, "real configuration")
	require.Contains(t, w.Apply(offlineConfig).Stdout, "No change")
	require.Empty(t, w.Targets())
}

func TestDemo_IgnoresUserCredentials(t *testing.T) {
	t.Parallel()
	hub, url := hubtest.Start(t), pgtest.EmptyURL(t)
	w := weirtest.New(t).WithDatabase(url).WithEnv("DOCKERHUB_USERNAME="+hubtest.Username, "DOCKERHUB_TOKEN="+hubtest.Secret)
	w.Start("demo", "--listen", "127.0.0.1:0", "--database-url", url).WaitFor("Weir is running")

	w.Apply("scanners: [sample-sbom, {name: sample-match, input: sample-sbom}]\n" + formatSearchConfig(hub, "queries: [nginx]", "accounts: [{username_env: DOCKERHUB_USERNAME, token_env: DOCKERHUB_TOKEN}]"))
	waitForSource(t, w, "hub", "the demo to read the config", func(s weirtype.SourceStatus) bool { return s.MissingCredentials != nil || s.LastPass != nil })
	require.Empty(t, hub.Requests(fakehub.Match{}))
}
