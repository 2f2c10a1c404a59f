package web_test

import (
	"archive/zip"
	"io/fs"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestCoverage_OffersTheBundleOfItsFilterToAuditors(t *testing.T) {
	f := newFixture(t, twoSources)
	f.seedStatuses()
	const path = "/coverage?source=ci&max_age=7d&require_report=true"
	page := f.get(path)
	require.Contains(t, page.getText(), "without a stored report")
	bundleURL := page.find(`id="bundle"[^>]* href="([^"]*)"`)

	reply := f.server.Do(f.operator, "GET "+bundleURL, "")
	require.Equal(t, "attachment; filename=audit.zip", reply.Header.Get("Content-Disposition"))
	archive, err := zip.NewReader(strings.NewReader(reply.Body), int64(len(reply.Body)))
	require.NoError(t, err)
	manifest, err := fs.ReadFile(archive, "bundle.json")
	require.NoError(t, err)
	require.Contains(t, string(manifest), `"max_age": "7d"`)

	require.NotContains(t, f.server.Do(f.viewer, "GET "+path, "").Body, `id="bundle"`)
	require.Equal(t, http.StatusForbidden, f.server.Do(f.viewer, "GET "+bundleURL, "").Status)
	for _, invalidPath := range []string{"/coverage?as_of=yesterday", "/coverage.zip?as_of=2001-01-01", "/coverage.csv?max_age=7"} {
		require.Equal(t, http.StatusUnprocessableEntity, f.server.Do(f.operator, "GET "+invalidPath, "").Status, invalidPath)
	}
}
