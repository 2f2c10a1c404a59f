package config_test

import (
	"bytes"
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/internal/base/config"
)

const externalSource = "\nsources: {ci: {driver: external}}"

func TestScanners_ReadsNamesAndMappings(t *testing.T) {
	t.Parallel()
	cfg, err := config.Parse([]byte("scanners: [{name: grype, input: syft, rescan_interval: 1d}, syft, {name: trivy, rescan_interval: off}]" + externalSource))
	require.NoError(t, err)
	require.Equal(t, []string{"grype", "syft", "trivy"}, cfg.Scanners)
	require.Equal(t, map[string]config.ScannerSettings{
		"grype": {Input: "syft", RescanInterval: new(24 * time.Hour)}, "trivy": {RescanInterval: new(time.Duration)},
	}, cfg.ScannerSettings)

	var written bytes.Buffer
	require.NoError(t, cfg.WriteYAML(&written))
	reread, err := config.Parse(written.Bytes())
	require.NoError(t, err)
	require.Equal(t, cfg, reread)
}

func TestScanners_NamesAlonePublishTheSchema1Document(t *testing.T) {
	t.Parallel()
	cfg, err := config.Parse([]byte("scanners: [syft, {name: trivy}]" + externalSource))
	require.NoError(t, err)
	document, err := json.Marshal(cfg)
	require.NoError(t, err)
	require.Contains(t, string(document), `{"scanners":["syft","trivy"],"supervisor":`)
}

func TestScanners_RejectsInvalidChainsWithTheirLine(t *testing.T) {
	t.Parallel()
	for items, expected := range map[string]string{
		"- syft\n- name: grype\n  input: sift":                                `line 4: scanners.input: unknown scanner "sift"`,
		"- {name: a, input: a}":                                               "line 2: scanners.input: the inputs form a cycle: a reads a",
		"- {name: a, input: b}\n- {name: b, input: c}\n- {name: c, input: b}": "line 3: scanners.input: the inputs form a cycle: b reads c reads b",
		"- syft\n- {input: syft}":                                             "line 3: scanners: has no name",
		"- syft\n- {name: syft}":                                              `line 3: scanners: "syft" is already listed on line 2`,
	} {
		_, err := config.Parse([]byte("scanners:\n" + items + externalSource))
		require.ErrorContains(t, err, expected)
	}
}
