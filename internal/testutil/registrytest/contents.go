package registrytest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"net/http"
	"net/http/httptest"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/stretchr/testify/require"
)

// Push stores a manifest under a tag or, if that is empty, under its digest alone.
// It bypasses the request log and any interception, as all of these methods do.
func (r *Registry) Push(repository, tag string, mediaType types.MediaType, manifest any) v1.Descriptor {
	r.t.Helper()
	body, d := r.encode(mediaType, manifest)
	r.sendToStore(http.MethodPut, "/v2/"+repository+"/manifests/"+cmp.Or(tag, d.Digest.String()), mediaType, body)
	return d
}

// PushBlob stores a value as a JSON blob.
func (r *Registry) PushBlob(repository string, mediaType types.MediaType, value any) v1.Descriptor {
	r.t.Helper()
	body, d := r.encode(mediaType, value)
	r.sendToStore(http.MethodPost, "/v2/"+repository+"/blobs/uploads/?digest="+d.Digest.String(), mediaType, body)
	return d
}

// PushImage stores an image whose digest depends on content and platform alone.
func (r *Registry) PushImage(repository, tag, content, platform string) v1.Descriptor {
	r.t.Helper()
	p, err := v1.ParsePlatform(platform)
	require.NoError(r.t, err)
	d := r.Push(repository, tag, types.OCIManifestSchema1, v1.Manifest{
		SchemaVersion: 2,
		Config:        r.PushBlob(repository, types.OCIConfigJSON, p),
		Layers:        []v1.Descriptor{r.PushBlob(repository, types.OCILayer, content)},
	})
	d.Platform = p
	return d
}

// PushIndex stores an index of manifests that have been pushed.
func (r *Registry) PushIndex(repository, tag string, entries ...v1.Descriptor) v1.Descriptor {
	r.t.Helper()
	return r.Push(repository, tag, types.OCIImageIndex, v1.IndexManifest{SchemaVersion: 2, Manifests: entries})
}

// DeleteTag removes a tag and keeps its manifest.
func (r *Registry) DeleteTag(repository, tag string) {
	r.t.Helper()
	r.sendToStore(http.MethodDelete, "/v2/"+repository+"/manifests/"+tag, "", nil)
}

func (r *Registry) encode(mediaType types.MediaType, value any) ([]byte, v1.Descriptor) {
	body, err := json.Marshal(value)
	require.NoError(r.t, err)
	digest, size, err := v1.SHA256(bytes.NewReader(body))
	require.NoError(r.t, err)
	return body, v1.Descriptor{MediaType: mediaType, Digest: digest, Size: size}
}

func (r *Registry) sendToStore(method, uri string, mediaType types.MediaType, body []byte) {
	r.t.Helper()
	req := httptest.NewRequestWithContext(r.t.Context(), method, uri, bytes.NewReader(body))
	req.Header.Set("Content-Type", string(mediaType))
	reply := httptest.NewRecorder()
	r.store.ServeHTTP(reply, req)
	require.Less(r.t, reply.Code, http.StatusMultipleChoices, reply.Body.String())
}
