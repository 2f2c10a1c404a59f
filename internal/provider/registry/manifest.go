package registry

import (
	"mime"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/weirq/weir/internal/provider"
)

// acceptManifests lists every type, because a registry converts or hides a
// manifest whose type the client does not list.
const acceptManifests = string(types.OCIImageIndex + "," + types.DockerManifestList + "," +
	types.OCIManifestSchema1 + "," + types.DockerManifestSchema2 + "," +
	types.DockerManifestSchema1Signed + "," + types.DockerManifestSchema1 + ",*/*")

// manifest is an image manifest or an index. Its media type is optional, so its
// fields say which.
type manifest struct {
	v1.Manifest
	Manifests []v1.Descriptor `json:"manifests"`
}

// imageConfig is the part of a config blob that identifies an image.
type imageConfig struct {
	OS, Architecture, Variant string
	RootFS                    struct{ Type string }
}

func (c imageConfig) describesImage() bool { return c.Architecture != "" || c.RootFS.Type == "layers" }

// declaresImage reports whether the media types alone identify an image. For generic
// types, which old registries and clients wrote and Docker runs, the config decides.
func (m *manifest) declaresImage() bool {
	return m.Config.MediaType.IsConfig() && (len(m.Layers) == 0 || slices.ContainsFunc(m.Layers, isFilesystem))
}

// getSkipReason returns why the manifest is neither an index nor a possible image.
func (m *manifest) getSkipReason() provider.Skip {
	switch {
	case m.SchemaVersion == 1:
		return provider.SkipSchema1
	case len(m.Manifests) > 0:
		return ""
	case isArtifact(m.ArtifactType):
		return classifyArtifact(m.ArtifactType)
	case m.declaresImage():
		return ""
	case !m.Config.MediaType.IsConfig() && !isGeneric(m.Config.MediaType):
		return classifyArtifact(string(m.Config.MediaType))
	case len(m.Layers) == 0 || m.Config.Digest == v1.Hash{}:
		return provider.SkipNotImage
	case !slices.ContainsFunc(m.Layers, func(layer v1.Descriptor) bool { return isFilesystem(layer) || isGeneric(layer.MediaType) }):
		// Cosign and BuildKit store their payloads as the layers of an image.
		return classifyArtifact(string(m.Layers[0].MediaType))
	default:
		return ""
	}
}

// describeEntry returns an index's entry as an image, or false if its manifest must be read.
func describeEntry(entry v1.Descriptor) (provider.Image, bool) {
	image := provider.Image{Digest: entry.Digest.String()}
	switch {
	case entry.Digest == v1.Hash{}:
		image = provider.Image{Skip: provider.SkipNoDigest}
	case entry.Annotations["vnd.docker.reference.type"] == "attestation-manifest":
		image.Skip = provider.SkipAttestation
	case entry.MediaType.IsSchema1():
		image.Skip = provider.SkipSchema1
	case entry.MediaType.IsIndex(), isGeneric(entry.MediaType):
		return image, false
	case !entry.MediaType.IsImage():
		image.Skip = provider.SkipNotImage
	case isArtifact(entry.ArtifactType):
		image.Skip = classifyArtifact(entry.ArtifactType)
	case entry.Platform == nil || entry.Platform.Architecture == "":
		return image, false
	default:
		image = newImage(entry.Digest, entry.Platform.OS, entry.Platform.Architecture, entry.Platform.Variant)
	}
	return image, true
}

func newImage(digest v1.Hash, os, architecture, variant string) provider.Image {
	return provider.Image{Digest: digest.String(), Platform: provider.PlatformName(os, architecture, variant)}
}

// parseMediaType drops the parameters of a Content-Type. It returns "" for an invalid one.
func parseMediaType(contentType string) types.MediaType {
	mediaType, _, _ := mime.ParseMediaType(contentType)
	return types.MediaType(mediaType)
}

// isGeneric reports whether a media type says nothing about the content.
func isGeneric(mediaType types.MediaType) bool {
	switch parseMediaType(string(mediaType)) {
	case "", "application/octet-stream", "application/json", "text/html":
		return true
	default:
		return false
	}
}

// isArtifact allows for tools that copy an image's config type into artifactType.
func isArtifact(artifactType string) bool {
	return artifactType != "" && !types.MediaType(artifactType).IsConfig()
}

func isFilesystem(layer v1.Descriptor) bool {
	return containsAny(string(layer.MediaType), ".image.layer.", ".image.rootfs.")
}

func classifyArtifact(mediaType string) provider.Skip {
	switch {
	case containsAny(mediaType, "simplesigning", "signature", "cosign.artifact.sig", "sigstore.bundle"):
		return provider.SkipSignature
	case containsAny(mediaType, "in-toto", "dsse", "attestation", "spdx", "cyclonedx", "sbom"):
		return provider.SkipAttestation
	default:
		return provider.SkipNotImage
	}
}

func containsAny(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}
