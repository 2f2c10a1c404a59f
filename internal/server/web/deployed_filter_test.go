package web_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/internal/testutil/findingtest"
)

func TestFindings_FiltersByDeployment(t *testing.T) {
	f := newFixture(t, twoSources)
	running := "app@sha256:" + strings.Repeat("a", 64)
	f.storeReports(map[string]string{
		running: findingtest.BuildGrypeReport("CVE-2099-0001 High zlib@1.2"),
		"idle":  findingtest.BuildGrypeReport("CVE-2099-0002 High zlib@1.2"),
	})
	findingtest.IndexReports(t, f.pool)
	_, err := f.pool.Exec(t.Context(), `
		WITH cluster AS (INSERT INTO weir.clusters VALUES (now(), 'infinity', 'prod'))
		INSERT INTO weir.cluster_images SELECT 'prod', target, source, 'app', '', split_part(target, '@', 2), '' FROM weir.target_queue WHERE target = $1`, running)
	require.NoError(t, err)

	page := f.get("/findings?deployed=yes")
	require.Contains(t, page.getText(), "CVE-2099-0001")
	require.NotContains(t, page.getText(), "CVE-2099-0002")
	require.Contains(t, page.find(`href="(/findings\?[^"]*id=[^"]*)"`), "deployed=yes")
}
