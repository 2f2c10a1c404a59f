package config_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/internal/base/config"
)

func parseReportsSection(section string) (*config.Config, error) {
	return config.Parse([]byte("sources: {ci: {driver: external}}\nreports: " + section))
}

func TestReports_SurviveWritingAndParsing(t *testing.T) {
	t.Parallel()
	for section, expected := range map[string]config.Reports{
		"{store: Postgres, max_size: 512 mib}": {},
		"{max_size: 1.5MB}":                    {MaxSize: 1_500_000},
		"{store: 's3://scans/a/b/', endpoint: 'http://minio:9000/', region: eu-1}": {Store: "s3://scans/a/b", Endpoint: "http://minio:9000", Region: "eu-1"},
	} {
		cfg, err := parseReportsSection(section)
		require.NoError(t, err)
		require.Equal(t, expected, cfg.Reports)
		var written strings.Builder
		require.NoError(t, cfg.WriteYAML(&written))
		reparsed, err := config.Parse([]byte(written.String()))
		require.NoError(t, err)
		require.Equal(t, expected, reparsed.Reports)
	}
}

func TestReports_RejectInvalidSettings(t *testing.T) {
	t.Parallel()
	for section, expected := range map[string]string{
		"{store: 's3://key:hunter2@scans'}":                      "line 2: reports.store: expected s3://BUCKET",
		"{store: 's3://scans', endpoint: 'https://a:hunter2@b'}": "line 2: reports.endpoint",
		"{region: eu-1}":       "apply only to an S3 store",
		"{max_size: 512}":      "from 1KiB to 4GiB",
		"{max_size: '1,5MiB'}": "from 1KiB to 4GiB",
	} {
		_, err := parseReportsSection(section)
		require.ErrorContains(t, err, expected)
		require.NotContains(t, err.Error(), "hunter2")
	}
}
