package csvexport

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client/weirtype"
)

func getCSVCells(t *testing.T, line weirtype.CoverageLine) map[string]string {
	var text bytes.Buffer
	w := NewCoverageWriter(&text)
	require.NoError(t, w.Add(line))
	require.NoError(t, w.Flush())
	records, err := csv.NewReader(&text).ReadAll()
	require.NoError(t, err)
	cells := map[string]string{}
	for i, name := range records[0] {
		cells[name] = records[1][i]
	}
	return cells
}

func TestCoverageCSV_EscapesFormulas(t *testing.T) {
	t.Parallel()
	for text, expected := range map[string]string{
		"=1+1": "'=1+1", "+1": "'+1", "-1": "'-1", "@SUM(A1)": "'@SUM(A1)", "  =1": "'  =1", "＝1": "'＝1",
		"\t=1": `\t=1`, "\r=1": `\r=1`, `a,"b"=c`: `a,"b"=c`,
	} {
		cells := getCSVCells(t, weirtype.CoverageLine{Target: text, Query: text, Output: &text, OutputSHA256: &text})
		require.Equal(t, []string{expected, expected, expected, expected}, []string{cells["target"], cells["query"], cells["output"], cells["output_sha256"]})
	}
}

func TestCoverageCSV_HasTheJSONFields(t *testing.T) {
	t.Parallel()
	line := weirtype.CoverageLine{ID: 1, SameAs: 2, Superseded: true, Pinned: true, PlatformUnverified: true, ExceptionReason: "r", ExceptionExpires: "2027-06-30", Workloads: make([]weirtype.Workload, 1)}
	text, err := json.Marshal(line)
	require.NoError(t, err)
	var fields map[string]any
	require.NoError(t, json.Unmarshal(text, &fields))
	require.Equal(t, slices.Sorted(maps.Keys(fields)), slices.Sorted(maps.Keys(getCSVCells(t, line))))
}
