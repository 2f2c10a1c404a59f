package holdmanifest_test

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/holdmanifest"
)

func buildSampleEntries() []holdmanifest.Entry {
	at := time.Date(2026, 5, 1, 9, 30, 0, 123456000, time.UTC)
	return []holdmanifest.Entry{
		{ID: 17, Kind: "anchor", Status: "pending", UpdatedAt: at, Event: 4, Query: "old query"},
		{ID: 1<<53 + 1, Kind: "digest", Status: "deferred", UpdatedAt: at, Event: 5, Query: ` "é"\ `},
	}
}

func writeSampleManifest(t testing.TB) (string, weirtype.PlanSummary) {
	t.Helper()
	var text bytes.Buffer
	w := holdmanifest.NewWriter(&text, weirtype.ManifestHeader{
		Action: weirtype.ActionReactivate, Installation: "here", Source: "hub", Platform: "docker", Reverses: strings.Repeat("ab", 32),
	})
	for _, e := range buildSampleEntries() {
		require.NoError(t, w.Add(e))
	}
	summary, err := w.Close(weirtype.OmittedRows{Kept: 7, Skipped: map[string]int64{"null": 1, "blank": 2}})
	require.NoError(t, err)
	return text.String(), summary
}

func readManifest(in io.Reader) (summary weirtype.PlanSummary, entries []holdmanifest.Entry, err error) {
	r, err := holdmanifest.NewReader(in)
	if err != nil {
		return summary, nil, err
	}
	summary, err = r.Read(func(e holdmanifest.Entry) error { entries = append(entries, e); return nil })
	return summary, entries, err
}

func readRefusalMessage(t *testing.T, text string) string {
	t.Helper()
	_, _, err := readManifest(strings.NewReader(text))
	var bad *weirtype.Refusal
	require.ErrorAs(t, err, &bad, text)
	return bad.Message
}

func TestWriter_Format(t *testing.T) {
	t.Parallel()
	text, summary := writeSampleManifest(t)
	body := `weir-manifest 1
installation here
source hub
platform docker
reactivate ` + strings.Repeat("ab", 32) + `
columns id kind status updated_at event query
17 anchor pending 2026-05-01T09:30:00.123456Z 4 "old query"
9007199254740993 digest deferred 2026-05-01T09:30:00.123456Z 5 " \"\u00e9\"\\ "
`
	require.Equal(t, fmt.Sprintf("%x", sha256.Sum256([]byte(body))), summary.Hash)
	body += "hash " + summary.Hash + "\nkept 7\nskipped blank 2\nskipped null 1\n"
	require.Equal(t, fmt.Sprintf("%send %x\n", body, sha256.Sum256([]byte(body))), text)
}

func TestReader_IgnoresLineEndsAndWhitespace(t *testing.T) {
	t.Parallel()
	text, expected := writeSampleManifest(t)
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	require.NoError(t, err)
	for _, saved := range []string{
		text, utf16, "\ufeff" + text, strings.TrimSpace(text), "\n" + text + "\n \n",
		strings.ReplaceAll(text, "\n", "\r\n"), strings.ReplaceAll(text, "\n", "\r"), strings.ReplaceAll(text, "\n", " \r\r\n  "),
	} {
		summary, entries, err := readManifest(iotest.OneByteReader(strings.NewReader(saved)))
		require.NoError(t, err, saved)
		require.Equal(t, expected, summary)
		require.Equal(t, buildSampleEntries(), entries)
	}
}

func TestReader_RejectsEveryTruncation(t *testing.T) {
	t.Parallel()
	text, _ := writeSampleManifest(t)
	for end := len("weir-manifest 1"); end < len(text)-1; end++ {
		require.Contains(t, readRefusalMessage(t, text[:end]), "truncated", text[:end])
	}
}

func TestReader_RejectsEveryEdit(t *testing.T) {
	t.Parallel()
	text, _ := writeSampleManifest(t)
	for i := range len(text) - 1 {
		readRefusalMessage(t, text[:i]+string(text[i]^1)+text[i+1:])
	}
	lines := strings.SplitAfter(text, "\n")
	for i, line := range lines[:len(lines)-1] {
		readRefusalMessage(t, strings.Join(lines[:i], "")+strings.Join(lines[i+1:], ""))
		readRefusalMessage(t, strings.Join(lines[:i+1], "")+line+strings.Join(lines[i+1:], ""))
	}
}

func TestReader_NamesTheCause(t *testing.T) {
	t.Parallel()
	text, _ := writeSampleManifest(t)
	for bad, expectedMessage := range map[string]string{
		"":                         "empty",
		`{"hash": "x"}`:            "not a Weir manifest",
		strings.Repeat("x", 1<<20): "too long",
		text + text:                "follows its end",
		strings.Replace(text, "weir-manifest 1", "weir-manifest 2", 1): `format "2"`,
		strings.Replace(text, "old query", "new query", 1):             "was edited",
		strings.Replace(text, "pending", "done", 1):                    "line 7 should be a row",
		strings.Replace(text, "old query", `\x00`, 1):                  "line 7 should be a row",
		strings.Replace(text, "9007199254740993", "17", 1):             "repeated or out of order",
	} {
		require.Contains(t, readRefusalMessage(t, bad), expectedMessage)
	}
}

func TestReader_ReturnsIOErrors(t *testing.T) {
	t.Parallel()
	text, _ := writeSampleManifest(t)
	_, _, err := readManifest(io.MultiReader(strings.NewReader(text[:200]), iotest.ErrReader(io.ErrClosedPipe)))
	require.ErrorIs(t, err, io.ErrClosedPipe)
}

func TestWriter_RejectsTooManyGroups(t *testing.T) {
	t.Parallel()
	w := holdmanifest.NewWriter(io.Discard, weirtype.ManifestHeader{Action: weirtype.ActionHold})
	for id := range int64(holdmanifest.MaxGroups) {
		require.NoError(t, w.Add(holdmanifest.Entry{ID: id + 1, Query: fmt.Sprint(id)}))
	}
	require.ErrorContains(t, w.Add(holdmanifest.Entry{ID: holdmanifest.MaxGroups + 1, Query: "more"}), "at most")
}

func FuzzRead(f *testing.F) {
	text, expected := writeSampleManifest(f)
	f.Add(text)
	f.Fuzz(func(t *testing.T, text string) {
		summary, entries, err := readManifest(strings.NewReader(text))
		if _, bad := errors.AsType[*weirtype.Refusal](err); bad {
			return
		}
		require.NoError(t, err)
		require.Equal(t, expected, summary)
		require.Equal(t, buildSampleEntries(), entries)
	})
}
