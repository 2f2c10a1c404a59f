package realscanner

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// grypeMetadata is the smallest database that Grype imports. The import creates the other tables.
const grypeMetadata = `
CREATE TABLE db_metadata (build_timestamp datetime, model integer, revision integer, addition integer);
INSERT INTO db_metadata VALUES (strftime('%Y-%m-%dT%H:%M:%SZ'), 6, 1, 4);`

// Grype is a Grype vulnerability database.
type Grype struct {
	t              testing.TB
	cacheDirectory string
	advisoryCount  int
}

// NewGrype creates a database of advisories.
func NewGrype(t testing.TB, advisories ...Advisory) *Grype {
	t.Helper()
	g := &Grype{t: t, cacheDirectory: t.TempDir()}
	g.importDatabase(nil, grypeMetadata)
	g.AddAdvisories(advisories...)
	return g
}

// BuildEnvironment returns the NAME=value variables that select the database and disable update checks.
func (g *Grype) BuildEnvironment() []string {
	return []string{"GRYPE_DB_CACHE_DIR=" + g.cacheDirectory, "GRYPE_DB_AUTO_UPDATE=false", "GRYPE_CHECK_FOR_APP_UPDATE=false"}
}

// BuildCommand returns the command line of `grype` with args, without update checks.
func (g *Grype) BuildCommand(args ...string) []string {
	return slices.Concat([]string{"env"}, g.BuildEnvironment(), []string{"grype"}, args)
}

// AddAdvisories updates the database. No scan may be running.
func (g *Grype) AddAdvisories(advisories ...Advisory) {
	g.t.Helper()
	var sql strings.Builder
	sql.WriteString("INSERT OR IGNORE INTO providers (id) VALUES ('github');")
	for _, advisory := range advisories {
		g.advisoryCount++
		aliases, fix := "", `{"state":"not-fixed"}`
		if advisory.Alias != "" {
			aliases = `"` + advisory.Alias + `"`
		}
		if advisory.FixedVersion != "" {
			fix = fmt.Sprintf(`{"version":%q,"state":"fixed"}`, advisory.FixedVersion)
		}
		fmt.Fprintf(&sql, `
			INSERT INTO blobs (id, value) VALUES
				(2 * %[1]d, '{"id":"%[2]s","aliases":[%[3]s],"severities":[{"scheme":"CHML","value":"%[4]s"}]}'),
				(2 * %[1]d + 1, '{"cves":[%[3]s],"ranges":[{"version":{"type":"semver","constraint":"%[5]s"},"fix":%[6]s}]}');
			INSERT INTO vulnerability_handles (id, name, status, provider_id, blob_id) VALUES (%[1]d, '%[2]s', 'active', 'github', 2 * %[1]d);
			INSERT OR IGNORE INTO packages (ecosystem, name) VALUES ('npm', '%[7]s');
			INSERT INTO affected_package_handles (vulnerability_id, package_id, blob_id) SELECT %[1]d, min(id), 2 * %[1]d + 1 FROM packages WHERE name = '%[7]s';`,
			g.advisoryCount, advisory.ID, aliases, advisory.Severity, advisory.getVersionConstraint(), fix, advisory.Package)
	}
	current, err := os.ReadFile(filepath.Join(g.cacheDirectory, "6", "vulnerability.db"))
	require.NoError(g.t, err)
	g.importDatabase(current, sql.String())
}

// importDatabase runs sql on a copy of content, since Grype verifies the checksum of its own file.
func (g *Grype) importDatabase(content []byte, sql string) {
	g.t.Helper()
	path := filepath.Join(g.t.TempDir(), "vulnerability.db")
	require.NoError(g.t, os.WriteFile(path, content, 0o600))
	RunCommand(g.t, "sqlite3", path, sql)
	RunCommand(g.t, g.BuildCommand("db", "import", path)...)
}
