package provider

import (
	"cmp"
	"strings"
)

const maxPlatformPartBytes = 32

// PlatformName returns an [Image]'s Platform. The publisher chooses the parts, so
// one that cannot be part of a platform becomes "other". Legacy images name no
// operating system, which means linux.
func PlatformName(os, architecture, variant string) string {
	parts := []string{cmp.Or(os, "linux"), architecture}
	if variant != "" {
		parts = append(parts, variant)
	}
	isInvalid := func(r rune) bool { return r <= ' ' || r > '~' || r == '/' }
	for i, part := range parts {
		if part == "" || len(part) > maxPlatformPartBytes || strings.ContainsFunc(part, isInvalid) {
			parts[i] = "other"
		}
	}
	return strings.Join(parts, "/")
}
