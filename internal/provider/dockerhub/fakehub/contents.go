package fakehub

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
)

// Tag is a tag as the Hub lists it. An empty field is left out of the reply or null.
type Tag struct {
	Name string
	// Digest is the index's, or the only image's. Old tags have none.
	Digest      string
	Images      []Image
	MediaType   string
	ContentType string
}

// Image is a manifest behind a tag.
type Image struct {
	Digest string
	// Platform is os/architecture or os/architecture/variant.
	Platform string
}

// Digest returns the digest of the given content.
func Digest(content string) string { return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(content))) }

// NewTag returns a tag with an image for each platform, linux/amd64 by default.
// The digests depend on content alone, so two tags with one content share them.
func NewTag(name, content string, platforms ...string) Tag {
	if len(platforms) == 0 {
		platforms = []string{"linux/amd64"}
	}
	tag := Tag{Name: name, ContentType: "image", MediaType: "application/vnd.oci.image.manifest.v1+json"}
	for _, platform := range platforms {
		tag.Digest = Digest(content + " " + platform)
		tag.Images = append(tag.Images, Image{tag.Digest, platform})
	}
	if len(platforms) > 1 {
		return tag.asIndex()
	}
	return tag
}

// Attested returns the tag with an attestation for each of its images.
func (t Tag) Attested() Tag {
	for _, image := range t.Images {
		t.Images = append(slices.Clip(t.Images), Image{Digest("attestation " + image.Digest), "unknown/unknown"})
	}
	return t.asIndex()
}

func (t Tag) asIndex() Tag {
	t.Digest, t.MediaType = Digest(fmt.Sprint(t.Images)), "application/vnd.oci.image.index.v1+json"
	return t
}

// Signature returns the tag under which cosign would keep this tag's signature.
func (t Tag) Signature() Tag {
	return NewTag(strings.Replace(t.Digest, ":", "-", 1)+".sig", "signature "+t.Digest)
}

// OldTag returns a tag as the Hub lists one in the legacy format: one amd64 image,
// with no tag digest, content type or operating system.
func OldTag(name, content string) Tag {
	return Tag{Name: name, MediaType: "application/vnd.docker.container.image.v1+json", Images: []Image{{Digest(content), "/amd64"}}}
}

// Names returns n repository names in a namespace, from namespace/repo-0001 on.
func Names(namespace string, n int) []string {
	names := make([]string, n)
	for i := range names {
		names[i] = fmt.Sprintf("%s/repo-%04d", namespace, i+1)
	}
	return names
}

// SetSearch sets the hits of a query, in order and spelled as given. Each is created
// as AddRepositories does.
func (h *Hub) SetSearch(query string, names ...string) {
	h.AddRepositories(names...)
	h.mu.Lock()
	defer h.mu.Unlock()
	h.searches[query] = slices.Clone(names)
}

// SetTotal makes a search report a count other than its number of hits. Pages
// past the hits are then empty for as far as that count reaches.
func (h *Hub) SetTotal(query string, count int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.totals[query] = count
}

// AddRepositories creates those of the repositories that do not exist, each with
// the one tag NewTag("latest", its full name).
func (h *Hub) AddRepositories(names ...string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, name := range names {
		name = qualifyName(name)
		if _, exists := h.repositories[name]; !exists {
			h.repositories[name] = []Tag{NewTag("latest", name)}
		}
	}
}

// SetTags creates or replaces a repository. Tags come newest first.
func (h *Hub) SetTags(repository string, tags ...Tag) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.repositories[qualifyName(repository)] = slices.Clone(tags)
}

// Push adds or moves a tag, which becomes the repository's newest.
func (h *Hub) Push(repository string, tag Tag) {
	h.mu.Lock()
	defer h.mu.Unlock()
	repository = qualifyName(repository)
	h.repositories[repository] = append([]Tag{tag}, h.filterTags(repository, tag.Name)...)
}

// DeleteTag removes a tag and keeps its repository.
func (h *Hub) DeleteTag(repository, tag string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	repository = qualifyName(repository)
	h.repositories[repository] = h.filterTags(repository, tag)
}

// DeleteRepository removes a repository that was set or added. Searches still find it.
func (h *Hub) DeleteRepository(repository string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.repositories, qualifyName(repository))
}

func (h *Hub) filterTags(repository, name string) []Tag {
	tags, _ := h.findTags(repository)
	return slices.DeleteFunc(tags, func(t Tag) bool { return t.Name == name })
}

func (h *Hub) findTags(repository string) ([]Tag, bool) {
	tags, exists := h.repositories[repository]
	if !exists && h.generated > 0 {
		return generateTags(repository), true
	}
	return tags, exists
}

func qualifyName(repository string) string {
	repository = strings.ToLower(strings.TrimSpace(repository))
	if !strings.Contains(repository, "/") {
		return "library/" + repository
	}
	return repository
}
