package weirtype

import (
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// The limits on request parameters.
const (
	MaxBatch       = 5000
	MaxResultBytes = 64 << 10
	MaxOwnerBytes  = 200
	MaxPriority    = 100
	MaxLease       = 7 * 24 * time.Hour
	MaxWait        = time.Minute
)

// DefaultLease is the lease duration when [ClaimRequest.Lease] is 0.
const DefaultLease = 30 * time.Second

// CheckText rejects text that exceeds maxBytes or is not one line of UTF-8. fieldName appears in
// the error.
func CheckText(fieldName, text string, maxBytes int) error {
	switch {
	case len(text) > maxBytes:
		return Invalidf("the %s is %d bytes long; the limit is %d", fieldName, len(text), maxBytes)
	case !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl):
		return Invalidf("the %s %q is not plain UTF-8 text", fieldName, text)
	}
	return nil
}
