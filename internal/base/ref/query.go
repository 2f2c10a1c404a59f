package ref

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	// MaxQueryBytes bounds a query, which is part of an index key.
	MaxQueryBytes = 256
	// OperationalPrefix starts the attributions that no configuration may list,
	// and that a hold therefore never classifies as retired.
	OperationalPrefix = "weir:"
)

// CheckQuery reports why query cannot be stored as a target's attribution.
// Queries are compared exactly, so nothing is trimmed or case-folded.
func CheckQuery(query string) error {
	switch {
	case len(query) > MaxQueryBytes:
		return fmt.Errorf("the query is longer than %d bytes", MaxQueryBytes)
	case !utf8.ValidString(query):
		return errors.New("the query is not valid UTF-8")
	case strings.ContainsFunc(query, unicode.IsControl):
		return errors.New("the query contains a control character")
	}
	return nil
}
