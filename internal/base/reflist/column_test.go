package reflist_test

import (
	"io"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/weirq/weir/internal/base/reflist"
)

func readColumn(r io.Reader) []string { return collectLines(reflist.ReadColumn(r, "image")) }

func TestReadColumn_AcceptsSpreadsheetFormats(t *testing.T) {
	t.Parallel()
	for name, file := range map[string]string{
		"commas":       "team,image\nweb,nginx\n\ncache,redis:7\n",
		"semicolons":   "\ufeffTeam;Image \r\nweb, eu;nginx\r\n;;\r\ncache;redis:7;;",
		"tabs":         encodeUTF16(t, unicode.LittleEndian, unicode.UseBOM, "team\tIMAGE\r\n\tnginx\r\n\r\n\tredis:7\r\n"),
		"quotes":       "\"note\", \"image\"\n\"two,\nlines\", \"nginx\"\n\"\"\"x\"\"\",redis:7\n",
		"comment":      "ticket,image\n#12,nginx\n# later\n#13,redis:7\n",
		"other column": "image,team\nnginx,caf\xe9\n\nredis:7\n",
	} {
		require.Equal(t, []string{"2 nginx", "4 redis:7"}, readColumn(strings.NewReader(file)), name)
	}
	require.Equal(t, []string{"4 nginx"}, readColumn(strings.NewReader("Image report, \"May\nsep=;\nimage;team\nnginx;web")))
}

func TestReadColumn_ReportsInvalidLine(t *testing.T) {
	t.Parallel()
	for file, expected := range map[string]string{
		"team,name\nweb,nginx":                                         `no column is headed "image"`,
		strings.Repeat("\n", 100) + "image":                            "in the first 100 lines",
		"```csv\nteam,image\n```":                                      "line 3: a Markdown fence",
		"image,Image\na,b":                                             "line 1: two columns",
		"team,image\n\nweb,eu,nginx":                                   "line 3: more cells than the header",
		"team,image\nweb,\nweb,nginx":                                  "line 2: nothing in the column",
		"team,image\nweb,caf\xe9":                                      "line 2: not UTF-8",
		"team,image\n\"web,a\nweb,b":                                   `line 2: extraneous or missing "`,
		"team,image\n\"" + strings.Repeat("a\n", reflist.MaxLineBytes): "line 2: the row is longer than 64 KiB",
		"team,image\n" + strings.Repeat("a", reflist.MaxLineBytes+1):   "line 2: longer than 64 KiB",
	} {
		actual := readColumn(strings.NewReader(file))
		require.Len(t, actual, 1, expected)
		require.Contains(t, actual[0], expected)
	}
}

func FuzzReadColumn(f *testing.F) {
	f.Add("title\r\nteam;image\r\n\"a\r\nb\";nginx\r\n;;\n# c\n")
	f.Add("image\n\"a")
	f.Fuzz(func(t *testing.T, file string) {
		last := 0
		for line, err := range reflist.ReadColumn(strings.NewReader(file), "image") {
			require.Greater(t, line.Number, last)
			last = line.Number
			require.Equal(t, err != nil, line.Text == "")
			require.True(t, utf8.ValidString(line.Text))
		}
	})
}
