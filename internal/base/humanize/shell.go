package humanize

import (
	"regexp"
	"strings"
)

var plainArgument = regexp.MustCompile(`^[\w@./][\w@%+=:,./-]*$`)

// QuoteArgument returns text as one word of a POSIX shell command.
func QuoteArgument(text string) string {
	if plainArgument.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// QuoteOperand is [QuoteArgument] for the last, positional argument of a command. It
// adds the "--" that keeps text from being parsed as a flag.
func QuoteOperand(text string) string {
	if strings.HasPrefix(text, "-") {
		return "-- " + QuoteArgument(text)
	}
	return QuoteArgument(text)
}
