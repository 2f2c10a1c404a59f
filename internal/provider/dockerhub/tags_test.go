package dockerhub_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/internal/base/config"
	"github.com/weirq/weir/internal/provider"
	"github.com/weirq/weir/internal/provider/dockerhub/fakehub"
)

func buildReleaseTags(n int) []fakehub.Tag {
	tags := make([]fakehub.Tag, n)
	for i := range tags {
		name := fmt.Sprint("v", n-i)
		tags[i] = fakehub.NewTag(name, name)
	}
	return tags
}

func buildChartTag(name string) fakehub.Tag {
	tag := fakehub.NewTag(name, name)
	tag.ContentType = "helm"
	return tag
}

func TestListTags_NewestImagesCostOneRequest(t *testing.T) {
	f := newFixture(t)
	tags := buildReleaseTags(250)
	signature := tags[0].Signature()
	f.SetTags("team/app", append([]fakehub.Tag{signature, buildChartTag("chart"), fakehub.NewTag("nightly", "n")}, tags...)...)

	found, err := f.listTags(f.newSearchDriver("resolver: {exclude_tags: [nightly]}"), "team/app", "")
	require.NoError(t, err)
	var summary []string
	for _, tag := range found {
		summary = append(summary, tag.Name+" "+string(tag.Skip))
	}
	require.Equal(t, []string{signature.Name + " signature", "chart not_an_image", "nightly tag_filter", "v250 ", "v249 ", "v248 "}, summary)
	require.Equal(t, 1, f.Count(fakehub.Tags))
	require.Zero(t, f.Count(fakehub.Unknown))
}

func TestListTags_MaxTagsCountsChartsButNotSignatures(t *testing.T) {
	f := newFixture(t)
	var signatures, charts []fakehub.Tag
	for _, tag := range buildReleaseTags(150) {
		signatures, charts = append(signatures, tag.Signature()), append(charts, buildChartTag(tag.Name))
	}
	f.SetTags("team/signed", append(signatures, buildReleaseTags(1)...)...)
	f.SetTags("team/charts", charts...)
	d := f.newSearchDriver()

	found, err := f.listTags(d, "team/signed", "")
	require.NoError(t, err)
	require.Equal(t, "v1", found[len(found)-1].Name)
	_, err = f.listTags(d, "team/charts", "")
	require.NoError(t, err)
	require.Len(t, f.Requests(fakehub.Match{Repository: "team/charts"}), 1)
}

func TestListTags_ReportsEachSkipReason(t *testing.T) {
	f := newFixture(t)
	multi := fakehub.NewTag("multi", "m", "linux/amd64", "linux/arm64/v8", "windows/amd64").Attested()
	multi.Images = multi.Images[:4]
	old, digest := fakehub.OldTag("old", "o"), fakehub.Digest("d")
	f.SetTags("team/app", multi, old,
		fakehub.Tag{Name: "schema1", Images: old.Images, MediaType: "application/vnd.docker.distribution.manifest.v1+prettyjws"},
		fakehub.Tag{Name: "imageless", Digest: digest},
		fakehub.Tag{Name: "odd", Digest: "sha256:short", Images: []fakehub.Image{
			{Digest: digest, Platform: "linux/a\x00b"}, {Platform: "linux/amd64"}, {Digest: "x; y", Platform: "linux/arm64"},
		}})

	found, err := f.listTags(f.newSearchDriver("resolver: {max_tags: all}"), "team/app", "")
	require.NoError(t, err)
	require.Equal(t, []provider.Tag{
		{Name: "multi", Digest: multi.Digest, Images: []provider.Image{
			{Digest: multi.Images[0].Digest, Platform: "linux/amd64"},
			{Digest: multi.Images[1].Digest, Platform: "linux/arm64/v8"},
			{Digest: multi.Images[2].Digest, Platform: "windows/amd64", Skip: provider.SkipPlatformFilter},
			{Digest: multi.Images[3].Digest, Platform: "unknown/unknown", Skip: provider.SkipAttestation},
		}},
		{Name: "old", Images: []provider.Image{{Digest: old.Images[0].Digest, Platform: "linux/amd64"}}},
		{Name: "schema1", Skip: provider.SkipSchema1},
		{Name: "imageless", Digest: digest, Skip: provider.SkipNoDigest},
		{Name: "odd", Images: []provider.Image{
			{Digest: digest, Platform: "linux/other", Skip: provider.SkipPlatformFilter},
			{Platform: "linux/amd64", Skip: provider.SkipNoDigest},
			{Platform: "linux/arm64", Skip: provider.SkipNoDigest},
		}},
	}, found)
}

func TestListTags_OmitsNoTagWhenPagesShift(t *testing.T) {
	f := newFixture(t)
	driver := f.newDriver(config.DriverHubNamespace)
	for name, c := range map[string]struct {
		resumed bool
		mutate  func()
		// expected is a tag that the mutation moves to a page already fetched.
		expected string
	}{
		"push":     {false, func() { f.Push("team/app", fakehub.NewTag("new", "n")) }, "new"},
		"repush":   {false, func() { f.Push("team/app", fakehub.NewTag("v1", "n")) }, "v1"},
		"deletion": {false, func() { f.DeleteTag("team/app", "v240") }, "v150"},
		"push and deletion between attempts": {true, func() {
			f.DeleteTag("team/app", "v240")
			f.Push("team/app", fakehub.NewTag("v1", "n"))
		}, "v1"},
	} {
		f.SetTags("team/app", buildReleaseTags(250)...)
		request := provider.TagPageRequest{Repository: "team/app"}
		listed := map[string]bool{}
		for pageCount := 0; pageCount == 0 || request.Cursor != nil; pageCount++ {
			require.Less(t, pageCount, 8, name)
			page, err := driver.ListTags(t.Context(), request)
			require.NoError(t, err)
			for _, tag := range page.Tags {
				listed[tag.Name] = true
			}
			if pageCount == 0 {
				c.mutate()
			}
			request.Cursor, request.Resumed = page.Next, c.resumed && pageCount == 0
		}
		require.Contains(t, listed, c.expected, name)
		require.GreaterOrEqual(t, len(listed), 250, name)
	}
}

func TestListTags_MissingPageIsNotMissingRepository(t *testing.T) {
	f := newFixture(t)
	f.SetTags("team/app", buildReleaseTags(250)...)
	d := f.newDriver(config.DriverHubNamespace)
	f.Inject(fakehub.Match{Page: 3}, fakehub.Fault{Status: 404})
	found, err := f.listTags(d, "team/app", "")
	require.EqualError(t, err, "bad_reply (HTTP 404)", "a missing page is not a missing repository")
	require.Len(t, found, 200)
}

func TestTagReader_IgnoresPatternsAndMaxTags(t *testing.T) {
	f := newFixture(t)
	tags := buildReleaseTags(150)
	f.SetTags("nginx", tags...)
	d := f.newSearchDriver("resolver: {exclude_tags: ['*']}")

	found, err := f.listTags(d, "library/nginx", "v1")
	require.NoError(t, err)
	digest := tags[149].Digest
	require.Equal(t, []provider.Tag{{Name: "v1", Digest: digest, Images: []provider.Image{{Digest: digest, Platform: "linux/amd64"}}}}, found)
	require.Equal(t, 1, f.Count(fakehub.Tags))
	_, err = f.listTags(d, "library/nginx", "absent")
	require.EqualError(t, err, "not_found (HTTP 404)")
}

func TestDriver_RejectsInvalidNameWithoutRequest(t *testing.T) {
	f := newFixture(t)
	d := f.newDriver(config.DriverHubNamespace)
	for _, name := range [][2]string{{"team/../auth"}, {"team/a?b"}, {"a/b/c"}, {"team/app:v1"}, {"team/-odd"}, {""}, {"team/app", "../x"}, {"team/app", "v1 "}} {
		_, err := f.listTags(d, name[0], name[1])
		require.EqualError(t, err, "invalid_name", name)
	}
	_, err := d.Repositories(t.Context(), "team/..", provider.Position{Number: 1})
	require.EqualError(t, err, "invalid_name")
	require.Empty(t, f.drainRequestLog())
}

func TestListTags_UnrecognizedContentWithAPlatformIsAnImage(t *testing.T) {
	f := newFixture(t)
	legacy, artifact := fakehub.NewTag("legacy", "l"), fakehub.NewTag("artifact", "a", "unknown/unknown")
	legacy.ContentType, artifact.ContentType = "unrecognized", "unrecognized"
	f.SetTags("team/app", legacy, artifact)

	found, err := f.listTags(f.newSearchDriver(), "team/app", "")
	require.NoError(t, err)
	require.Equal(t, []provider.Image{{Digest: legacy.Images[0].Digest, Platform: "linux/amd64"}}, found[0].Images)
	require.Equal(t, provider.SkipNotImage, found[1].Skip)
}
