package output

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/internal/base/humanize"
)

func TestSafe_EscapesControlCharacters(t *testing.T) {
	t.Parallel()
	for text, expected := range map[string]string{
		`naïve "名前" a\b`:  `naïve "名前" a\b`,
		"\x1b]0;title\a":  `\x1b]0;title\a`,
		"one\r\ntwo\t":    `one\r\ntwo\t`,
		"a\u202eb\u009bc": `a\u202eb\u009bc`,
		"\x9b2J":          `\x9b2J`,
	} {
		require.Equal(t, expected, humanize.Safe(text))
	}
}

func TestTable_Aligns(t *testing.T) {
	t.Parallel()
	var out strings.Builder
	table := NewTable(&out, "NAME", "NOTE")
	require.NoError(t, table.Flush())
	require.Empty(t, out.String())

	require.NoError(t, table.Row("café-bar", ""))
	require.NoError(t, table.Row("a\nb", "x"))
	require.NoError(t, table.Flush())
	require.Equal(t, "NAME      NOTE\ncafé-bar  -\na\\nb      x\n", out.String())
}

func TestTable_Streams(t *testing.T) {
	t.Parallel()
	var out strings.Builder
	table := NewTable(&out, "N")
	for range 2 * sampleRowCount {
		require.NoError(t, table.Row("row"))
	}
	require.GreaterOrEqual(t, strings.Count(out.String(), "row"), sampleRowCount)
	require.Empty(t, table.buffered)
	require.NoError(t, table.Flush())
	require.Equal(t, 2*sampleRowCount, strings.Count(out.String(), "row"))
}

func TestProgress_WritesPlainLinesToAFile(t *testing.T) {
	t.Parallel()
	var out strings.Builder
	p := NewProgress(NewPrinter(&out), "Rows", 20_000)
	p.nextDrawAt = time.Now().Add(time.Hour)
	p.Set(1)
	p.nextDrawAt = time.Time{}
	p.Set(1500)
	p.Close()
	require.Equal(t, "Rows: 1,500 of 20,000\n", out.String())
}

func TestRelative_FormatsPastAndFutureTimes(t *testing.T) {
	t.Parallel()
	now := time.Now()
	for d, expected := range map[time.Duration]string{0: "now", -90 * time.Second: "90s ago", 72 * time.Hour: "in 72h", 7 * 24 * time.Hour: "in 7d"} {
		require.Equal(t, expected, humanize.Relative(now.Add(d), now))
	}
}
