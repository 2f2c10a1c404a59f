package ref

import (
	"errors"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Opaque checks the target of an external source and returns it without
// surrounding whitespace. Weir does not interpret it.
func Opaque(text string) (string, error) {
	text = strings.TrimSpace(text)
	switch {
	case text == "":
		return "", errEmpty
	case len(text) > MaxTargetBytes:
		return "", errTooLong
	case !utf8.ValidString(text):
		return "", errors.New("the target is not valid UTF-8")
	case strings.ContainsFunc(text, unicode.IsControl):
		return "", errors.New("the target contains a control character")
	}
	return text, nil
}
