package realregistry

import (
	"archive/tar"
	"bytes"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/stretchr/testify/require"
)

// Image returns an image for platform, such as linux/arm64, whose dpkg database
// lists the one package pkg. Its digest depends on those two alone.
func (r *Registry) Image(platform, pkg string) v1.Image {
	r.t.Helper()
	return r.ImageWithDatabase(platform, fmt.Appendf(nil,
		"Package: %s\nStatus: install ok installed\nArchitecture: all\nVersion: 1.0-1\nDescription: a test package\n\n", pkg))
}

// ImageWithDatabase returns an image whose /var/lib/dpkg/status is status.
func (r *Registry) ImageWithDatabase(platform string, status []byte) v1.Image {
	r.t.Helper()
	return r.ImageWithFiles(platform, map[string][]byte{"var/lib/dpkg/status": status})
}

// ImageWithFiles returns an image of one layer. The keys of files are paths without a leading slash.
func (r *Registry) ImageWithFiles(platform string, files map[string][]byte) v1.Image {
	r.t.Helper()
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	for _, path := range slices.Sorted(maps.Keys(files)) {
		require.NoError(r.t, w.WriteHeader(&tar.Header{Name: path, Mode: 0o644, Size: int64(len(files[path]))}))
		_, err := w.Write(files[path])
		require.NoError(r.t, err)
	}
	require.NoError(r.t, w.Close())

	layer, err := tarball.LayerFromOpener(func() (io.ReadCloser, error) {
		return io.NopCloser(bytes.NewReader(archive.Bytes())), nil
	}, tarball.WithMediaType(types.OCILayer))
	require.NoError(r.t, err)
	return r.buildImage(platform, layer)
}

// Attestation returns what BuildKit puts in an index beside an image.
func (r *Registry) Attestation() v1.Image {
	r.t.Helper()
	return r.buildImage("unknown/unknown", static.NewLayer([]byte(`{"_type":"https://in-toto.io/Statement/v0.1"}`), "application/vnd.in-toto+json"))
}

func (r *Registry) buildImage(platform string, layer v1.Layer) v1.Image {
	p, err := v1.ParsePlatform(platform)
	require.NoError(r.t, err)
	base := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)
	image, err := mutate.ConfigFile(base, &v1.ConfigFile{OS: p.OS, Architecture: p.Architecture, Variant: p.Variant, RootFS: v1.RootFS{Type: "layers"}})
	require.NoError(r.t, err)
	image, err = mutate.AppendLayers(image, layer)
	require.NoError(r.t, err)
	return image
}

// Push stores image under a reference such as team/app:1.0.
func (r *Registry) Push(reference string, image v1.Image) {
	r.t.Helper()
	require.NoError(r.t, remote.Write(r.parseReference(reference), image, remote.WithContext(r.t.Context())))
}

// PushIndex stores a multi-platform index of images under a reference, and returns its digest.
func (r *Registry) PushIndex(reference string, images ...v1.Image) string {
	r.t.Helper()
	var index v1.ImageIndex = empty.Index
	for _, image := range images {
		config, err := image.ConfigFile()
		require.NoError(r.t, err)
		entry := v1.Descriptor{Platform: config.Platform()}
		if config.OS == "unknown" {
			entry.Annotations = map[string]string{"vnd.docker.reference.type": "attestation-manifest"}
		}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: image, Descriptor: entry})
	}
	require.NoError(r.t, remote.WriteIndex(r.parseReference(reference), index, remote.WithContext(r.t.Context())))
	digest, err := index.Digest()
	require.NoError(r.t, err)
	return digest.String()
}

// Delete removes the manifest that a tag points at, and so every tag on it: this
// registry cannot remove a tag alone.
func (r *Registry) Delete(reference string) {
	r.t.Helper()
	tag := r.parseReference(reference)
	manifest, err := remote.Head(tag, remote.WithContext(r.t.Context()))
	require.NoError(r.t, err)
	require.NoError(r.t, remote.Delete(tag.Context().Digest(manifest.Digest.String()), remote.WithContext(r.t.Context())))
}

// Target returns the name that Weir gives image in a repository.
func (r *Registry) Target(repository string, image v1.Image) string {
	r.t.Helper()
	digest, err := image.Digest()
	require.NoError(r.t, err)
	return r.Host + "/" + repository + "@" + digest.String()
}

func (r *Registry) parseReference(reference string) name.Reference {
	parsed, err := name.ParseReference(r.Host+"/"+reference, name.Insecure)
	require.NoError(r.t, err)
	return parsed
}
