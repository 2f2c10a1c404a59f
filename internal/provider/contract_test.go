package provider_test

import (
	"context"
	"encoding/pem"
	"fmt"
	"net/http"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/internal/base/config"
	"github.com/weirq/weir/internal/provider"
	"github.com/weirq/weir/internal/provider/dockerhub/fakehub"
	"github.com/weirq/weir/internal/provider/drivers"
	"github.com/weirq/weir/internal/testutil/hubtest"
	"github.com/weirq/weir/internal/testutil/pgtest"
	"github.com/weirq/weir/internal/testutil/providertest"
	"github.com/weirq/weir/internal/testutil/registrytest"
)

const app = "team/app"

// backend is a provider that the contract can populate and make fail.
type backend struct {
	source func(settings ...string) string
	// addRepositories makes the repositories exist, and returns the query that finds them.
	addRepositories func(names []string) string
	// push adds a tag of app, newer than the others, with an image per platform.
	push func(tag string, platforms ...string) provider.Tag
	// failListings answers every listing with a fixed reply.
	failListings func(status int, body string)
}

func newHubBackend(t *testing.T, driver string) backend {
	hub := hubtest.Start(t)
	return backend{
		source: func(settings ...string) string { return hub.Source("s", driver, settings...) },
		addRepositories: func(names []string) string {
			hub.SetSearch("team", names...)
			return "team"
		},
		push: func(name string, platforms ...string) provider.Tag {
			tag := fakehub.NewTag(name, name, platforms...)
			hub.Push(app, tag)
			expected := provider.Tag{Name: name, Digest: tag.Digest}
			for _, image := range tag.Images {
				expected.Images = append(expected.Images, provider.Image{Digest: image.Digest, Platform: image.Platform})
			}
			return expected
		},
		failListings: func(status int, body string) {
			hub.ClearFaults()
			for _, endpoint := range []fakehub.Endpoint{fakehub.Search, fakehub.Namespace, fakehub.Tags} {
				hub.Inject(fakehub.Match{Endpoint: endpoint}, fakehub.Fault{Status: status, Body: body})
			}
		},
	}
}

// newRegistryBackend pages its lists, and has a private certificate authority.
func newRegistryBackend(t *testing.T) backend {
	r := registrytest.StartTLS(t)
	r.SetPagination(2, "")
	ca := hubtest.TokenFile(t, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: r.Certificate().Raw})))
	return backend{
		source: func(settings ...string) string { return r.Source("s", append(settings, "ca_file: "+ca)...) },
		addRepositories: func(names []string) string {
			for _, name := range names {
				r.PushImage(name, "latest", name, "linux/amd64")
			}
			return "team/*"
		},
		push: func(name string, platforms ...string) provider.Tag {
			expected := provider.Tag{Name: name}
			var entries []v1.Descriptor
			for _, platform := range platforms {
				entry := r.PushImage(app, "", name, platform)
				entries = append(entries, entry)
				expected.Images = append(expected.Images, provider.Image{Digest: entry.Digest.String(), Platform: platform})
			}
			expected.Digest = r.PushIndex(app, name, entries...).Digest.String()
			return expected
		},
		failListings: func(status int, body string) {
			r.StubResponse("/_catalog", status, body)
			r.StubResponse("/tags/list", status, body)
		},
	}
}

// forEachDriver runs test against every driver, built as the service builds it.
func forEachDriver(t *testing.T, settings string, test func(*testing.T, backend, provider.Driver)) {
	t.Parallel()
	pool := pgtest.Pool(t)
	for name, start := range map[string]func(*testing.T) backend{
		config.DriverHubSearch:    func(t *testing.T) backend { return newHubBackend(t, config.DriverHubSearch) },
		config.DriverHubNamespace: func(t *testing.T) backend { return newHubBackend(t, config.DriverHubNamespace) },
		config.DriverRegistry:     newRegistryBackend,
	} {
		b := start(t) // All three listen until the end, so no two share a port and its budget.
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cfg, err := config.Parse([]byte("sources:\n" + b.source("page_size: 2", "resolver: {"+settings+"}")))
			require.NoError(t, err)
			driver, err := drivers.New(pool, drivers.Options{}).For(cfg, "s")
			require.NoError(t, err)
			test(t, b, driver)
		})
	}
}

func requireFailure(t *testing.T, expected provider.Category, err error) {
	t.Helper()
	require.IsType(t, &provider.Failure{}, err)
	require.Equal(t, expected, provider.AsFailure(err).Category)
}

func TestDriver_ListsRepositoriesByPage(t *testing.T) {
	forEachDriver(t, "", func(t *testing.T, b backend, driver provider.Driver) {
		expected := fakehub.Names("team", 5)
		query := b.addRepositories(expected)
		var names []string
		pages := 0
		for at := (&provider.Position{Number: 1}); at != nil; {
			pages++
			require.Equal(t, pages, at.Number)
			page, err := driver.Repositories(t.Context(), query, *at)
			require.NoError(t, err)
			names, at = append(names, page.Names...), page.Next
		}
		require.ElementsMatch(t, expected, names)
		require.Equal(t, 3, pages)
	})
}

func TestDriver_ReportsFilteredTagsAndPlatforms(t *testing.T) {
	forEachDriver(t, "max_tags: all, exclude_tags: ['*-rc'], image_platforms: [linux/arm64]", func(t *testing.T, b backend, driver provider.Driver) {
		release := b.push("v1", "linux/amd64", "linux/arm64/v8", "unknown/unknown")
		release.Images[0].Skip, release.Images[2].Skip = provider.SkipPlatformFilter, provider.SkipAttestation
		signature := strings.Replace(release.Digest, ":", "-", 1) + ".sig"
		b.push(signature, "linux/arm64")
		b.push("v2-rc", "linux/arm64")

		tags, err := providertest.CollectTags(t.Context(), driver, providertest.TagRequest{Repository: app})
		require.NoError(t, err)
		require.ElementsMatch(t, []provider.Tag{
			release, {Name: signature, Skip: provider.SkipSignature}, {Name: "v2-rc", Skip: provider.SkipTagFilter},
		}, tags)
	})
}

func TestDriver_ReadsOnlyNewestMaxTags(t *testing.T) {
	forEachDriver(t, "max_tags: 2, exclude_tags: [v5]", func(t *testing.T, b backend, driver provider.Driver) {
		for i := range 6 {
			b.push(fmt.Sprint("v", i), "linux/amd64")
		}
		tags, err := providertest.CollectTags(t.Context(), driver, providertest.TagRequest{Repository: app})
		require.NoError(t, err)
		var read []string
		for _, tag := range tags {
			if tag.Skip == "" {
				read = append(read, tag.Name)
			}
		}
		require.ElementsMatch(t, []string{"v4", "v3"}, read)
	})
}

func TestDriver_NamedTagIgnoresPatterns(t *testing.T) {
	forEachDriver(t, "exclude_tags: [v1]", func(t *testing.T, b backend, driver provider.Driver) {
		expected := b.push("v1", "linux/amd64")
		b.push("v2", "linux/amd64")
		tags, err := providertest.CollectTags(t.Context(), driver, providertest.TagRequest{Repository: app, Tag: "v1"})
		require.NoError(t, err)
		require.Equal(t, []provider.Tag{expected}, tags)
	})
}

func TestDriver_DistinguishesMissingFromInvalid(t *testing.T) {
	forEachDriver(t, "", func(t *testing.T, b backend, driver provider.Driver) {
		b.push("v1", "linux/amd64")
		for _, c := range []struct {
			repository, tag string
			expected        provider.Category
		}{
			{"team/none", "", provider.NotFound},
			{app, "v2", provider.NotFound},
			{"team/../app", "", provider.InvalidName},
			{app, "v1?x", provider.InvalidName},
		} {
			_, err := providertest.CollectTags(t.Context(), driver, providertest.TagRequest{Repository: c.repository, Tag: c.tag})
			requireFailure(t, c.expected, err)
		}
	})
}

func TestDriver_CategorizesBadReplies(t *testing.T) {
	forEachDriver(t, "", func(t *testing.T, b backend, driver provider.Driver) {
		query := b.addRepositories([]string{app})
		for _, c := range []struct {
			status   int
			body     string
			expected provider.Category
		}{
			{http.StatusOK, fakehub.EmptyObject, provider.BadReply},
			{http.StatusOK, fakehub.HTML, provider.BadReply},
			{http.StatusForbidden, fakehub.HTML, provider.Forbidden},
			{http.StatusInternalServerError, app, provider.ServerError},
		} {
			b.failListings(c.status, c.body)
			_, err := driver.Repositories(t.Context(), query, provider.Position{Number: 1})
			requireFailure(t, c.expected, err)
			_, err = providertest.CollectTags(t.Context(), driver, providertest.TagRequest{Repository: app})
			requireFailure(t, c.expected, err)
		}
	})
}

func TestDriver_SendsNothingDuringCooldown(t *testing.T) {
	forEachDriver(t, "", func(t *testing.T, b backend, driver provider.Driver) {
		b.failListings(http.StatusTooManyRequests, "")
		_, err := providertest.CollectTags(t.Context(), driver, providertest.TagRequest{Repository: app})
		requireFailure(t, provider.RateLimited, err)

		ctx, meter := provider.WithMeter(t.Context(), provider.Resolving)
		_, err = providertest.CollectTags(ctx, driver, providertest.TagRequest{Repository: app})
		requireFailure(t, provider.Cooldown, err)
		require.Zero(t, meter.Sent())
	})
}

func TestDriver_ReturnsContextError(t *testing.T) {
	forEachDriver(t, "", func(t *testing.T, b backend, driver provider.Driver) {
		b.push("v1", "linux/amd64")
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		_, err := providertest.CollectTags(ctx, driver, providertest.TagRequest{Repository: app})
		require.Equal(t, context.Canceled, err)
	})
}
