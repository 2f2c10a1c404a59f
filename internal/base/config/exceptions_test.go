package config

import (
	"bytes"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func parseException(fields string) (*Config, error) {
	return Parse([]byte("sources:\n  a:\n    driver: registry\n    url: https://registry.example.com\n    exceptions:\n      - {" + fields + "}\n"))
}

func TestExceptions_ApplyThroughTheirLastDayAndAreWrittenBack(t *testing.T) {
	t.Parallel()
	parsed, err := parseException(`repository: "vendor/*", gaps: [missing, cold], reason: contract ended, expires: 2027-06-30`)
	require.NoError(t, err)
	exception, nextDay := parsed.Sources["a"].Exceptions[0], time.Date(2027, 7, 1, 0, 0, 0, 0, time.UTC)
	require.Equal(t, Exception{"vendor/*", []string{"missing", "cold"}, "contract ended", "2027-06-30"}, exception)
	require.False(t, exception.IsExpired(nextDay.Add(-time.Second)))
	require.True(t, exception.IsExpired(nextDay))

	var text bytes.Buffer
	require.NoError(t, parsed.WriteYAML(&text))
	reparsed, err := Parse(text.Bytes())
	require.NoError(t, err)
	require.Equal(t, parsed, reparsed)
}

func TestExceptions_RejectInvalidFields(t *testing.T) {
	t.Parallel()
	for fields, expected := range map[string]string{
		"repository: a, gaps: [cold], reason: r":                                           "needs all of",
		"repository: a, gaps: [], reason: r, expires: 2027-06-30":                          "needs all of",
		"repository: a, gaps: [empty], reason: r, expires: 2027-06-30":                     "not a gap that can be allowed",
		"repository: a, gaps: [cold], reason: r, expires: 30/06/2027":                      "YYYY-MM-DD",
		"repository: a, gaps: [cold], reason: r, expires: 2027-02-30":                      "YYYY-MM-DD",
		"repository: registry.example.com/a, gaps: [cold], reason: r, expires: 2027-06-30": "repeats the registry's host",
	} {
		_, err := parseException(fields)
		require.ErrorContains(t, err, expected, fields)
	}
}
