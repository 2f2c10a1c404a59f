package registry_test

import (
	"fmt"
	"maps"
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

func newExpectedImage(d v1.Descriptor, platform string, skip provider.Skip) provider.Image {
	return provider.Image{Digest: d.Digest.String(), Platform: platform, Skip: skip}
}

func TestTagReader_FetchesOnlyUnknownManifests(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	amd, arm := r.PushImage(app, "", "one", amd64), r.PushImage(app, "", "one", arm64)
	var index v1.Descriptor
	for i := range 20 {
		index = r.PushIndex(app, fmt.Sprint("v", i), amd, arm)
	}
	first := requireTags(t, newDriver(t, r, "resolver: {image_platforms: [linux/amd64]}"))
	require.Len(t, first, 20)
	require.Equal(t, []provider.Image{newExpectedImage(amd, amd64, ""), newExpectedImage(arm, arm64, provider.SkipPlatformFilter)}, first["v7"].Images)
	require.Equal(t, 1, r.Count(pull))

	known := map[string][]provider.Image{index.Digest.String(): first["v7"].Images}
	again, err := collectTags(t, newDriver(t, r), providertest.TagRequest{Repository: app, Known: known})
	require.NoError(t, err)
	require.Equal(t, []provider.Image{newExpectedImage(amd, amd64, ""), newExpectedImage(arm, arm64, "")}, again["v7"].Images)
	require.Equal(t, 1, r.Count(pull))
}

func TestTagReader_ReadsNestedAndUndescribedEntries(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	amd, arm := r.PushImage(app, "", "one", amd64), r.PushImage(app, "", "one", arm64)
	arm.Platform = nil
	attestation := r.PushImage(app, "", "provenance", "unknown/unknown")
	attestation.Annotations = map[string]string{"vnd.docker.reference.type": "attestation-manifest"}
	r.PushIndex(app, "latest", r.PushIndex(app, "", amd, attestation), arm, amd)

	require.Equal(t, []provider.Image{newExpectedImage(amd, amd64, ""), newExpectedImage(attestation, "", provider.SkipAttestation), newExpectedImage(arm, arm64, "")},
		requireTags(t, newDriver(t, r))["latest"].Images)
}

func TestTagReader_SkipsArtifactsWithReason(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	pushArtifact := func(tag, artifactType string, config, layer types.MediaType) {
		r.Push(app, tag, types.OCIManifestSchema1, v1.Manifest{
			SchemaVersion: 2, ArtifactType: artifactType,
			Config: r.PushBlob(app, config, struct{}{}), Layers: []v1.Descriptor{r.PushBlob(app, layer, tag)},
		})
	}
	pushArtifact("chart", "", "application/vnd.cncf.helm.config.v1+json", "application/vnd.cncf.helm.chart.content.v1.tar+gzip")
	pushArtifact("file", "", "application/vnd.unknown.config.v1+json", types.OCIUncompressedLayer)
	pushArtifact("cosign", "", types.OCIConfigJSON, "application/vnd.dev.cosign.simplesigning.v1+json")
	pushArtifact("sbom", "application/spdx+json", types.OCIEmptyJSON, "application/json")
	r.Push(app, "schema1", types.DockerManifestSchema1Signed, map[string]int{"schemaVersion": 1})
	r.Push(app, "unlabelled", "application/json", map[string]any{"schemaVersion": 1, "name": app})
	r.PushIndex(app, "empty-index")

	skips := map[string]provider.Skip{}
	for name, tag := range requireTags(t, newDriver(t, r)) {
		require.Len(t, tag.Images, 1, name)
		skips[name] = tag.Images[0].Skip
	}
	require.Equal(t, map[string]provider.Skip{
		"chart": provider.SkipNotImage, "file": provider.SkipNotImage, "empty-index": provider.SkipNotImage,
		"cosign": provider.SkipSignature, "sbom": provider.SkipAttestation,
		"schema1": provider.SkipSchema1, "unlabelled": provider.SkipSchema1,
	}, skips)
}

func TestTagReader_SanitizesPlatform(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	entry := r.PushImage(app, "", "one", amd64)
	entry.Platform = &v1.Platform{Architecture: "amd\x0064"}
	r.PushIndex(app, "latest", entry)
	require.Equal(t, "linux/other", requireTags(t, newDriver(t, r))["latest"].Images[0].Platform)
}

func TestTagReader_UsesGetWhenHeadHasNoDigest(t *testing.T) {
	t.Parallel()
	for _, status := range []int{http.StatusOK, http.StatusMethodNotAllowed} {
		r := registrytest.Start(t)
		d := r.PushImage(app, "latest", "one", amd64)
		r.StubResponse("HEAD ", status, "")
		require.Equal(t, provider.Tag{Name: "latest", Digest: d.Digest.String(), Images: []provider.Image{newExpectedImage(d, amd64, "")}},
			requireTags(t, newDriver(t, r))["latest"])
		require.Equal(t, 1, r.Count(pull))
	}
}

func TestTagReader_MarksFailedTagsUnreadable(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	digests := map[string]string{}
	for _, name := range []string{"a-fails", "b-forged", "c-dangling", "d-vanished", "z-good"} {
		digests[name] = r.PushImage(app, name, name, amd64).Digest.String()
	}
	r.StubResponse("/manifests/a-fails", http.StatusInternalServerError, "")
	r.StubResponse(digests["b-forged"], http.StatusOK, `{"schemaVersion":2}`)
	r.StubResponse(digests["c-dangling"], http.StatusNotFound, "")
	r.StubResponse("/manifests/d-vanished", http.StatusNotFound, "")

	tags := requireTags(t, newDriver(t, r))
	require.Equal(t, provider.Tag{Name: "a-fails", Skip: provider.SkipUnreadable}, tags["a-fails"])
	for _, name := range []string{"b-forged", "c-dangling"} {
		require.Equal(t, provider.Tag{Name: name, Digest: digests[name], Skip: provider.SkipUnreadable}, tags[name])
	}
	require.Equal(t, provider.Tag{Name: "d-vanished", Skip: provider.SkipUnreadable}, tags["d-vanished"])
	require.Equal(t, digests["z-good"], tags["z-good"].Images[0].Digest)
	require.Equal(t, 1, r.Count("/manifests/a-fails"), "nothing is retried")
}

func TestTagReader_DistinguishesOutageFromUnreadableTag(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	for i := range 40 {
		r.PushImage(app, fmt.Sprint("v", i), "one", amd64)
	}
	r.Intercept("/tags/list", func(w http.ResponseWriter, req *http.Request, next http.Handler) {
		r.StubResponse("/v2/", http.StatusBadGateway, "")
		next.ServeHTTP(w, req)
	})
	require.Equal(t, provider.ServerError, requireFailureCategory(t, newDriver(t, r), app))
	require.Less(t, r.Count("HEAD "), 10)
}

func TestListTags_MaxTagsSelectsLatestThenHighestVersions(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	r.SetPagination(2, "")
	for _, name := range []string{"1.9.0", "1.10.0", "v1.11.0", "2.0.0-rc1", "9f3c2ab", "latest", "main"} {
		r.PushImage(app, name, name, amd64)
	}
	skips := map[provider.Skip][]string{}
	for name, tag := range requireTags(t, newDriver(t, r, "resolver: {max_tags: 3, exclude_tags: ['*-rc*']}")) {
		skips[tag.Skip] = append(skips[tag.Skip], name)
	}
	require.ElementsMatch(t, []string{"latest", "v1.11.0", "1.10.0"}, skips[""])
	require.ElementsMatch(t, []string{"1.9.0", "9f3c2ab", "main"}, skips[provider.SkipMaxTags])
	require.Equal(t, 3, r.Count("HEAD "))
}

func TestListTags_FollowsLinksOnConfiguredHost(t *testing.T) {
	t.Parallel()
	other, r := registrytest.Start(t), registrytest.Start(t)
	r.SetPagination(1, other.URL)
	r.PushImage(app, "a", "one", amd64)
	r.PushImage(app, "b", "one", amd64)
	require.Equal(t, []string{"a", "b"}, slices.Sorted(maps.Keys(requireTags(t, newDriver(t, r)))))
	require.Zero(t, other.Count(""))
}

func TestListTags_ContinuesAfterFullPageWithoutLink(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	for i := range 1001 {
		r.Push(app, fmt.Sprintf("v%04d", i), types.OCIManifestSchema1, struct{}{})
	}
	require.Len(t, requireTags(t, newDriver(t, r, "resolver: {include_tags: [none]}")), 1001)
}

func TestListTags_BadPageIsNotMissingRepository(t *testing.T) {
	t.Parallel()
	for name, injectFault := range map[string]func(*registrytest.Registry){
		"stale link":  func(r *registrytest.Registry) { r.StubResponse("cursor=1", http.StatusNotFound, "") },
		"no registry": func(r *registrytest.Registry) { r.StubResponse("/v2/", http.StatusNotFound, "") },
		"endless link": func(r *registrytest.Registry) {
			r.Intercept("cursor=1", func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
				w.Header().Set("Link", `<?cursor=1>; rel="next"`)
				fmt.Fprint(w, `{"tags":["b"]}`)
			})
		},
	} {
		r := registrytest.Start(t)
		r.SetPagination(1, "")
		r.PushImage(app, "a", "one", amd64)
		r.PushImage(app, "b", "one", amd64)
		injectFault(r)
		require.Equal(t, provider.BadReply, requireFailureCategory(t, newDriver(t, r), app), name)
	}
}

func TestListTags_NullIsAnEmptyListing(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	r.StubResponse("/tags/list", http.StatusOK, `{"name":"team/app","tags":null}`)
	require.Empty(t, requireTags(t, newDriver(t, r)))
}

func TestListTags_ReportsInvalidNamesEscapedWithoutRequests(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	r.StubResponse("/tags/list", http.StatusOK, `{"tags":["", "../../x", "a\u0000b", "1.1+build5", "`+strings.Repeat("x", 500)+`"]}`)
	tags := requireTags(t, newDriver(t, r))
	require.ElementsMatch(t, []string{`""`, "../../x", `a\x00b`, "1.1+build5", strings.Repeat("x", 128) + " [truncated]"}, slices.Collect(maps.Keys(tags)))
	for _, tag := range tags {
		require.Equal(t, provider.SkipInvalidTag, tag.Skip)
	}
	require.Zero(t, r.Count("HEAD "))
}
