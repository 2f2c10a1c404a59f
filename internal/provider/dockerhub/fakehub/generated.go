package fakehub

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"strings"
)

// Generate generates whatever was not set: every search and every namespace has
// this many repositories, and every repository exists. Names and digests are the
// same on every run, and raising the number only appends. Zero turns it off.
func (h *Hub) Generate(repositories int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.generated = repositories
}

// generateHit returns a query's i-th hit. The first is the official image.
func generateHit(query string, i int) string {
	words := strings.FieldsFunc(strings.ToLower(query), func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') })
	product := cmp.Or(strings.Join(words, "-"), "app")
	if i == 0 {
		return product
	}
	owners := [...]string{
		"amberworks", "bluefjord", "cobaltlabs", "driftwood", "emberstack", "fernhill", "granitesoft", "harborlight",
		"inkwellio", "juniperops", "kestreldev", "lanternhq", "mossgarden", "northquay", "oakenbyte", "pebbleci", "quillcloud",
	}
	suffixes := [...]string{"", "-alpine", "-slim", "-exporter", "-operator", "-dev", "-proxy"}
	// The lengths are coprime, so each pair occurs once before the names are numbered.
	return appendNumber(owners[i%len(owners)], i/(len(owners)*len(suffixes))) + "/" + product + suffixes[i%len(suffixes)]
}

// generateServiceName returns the name of a namespace's i-th repository.
func generateServiceName(i int) string {
	services := [...]string{"api", "web", "worker", "gateway", "billing", "search", "auth", "scheduler", "mailer", "reports", "ingest", "admin"}
	return appendNumber(services[i%len(services)], i/len(services))
}

func appendNumber(name string, round int) string {
	if round == 0 {
		return name
	}
	return fmt.Sprint(name, round+1)
}

// generateTags returns two to four releases, with latest on the newest. Some
// repositories are multi-platform, some signed, and some have an old tag.
func generateTags(repository string) []Tag {
	hash := sha256.Sum256([]byte(repository))
	release := func(version string) Tag {
		if hash[0]%2 == 0 {
			return NewTag(version, repository+":"+version)
		}
		return NewTag(version, repository+":"+version, "linux/amd64", "linux/arm64/v8", "linux/arm/v7").Attested()
	}
	var tags []Tag
	for patch := 1 + int(hash[1]%3); patch >= 0; patch-- {
		tags = append(tags, release(fmt.Sprintf("%d.%d.%d", 1+hash[2]%5, hash[3]%20, patch)))
	}
	latest := tags[0]
	latest.Name = "latest"
	tags = append([]Tag{latest}, tags...)
	if hash[4]%4 == 0 {
		tags = append([]Tag{latest.Signature()}, tags...)
	}
	if hash[5]%4 == 0 {
		tags = append(tags, OldTag("0.1", repository+":0.1"))
	}
	return tags
}
