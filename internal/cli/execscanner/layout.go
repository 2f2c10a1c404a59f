package execscanner

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"time"
)

// These limits keep a path below macOS's limit of 1,024 bytes.
const (
	maxNameBytes   = 140
	maxTargetBytes = 500
)

var (
	plainName       = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]*$`)
	nonAlphanumeric = regexp.MustCompile(`[^A-Za-z0-9]+`)
)

// newOutputName returns a new path below OutDir, without an extension. Fifty random
// bits prevent collisions, even between hosts that share the directory.
func newOutputName(scanner string, job Job) string {
	file := fmt.Sprintf("%s-%d-%s", time.Now().UTC().Format("20060102T150405Z"), job.Attempt, strings.ToLower(rand.Text()[:10]))
	return filepath.Join(encodeDirectoryName(scanner), encodeTargetPath(job.Target), file)
}

// encodeTargetPath turns host:5000/team/app@sha256:HEX into host-5000/team/app/sha256-HEX.
// A target of any other shape gets a single directory.
func encodeTargetPath(target string) string {
	names := strings.Split(strings.NewReplacer("@", "/", ":", "-").Replace(target), "/")
	for _, name := range names {
		if !isPlain(name) || len(target) > maxTargetBytes {
			return encodeHashedName(target)
		}
	}
	return filepath.Join(names...)
}

func encodeDirectoryName(text string) string {
	if isPlain(text) {
		return text
	}
	return encodeHashedName(text)
}

func isPlain(name string) bool { return len(name) <= maxNameBytes && plainName.MatchString(name) }

// encodeHashedName keeps the alphanumeric characters of text, and appends a hash to make the name unique.
func encodeHashedName(text string) string {
	sum := sha256.Sum256([]byte(text))
	readable := nonAlphanumeric.ReplaceAllString(text[:min(len(text), maxNameBytes)], "_")
	return fmt.Sprintf("%s_%x", readable, sum[:6])
}
