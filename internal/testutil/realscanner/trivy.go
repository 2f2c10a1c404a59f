package realscanner

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.etcd.io/bbolt"
)

// Trivy is a Trivy vulnerability database.
type Trivy struct {
	t              testing.TB
	cacheDirectory string
}

// NewTrivy creates a database of advisories.
func NewTrivy(t testing.TB, advisories ...Advisory) *Trivy {
	t.Helper()
	trivy := &Trivy{t: t, cacheDirectory: t.TempDir()}
	require.NoError(t, os.Mkdir(filepath.Join(trivy.cacheDirectory, "db"), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(trivy.cacheDirectory, "db", "metadata.json"), []byte(`{"Version":2}`), 0o600))
	trivy.AddAdvisories(advisories...)
	return trivy
}

// BuildCommand returns the command line of a Trivy subcommand with args, without downloads or telemetry.
func (t *Trivy) BuildCommand(subcommand string, args ...string) []string {
	return append([]string{
		"trivy", subcommand, "--cache-dir", t.cacheDirectory, "--cache-backend", "memory", "--skip-db-update", "--skip-java-db-update",
		"--offline-scan", "--skip-version-check", "--disable-telemetry", "--skip-vex-repo-update",
	}, args...)
}

// AddAdvisories updates the database. No scan may be running.
func (t *Trivy) AddAdvisories(advisories ...Advisory) {
	t.t.Helper()
	db, err := bbolt.Open(filepath.Join(t.cacheDirectory, "db", "trivy.db"), 0o600, nil)
	require.NoError(t.t, err)
	defer db.Close()
	require.NoError(t.t, db.Update(func(tx *bbolt.Tx) error {
		ecosystem, ecosystemErr := tx.CreateBucketIfNotExists([]byte("npm::Test"))
		details, detailsErr := tx.CreateBucketIfNotExists([]byte("vulnerability"))
		sources, sourcesErr := tx.CreateBucketIfNotExists([]byte("data-source"))
		require.NoError(t.t, errors.Join(ecosystemErr, detailsErr, sourcesErr))
		require.NoError(t.t, sources.Put([]byte("npm::Test"), []byte(`{"ID":"ghsa","Name":"Test"}`)))
		for _, advisory := range advisories {
			affected, err := ecosystem.CreateBucketIfNotExists([]byte(advisory.Package))
			require.NoError(t.t, err)
			require.NoError(t.t, affected.Put([]byte(advisory.ID), fmt.Appendf(nil, `{"VulnerableVersions":[%q],"PatchedVersions":%q,"VendorIDs":%q}`,
				advisory.getVersionConstraint(), strings.Fields(advisory.FixedVersion), strings.Fields(advisory.Alias))))
			// Vendors often disagree. Trivy reports the rating of the advisory's source, not NVD's 4 (critical).
			rating := slices.Index([]string{"unknown", "low", "medium", "high", "critical"}, advisory.Severity)
			require.NoError(t.t, details.Put([]byte(advisory.ID), fmt.Appendf(nil, `{"VendorSeverity":{"ghsa":%d,"nvd":4}}`, rating)))
		}
		return nil
	}))
}
