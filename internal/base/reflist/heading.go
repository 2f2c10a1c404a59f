package reflist

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// maxHeadingEntries is the number of leading entries that may be titles or its heading.
const maxHeadingEntries = 5

var (
	errHeading           = errors.New("looks like a column heading; name it with --column, or enqueue it as an argument if it is a target")
	errHeadingAfterTitle = errors.New("looks like a column heading, which would make the lines above it titles; name it with --column, or enqueue it as an argument if it is a target")
)

// headingDetector checks the first entries of a list for a heading or a title, which must not become targets.
type headingDetector struct {
	mode       Mode
	entryCount int
	// titleLine is the number of the first line, while every entry has had several words.
	titleLine int
}

// checkEntry must receive the entries in order; text is empty for an invalid one.
func (h *headingDetector) checkEntry(number int, text string) (skip bool, err error) {
	if h.entryCount++; h.entryCount > maxHeadingEntries {
		return false, nil
	}
	first := h.entryCount == 1
	if isHeading(text) || h.mode == Opaque && isHeadingRow(text) {
		h.entryCount = maxHeadingEntries
		switch {
		case !first:
			return false, errHeadingAfterTitle
		case h.mode == Opaque:
			return false, errHeading
		}
		return true, nil
	}

	hasSeveralWords := strings.ContainsFunc(text, isBlank)
	if first && hasSeveralWords {
		h.titleLine = number
	} else if title := h.titleLine; title != 0 && !hasSeveralWords && text != "" {
		h.titleLine = 0
		return false, fmt.Errorf("is one word, so line %d looks like a title; start that with #, or move it to the end if it is a target", title)
	}
	return false, nil
}

// isHeadingRow reports whether a line has a cell that is a heading.
func isHeadingRow(line string) bool {
	return slices.ContainsFunc(strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(separators, r) }), isHeading)
}

// isHeading reports whether text is made only of words that name such a column,
// as "image", "Image name", "repo_url" and Docker's "REPOSITORY:TAG" are.
// "registry" is not among them, because it is an official image.
func isHeading(text string) bool {
	nouns := []string{
		"artifact", "container", "digest", "id", "image", "imagename", "imageref", "list", "name", "ref",
		"reference", "repo", "repositories", "repository", "tag", "target", "uri", "url",
	}
	words := strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return isBlank(r) || strings.ContainsRune("_-:", r) })
	if len(words) > 1 && words[0] == "docker" {
		words = words[1:]
	}
	return len(words) > 0 && !slices.ContainsFunc(words, func(word string) bool {
		return !slices.Contains(nouns, word) && !slices.Contains(nouns, strings.TrimSuffix(word, "s"))
	})
}
