package reflist_test

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/weirq/weir/internal/base/reflist"
)

func readList(r io.Reader, mode reflist.Mode) []string { return collectLines(reflist.Read(r, mode)) }

// collectLines returns "number text" for each target and the message for each error.
func collectLines(lines iter.Seq2[reflist.Line, error]) []string {
	var actual []string
	for line, err := range lines {
		if err != nil {
			actual = append(actual, err.Error())
			continue
		}
		actual = append(actual, fmt.Sprint(line.Number, " ", line.Text))
	}
	return actual
}

func encodeUTF16(t testing.TB, order unicode.Endianness, bom unicode.BOMPolicy, text string) string {
	t.Helper()
	encoded, err := unicode.UTF16(order, bom).NewEncoder().String(text)
	require.NoError(t, err)
	return encoded
}

func TestRead_AcceptsEncodingsAndLineEndings(t *testing.T) {
	t.Parallel()
	for name, file := range map[string]string{
		"plain":           "nginx\n\nredis:7\n",
		"no last newline": "nginx\n\nredis:7",
		"CRLF":            "nginx\r\n\r\nredis:7\r\n",
		"CR":              "nginx\r\rredis:7\r",
		"BOM":             "\ufeffnginx\n\n\ufeffredis:7\n",
		"UTF-16LE":        encodeUTF16(t, unicode.LittleEndian, unicode.UseBOM, "nginx\r\n\r\nredis:7\r\n"),
		"UTF-16BE":        encodeUTF16(t, unicode.BigEndian, unicode.UseBOM, "nginx\n\nredis:7\n"),
		"spaces":          " nginx\u00a0\n \t\n\tredis:7\u200b \n",
		"comment":         "nginx\n  # caf\xe9, old\nredis:7\n",
		"separator note":  "nginx\nsep=;\nredis:7\n",
		"quoted":          "\"nginx\",\n\"\",\"\"\n;\"redis:7 \";;\n,,\n",
	} {
		for _, mode := range []reflist.Mode{reflist.References, reflist.Opaque} {
			expected := []string{"1 nginx", "3 redis:7"}
			require.Equal(t, expected, readList(strings.NewReader(file), mode), name)
			require.Equal(t, expected, readList(iotest.OneByteReader(strings.NewReader(file)), mode), name)
		}
	}
}

func TestRead_ParsesLineByMode(t *testing.T) {
	t.Parallel()
	const columns, separator, quotes = "line 1: more than one", "line 1: starts or ends with a separator", "line 1: starts with a quote"
	for _, c := range []struct{ line, reference, opaque string }{
		{"nginx;;", "1 nginx", separator},
		{",nginx", "1 nginx", separator},
		{"'nginx'", "1 nginx", "1 'nginx'"},
		{"nginx # the proxy", "1 nginx", "1 nginx # the proxy"},
		{"hub.docker.com/_/nginx#tags", "1 hub.docker.com/_/nginx#tags", "1 hub.docker.com/_/nginx#tags"},
		{"nginx,1.27", columns, "1 nginx,1.27"},
		{"owner;target", columns, "line 1: looks like a column heading"},
		{"```csv", "line 1: a Markdown fence", "line 1: a Markdown fence"},
		{"Images to scan", columns, "1 Images to scan"},
		{`"say ""hi"", then go,"`, columns, `1 say "hi", then go,`},
		{`"a","b"`, columns, quotes},
		{`"a cell that goes on`, columns, quotes},
		{"caf\xe9", "line 1: not UTF-8", "line 1: not UTF-8"},
		{encodeUTF16(t, unicode.LittleEndian, unicode.IgnoreBOM, "nginx"), "line 1: not UTF-8", "line 1: not UTF-8"},
	} {
		for mode, expected := range map[reflist.Mode]string{reflist.References: c.reference, reflist.Opaque: c.opaque} {
			next := map[reflist.Mode]string{reflist.References: "next", reflist.Opaque: "next one"}[mode]
			actual := readList(strings.NewReader(c.line+"\n"+next), mode)
			require.Len(t, actual, 2, c.line)
			if strings.HasPrefix(expected, "line") {
				require.Contains(t, actual[0], expected, c.line)
			} else {
				require.Equal(t, expected, actual[0])
			}
			require.Equal(t, "2 "+next, actual[1])
		}
	}
}

func TestRead_RejectsTitle(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		mode           reflist.Mode
		file, expected string
	}{
		{reflist.References, "inventory\n\nimage\nnginx", "line 3: looks like a column heading, which"},
		{reflist.Opaque, "Builds\nas of May\nTarget\nacme/app", "line 3: looks like a column heading, which"},
		{reflist.Opaque, "\nBuilds to scan\nas of May\nacme/app", "line 4: is one word, so line 2 looks like a title"},
	} {
		require.Contains(t, strings.Join(readList(strings.NewReader(c.file), c.mode), "\n"), c.expected)
	}
	for _, file := range []string{"job 1\njob 2", "acme/app\njob 2\nacme/web", "a\nb\nc\nd\ne\ntarget"} {
		require.NotContains(t, strings.Join(readList(strings.NewReader(file), reflist.Opaque), "\n"), "line ")
	}
}

func TestRead_SkipsOrRejectsHeading(t *testing.T) {
	t.Parallel()
	for _, heading := range []string{"image", "Images", `"Image name"`, "repo_url", "REPOSITORY:TAG", "docker-image", "target"} {
		file := "# export\n" + heading + "\nimage\n"
		require.Equal(t, []string{"3 image"}, readList(strings.NewReader(file), reflist.References), heading)
		require.Contains(t, readList(strings.NewReader(file), reflist.Opaque)[0], "line 2: looks like a column heading")
	}
	for _, image := range []string{"registry", "docker", "library/image", "image:1", "image-builder"} {
		require.Equal(t, []string{"1 " + image}, readList(strings.NewReader(image), reflist.References))
	}
}

// infiniteReader never ends its line.
type infiniteReader struct{}

func (infiniteReader) Read(p []byte) (int, error) { return copy(p, strings.Repeat("a", len(p))), nil }

func TestRead_EnforcesLineLimit(t *testing.T) {
	t.Parallel()
	full := "a" + strings.Repeat(",", reflist.MaxLineBytes-1)
	require.Equal(t, []string{"1 a", "2 b"}, readList(strings.NewReader(full+"\r\nb"), reflist.References))

	for _, overlong := range []io.Reader{strings.NewReader(full + ",\nb"), infiniteReader{}} {
		actual := readList(io.MultiReader(strings.NewReader("first\n"), overlong), reflist.References)
		require.Len(t, actual, 2)
		require.Contains(t, actual[1], "line 2: longer than 64 KiB")
	}
}

func TestRead_ReadErrorYieldsNoPartialTarget(t *testing.T) {
	t.Parallel()
	r := io.MultiReader(strings.NewReader("nginx\nredis:7."), iotest.ErrReader(errors.New("disk gone")))

	require.Equal(t, []string{"1 nginx", "line 2: read the list: disk gone"}, readList(r, reflist.References))
}

func FuzzRead(f *testing.F) {
	for _, seed := range []string{"image\r\nnginx # x\r\r\"a,\"\"b\";\n", "\xff\xfea\x00\n\x00", "\ufeff,;'\"", "a\r"} {
		f.Add(seed, false)
		f.Add(seed, true)
	}
	f.Fuzz(func(t *testing.T, file string, opaque bool) {
		mode := reflist.References
		if opaque {
			mode = reflist.Opaque
		}
		last := 0
		for line, err := range reflist.Read(strings.NewReader(file), mode) {
			require.Greater(t, line.Number, last)
			last = line.Number
			require.Equal(t, err != nil, line.Text == "")
			require.True(t, utf8.ValidString(line.Text))
			require.Equal(t, strings.TrimSpace(line.Text), line.Text)
			require.NotContains(t, line.Text, "\r")
		}
		require.Equal(t, readList(strings.NewReader(file), mode), readList(iotest.OneByteReader(strings.NewReader(file)), mode))
	})
}
