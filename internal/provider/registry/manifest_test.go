package registry_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/internal/provider"
	"github.com/weirq/weir/internal/testutil/providertest"
	"github.com/weirq/weir/internal/testutil/registrytest"
)

func TestManifest_GenericMediaTypesAreDecidedByTheConfig(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	expected := map[string]provider.Image{}
	push := func(configType, layerType types.MediaType, config any, image provider.Image) {
		tag := fmt.Sprint("v", len(expected))
		image.Digest = r.Push(app, tag, types.DockerManifestSchema2, v1.Manifest{
			SchemaVersion: 2, Config: r.PushBlob(app, configType, config), Layers: []v1.Descriptor{r.PushBlob(app, layerType, tag)},
		}).Digest.String()
		expected[tag] = image
	}
	platform := v1.Platform{OS: "linux", Architecture: "amd64"}
	runnable, artifact := provider.Image{Platform: amd64}, provider.Image{Skip: provider.SkipNotImage}
	for _, generic := range []types.MediaType{"application/octet-stream", "application/json", "text/html; charset=utf-8", ""} {
		push(generic, types.DockerLayer, platform, runnable)
		push(types.DockerConfigJSON, generic, platform, runnable)
		push(generic, types.OCILayer, map[string]string{"name": "chart"}, artifact)
		push(generic, types.OCILayer, "not an object", artifact)
		push(generic, "application/wasm", platform, artifact)
	}
	tags := requireTags(t, newDriver(t, r))
	for tag, image := range expected {
		require.Equal(t, []provider.Image{image}, tags[tag].Images, tag)
	}
}

func TestManifest_ContentTypeParametersAreIgnored(t *testing.T) {
	t.Parallel()
	digest := "sha256:" + strings.Repeat("a", 64) // not the hash of the signed bytes
	for _, method := range []string{http.MethodHead, http.MethodGet} {
		r := registrytest.Start(t)
		r.Intercept(method+" /v2/team/app/manifests/old", func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			w.Header().Set("Content-Type", string(types.DockerManifestSchema1Signed)+"; charset=utf-8")
			w.Header().Set("Docker-Content-Digest", digest)
		})
		tags, err := collectTags(t, newDriver(t, r), providertest.TagRequest{Repository: app, Tag: "old"})
		require.NoError(t, err)
		require.Equal(t, []provider.Image{{Digest: digest, Skip: provider.SkipSchema1}}, tags["old"].Images)
	}
}

func TestManifest_PastALimitIsRejected(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	entry := r.PushImage(app, "", "one", amd64)
	r.Push(app, "values", types.OCIManifestSchema1, map[string][]struct{}{"layers": make([]struct{}, 60_000)})
	r.Push(app, "bytes", types.OCIManifestSchema1, map[string]string{"padding": strings.Repeat("x", 4<<20)})
	entries := slices.Repeat([]v1.Descriptor{entry}, 900)
	r.PushIndex(app, "entries", r.PushIndex(app, "", entries...), r.PushIndex(app, "", entries[1:]...), r.PushIndex(app, "", entries[2:]...))

	driver := newDriver(t, r)
	for _, tag := range []string{"values", "bytes", "entries"} {
		_, err := collectTags(t, driver, providertest.TagRequest{Repository: app, Tag: tag})
		require.EqualError(t, err, "bad_reply (HTTP 200)", tag)
	}
}
