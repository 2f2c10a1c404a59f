package reflist

import (
	"errors"
	"strings"
	"unicode"
	"unicode/utf8"
)

var (
	errEncoding  = errors.New("not UTF-8 text; save the list as UTF-8 text or CSV")
	errColumns   = errors.New("more than one word or column; give one reference on each line and start a title or comment with #, or pick a table's column with --column")
	errSeparator = errors.New(`starts or ends with a separator; remove it, or put the line in "quotes" if it is part of the target`)
	errQuotes    = errors.New(`starts with a quote but is not one quoted cell; write a quote inside a target as "" and quote the whole line`)
	errFence     = errors.New("a Markdown fence; remove it")
)

// parseLine returns the target on a line, or an empty string if the line has none.
func (m Mode) parseLine(line string) (string, error) {
	line = strings.TrimFunc(line, isBlank)
	trimmed := strings.TrimFunc(line, isDelimiter)
	switch {
	case trimmed == "" || line[0] == '#' || trimmed == "sep=": // Excel declares its separator with "sep=".
		return "", nil
	case !isText(line):
		return "", errEncoding
	case strings.HasPrefix(line, "```"):
		return "", errFence
	case m == Opaque:
		return parseOpaque(line)
	default:
		return parseReference(trimmed)
	}
}

// parseReference parses a line that does not start with a delimiter.
func parseReference(line string) (string, error) {
	if line[0] == '#' {
		return "", nil
	}
	end := strings.IndexFunc(line, isDelimiter)
	if end < 0 || isHeading(line) {
		return line, nil
	}
	if remainder := strings.TrimLeftFunc(line[end:], isDelimiter); !strings.HasPrefix(remainder, "#") {
		return "", errColumns
	}
	return line[:end], nil
}

func parseOpaque(line string) (string, error) {
	cell := strings.TrimFunc(line, func(r rune) bool { return isBlank(r) || isSeparator(r) })
	if cell[0] != '"' {
		if cell != line {
			return "", errSeparator
		}
		return line, nil
	}
	inner, closed := strings.CutSuffix(cell[1:], `"`)
	if !closed || strings.Contains(strings.ReplaceAll(inner, `""`, ""), `"`) {
		return "", errQuotes
	}
	return strings.TrimFunc(strings.ReplaceAll(inner, `""`, `"`), isBlank), nil
}

func isText(line string) bool {
	return strings.IndexByte(line, 0) < 0 && !strings.ContainsRune(line, utf8.RuneError)
}

// isBlank includes the zero-width space that web pages leave in copied text, and
// the byte order mark that joining two files leaves at the start of a line.
func isBlank(r rune) bool { return unicode.IsSpace(r) || r == '\u200b' || r == '\ufeff' }

func isSeparator(r rune) bool { return r == ',' || r == ';' }

func isDelimiter(r rune) bool { return isBlank(r) || isSeparator(r) || r == '"' || r == '\'' }
