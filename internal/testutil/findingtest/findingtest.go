// Package findingtest builds reports and indexes them without a node.
package findingtest

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client"
	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/core/finding"
	"github.com/weirq/weir/internal/core/report"
)

// BuildSyftReport returns Syft JSON that lists npm packages, each given as name@version.
func BuildSyftReport(packages ...string) string {
	artifacts := make([]string, len(packages))
	for index, installed := range packages {
		artifacts[index] = encodeArtifact(installed)
	}
	return `{"artifacts":[` + strings.Join(artifacts, ",") + `],"descriptor":{"name":"syft","version":"1.0.0"}}`
}

// BuildGrypeReport returns Grype JSON. Each match is "ID SEVERITY NAME@VERSION [FIXED_VERSION [ALIAS]]".
func BuildGrypeReport(matches ...string) string {
	encoded := make([]string, len(matches))
	for index, match := range matches {
		fields := append(strings.Fields(match), "", "")
		encoded[index] = fmt.Sprintf(`{"vulnerability":{"id":%q,"severity":%q,"fix":{"versions":%q}},"relatedVulnerabilities":[{"id":%q}],"artifact":%s}`,
			fields[0], fields[1], strings.Fields(fields[3]), fields[4], encodeArtifact(fields[2]))
	}
	return `{"matches":[` + strings.Join(encoded, ",") + `],"descriptor":{"name":"grype","version":"0.1.0"}}`
}

func encodeArtifact(installed string) string {
	name, version, _ := strings.CutLast(installed, "@")
	return fmt.Sprintf(`{"name":%q,"version":%q,"type":"npm","purl":%q}`, name, version, "pkg:npm/"+strings.Replace(name, "@", "%40", 1)+"@"+version)
}

// CompleteClaims ends each claim as done with the report of its target, or with none if that is empty.
func CompleteClaims(t testing.TB, c *client.Client, claims []weirtype.Claim, getReport func(target string) string) {
	t.Helper()
	acks := make([]weirtype.Ack, len(claims))
	for index, claim := range claims {
		acks[index] = weirtype.Ack{Lease: claim.Lease, Outcome: weirtype.Done}
		if content := getReport(claim.Target); content != "" {
			stored, err := c.UploadReport(t.Context(), claim.Lease, strings.NewReader(content))
			require.NoError(t, err)
			acks[index].ReportSHA256 = stored.SHA256
		}
	}
	receipt, err := c.Complete(t.Context(), acks...)
	require.NoError(t, err)
	require.Empty(t, receipt.Rejected)
}

// IndexReports completes every due index request.
func IndexReports(t testing.TB, pool *pgxpool.Pool) {
	t.Helper()
	indexer := finding.NewIndexer(pool, report.NewArchive(pool, nil))
	var requestIDs []int64
	require.NoError(t, indexer.DispatchRequests(t.Context(), func(_ context.Context, _ pgx.Tx, ids []int64) error {
		requestIDs = append(requestIDs, ids...)
		return nil
	}))
	for _, id := range requestIDs {
		require.NoError(t, indexer.Index(t.Context(), id))
	}
}
