// Package humanize formats numbers, times and untrusted text for display.
package humanize

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// None is the table cell of an absent value.
const None = "-"

// Safe replaces with Go escapes the parts of s that a terminal would interpret or hide:
// control characters, line ends, direction marks and bytes that are not UTF-8.
func Safe(s string) string {
	if isPrintableASCII(s) || !strings.ContainsFunc(s, needsEscape) {
		return s
	}
	var b strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		if needsEscape(r) {
			quoted := strconv.Quote(s[:size])
			b.WriteString(quoted[1 : len(quoted)-1])
		} else {
			b.WriteRune(r)
		}
		s = s[size:]
	}
	return b.String()
}

func isPrintableASCII(s string) bool {
	for i := range len(s) {
		if s[i] < ' ' || s[i] > '~' {
			return false
		}
	}
	return true
}

func needsEscape(r rune) bool { return r == utf8.RuneError || !unicode.IsGraphic(r) }

// Number formats n with thousands separators.
func Number[N int | int32 | int64](n N) string {
	return message.NewPrinter(language.English).Sprint(n)
}

// Count formats n with the noun in its proper form: "1 query", "1,200 queries".
func Count[N int | int32 | int64](n N, singular, plural string) string {
	if n == 1 {
		return "1 " + singular
	}
	return Number(n) + " " + plural
}

// Time formats t in the local zone, to the second.
func Time(t time.Time) string { return t.Local().Format(time.DateTime) }

// Relative formats t relative to now: "3m ago", "in 2d".
func Relative(t, now time.Time) string {
	d := t.Sub(now)
	var span string
	switch a := d.Abs(); {
	case a < time.Second:
		return "now"
	case a < 2*time.Minute:
		span = fmt.Sprintf("%.0fs", a.Seconds())
	case a < 2*time.Hour:
		span = fmt.Sprintf("%.0fm", a.Minutes())
	case a < 96*time.Hour:
		span = fmt.Sprintf("%.0fh", a.Hours())
	default:
		span = fmt.Sprintf("%.0fd", a.Hours()/24)
	}
	if d < 0 {
		return span + " ago"
	}
	return "in " + span
}
