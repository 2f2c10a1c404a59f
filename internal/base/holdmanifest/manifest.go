// Package holdmanifest writes and reads the files that say exactly which rows a hold
// or a reactivation moves. Both directions stream. A manifest is ASCII lines:
//
//	weir-manifest 1
//	installation 0b0e7c1e-…
//	source dockerhub
//	platform docker
//	hold 5d41402a…                 or: reactivate HASH
//	columns id kind status updated_at query
//	17 anchor pending 2026-05-01T09:30:00.123456Z "old query"
//	hash 9f86d081…
//	kept 120
//	skipped null 3
//	end 2c26b46b…
//
// "hash" and "end" each hold the SHA-256 of the canonical form of all lines above:
// no blank lines, no space around a line, and LF after each. The first is the
// manifest's hash. It leaves out the counts of rows that were not selected, so the
// same selection has the same hash regardless of changes to other rows.
package holdmanifest

import (
	"strings"
	"time"

	"github.com/weirq/weir/client/weirtype"
)

// The limits on a manifest.
const (
	MaxEntries = 100_000_000
	// MaxGroups bounds the combinations of query, kind and status.
	MaxGroups = 100_000

	maxReasons = 100
)

const (
	magic      = "weir-manifest"
	version    = "1"
	timeLayout = "2006-01-02T15:04:05.000000Z"
	hashDigits = 64
)

func getColumns(action weirtype.PolicyAction) string {
	if action == weirtype.ActionReactivate {
		return "id kind status updated_at event query"
	}
	return "id kind status updated_at query"
}

// Entry is one row as it was planned. It never names the target.
type Entry struct {
	ID   int64
	Kind string
	// Status is the one that a hold replaces and a reactivation restores.
	Status    string
	UpdatedAt time.Time
	// Event is, in a reactivation, the audit event that made the row cold.
	Event int64
	Query string
}

func errorf(format string, args ...any) error {
	return weirtype.Refusef(weirtype.BadManifest, format, args...)
}

// ParseHash returns the canonical form of a manifest's hash, or a [*weirtype.InvalidError].
func ParseHash(text string) (string, error) {
	hash := strings.TrimPrefix(strings.ToLower(strings.TrimSpace(text)), "sha256:")
	if !isHash(hash) {
		return "", weirtype.Invalidf("%.80q is not a manifest's hash, which has 64 hexadecimal digits", text)
	}
	return hash, nil
}

func isHash(text string) bool {
	return len(text) == hashDigits && strings.Trim(text, "0123456789abcdef") == ""
}
