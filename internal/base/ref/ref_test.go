package ref_test

import (
	_ "crypto/sha256" // The oracle accepts only the digests whose hash is linked in.
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/internal/base/ref"
)

const digest = "sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

// listSpellings maps each canonical reference to its equivalent forms.
func listSpellings() map[string][]string {
	return map[string][]string{
		"docker.io/library/nginx": {
			"nginx", " nginx\u00a0", "library/nginx", "docker.io/nginx", "Docker.IO/library/nginx",
			"index.docker.io/library/nginx", "registry-1.docker.io/nginx", "registry.hub.docker.com/library/nginx",
			"docker://nginx", "https://docker.io/library/nginx/", "https://hub.docker.com/_/nginx",
			"hub.docker.com/_/nginx/tags?name=1.27", "https://hub.docker.com/_/nginx#usage", "https://registry.hub.docker.com/_/nginx/",
		},
		"docker.io/grafana/loki": {
			"grafana/loki", "https://hub.docker.com/r/grafana/loki", "https://hub.docker.com/r/grafana/loki/tags",
			"https://hub.docker.com/repository/docker/grafana/loki/general",
		},
		"docker.io/library/nginx:1.27":   {"nginx:1.27", "docker://docker.io/nginx:1.27"},
		"docker.io/library/278503a0d55b": {"library/278503a0d55b"},
		"docker.io/library/278503a0d55":  {"278503a0d55"},
		"docker.io/library/a7850xa0d55b": {"a7850xa0d55b"},
		"docker.io/library/redis:5000":   {"redis:5000"},
		"docker.io/library/app:RC_1-x":   {"app:RC_1-x"},
		"docker.io/a__b/c--d.e_f":        {"a__b/c--d.e_f"},
		"host:5000/team/app":             {"HOST:5000/team/app", "http://host:5000/team/app"},
		"localhost/app":                  {"docker://localhost/app"},
		"[::1]:5000/app:v1":              {"docker://[::1]:5000/app:v1"},
		"ghcr.io/a/b/c@" + digest:        {"ghcr.io/a/b/c:v1@" + digest},
		"docker.io/library/r@" + digest:  {"r@" + digest, "r:7@" + digest, "r@" + strings.ToUpper(digest), "docker-pullable://r@" + digest},
	}
}

func TestParse_NormalizesEverySpelling(t *testing.T) {
	t.Parallel()
	for canonical, others := range listSpellings() {
		expected, err := ref.Parse(canonical)
		require.NoError(t, err, canonical)
		require.Equal(t, canonical, expected.String())
		for _, text := range others {
			actual, err := ref.Parse(text)
			require.NoError(t, err, text)
			require.Equal(t, expected, actual, text)
		}
	}
}

func TestRef_ReturnsComponents(t *testing.T) {
	t.Parallel()
	for text, expected := range map[string][]string{
		"nginx":                    {"docker.io", "library/nginx", "docker.io/library/nginx", "", ""},
		"h:1/team/app:v1":          {"h:1", "team/app", "h:1/team/app", "v1", ""},
		"h:1/team/app:v@" + digest: {"h:1", "team/app", "h:1/team/app", "", digest},
	} {
		r, err := ref.Parse(text)
		require.NoError(t, err)
		require.Equal(t, expected, []string{r.Registry(), r.Repository(), r.Name(), r.Tag(), r.Digest()})
	}
}

func TestParse_ErrorNamesCause(t *testing.T) {
	t.Parallel()
	for cause, texts := range map[string][]string{
		"empty":                  {"", " \t"},
		"longer than 1024":       {strings.Repeat("a", 1025)},
		"longer than 255":        {strings.Repeat("a", 250)},
		"must be in lower case":  {"Nginx", "Team/app"},
		"spaces":                 {"nginx redis"},
		"letters and digits":     {"-rf", "a//b", "a/", "/a", "a/../b", "a___b", "a-.b", "ngïnx", "a\x00b", "$(id)", "docker.io/", "docker://"},
		"a tag is":               {"nginx:", "nginx:-x", "nginx:a b", "nginx:" + strings.Repeat("a", 129), "nginx:<none>"},
		"a digest is":            {"nginx@", "nginx@sha256:abc", "nginx@" + digest + "0", "nginx@" + digest[:70] + "g", "nginx@md5:" + digest[7:]},
		"local image ID":         {"278503a0d55b", "278503A0D55B", "sha256:278503a0d55b", digest[7:]},
		"needs its repository":   {digest},
		"not a host name":        {"host:port/app", "host:70000/app", "a..b/app", "-a.b/app", "[zz::1]/app", "../app"},
		"only docker://":         {"oci://ghcr.io/a/b"},
		"does not name a regist": {"https://ghcr.io", "https://nginx/app"},
		"not a repository's":     {"https://hub.docker.com/u/grafana", "https://hub.docker.com/search?q=nginx", "hub.docker.com"},
	} {
		for _, text := range texts {
			_, err := ref.Parse(text)
			require.ErrorContains(t, err, cause, text)
		}
	}
}

// Not parallel: allocations are counted for the whole process.
func TestParse_CanonicalReferenceDoesNotAllocate(t *testing.T) {
	var r ref.Ref
	const text = "docker.io/library/nginx@" + digest
	require.Zero(t, testing.AllocsPerRun(100, func() { r, _ = ref.Parse(text) }))
	require.Equal(t, text, r.String())
}

func TestDiscovered_NormalizesOrRejectsName(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ host, name, expected string }{
		{"docker.io", " Nginx\n", "docker.io/library/nginx"},
		{"docker.io", "Team/App", "docker.io/team/app"},
		{"docker.io", "old_/name-", "docker.io/old_/name-"},
		{"docker.io", "other.example/app", "docker.io/other.example/app"},
		{"host:5000", "app", "host:5000/app"},
	} {
		actual, err := ref.Discovered(c.host, c.name)
		require.NoError(t, err)
		require.Equal(t, c.expected, actual)
	}
	for _, name := range []string{
		"", " ", "marker/", "/marker", "marker/../x", "marker:v1", "marker@x", "marker x", "marker\x00", "marker\xff", strings.Repeat("marker", 200),
	} {
		_, err := ref.Discovered(ref.DockerHub, name)
		require.Error(t, err, name)
		require.NotContains(t, err.Error(), "marker")
	}
}

func TestOpaque_TrimsAndValidates(t *testing.T) {
	t.Parallel()
	actual, err := ref.Opaque(" Org/Repo, run #1 é\n")
	require.NoError(t, err)
	require.Equal(t, "Org/Repo, run #1 é", actual)
	_, err = ref.Opaque(strings.Repeat("a", ref.MaxTargetBytes))
	require.NoError(t, err)

	for text, cause := range map[string]string{
		" ": "empty", strings.Repeat("a", ref.MaxTargetBytes+1): "longer", "a\xff": "UTF-8", "a\x00b": "control", "a\x1b[0m": "control",
	} {
		_, err := ref.Opaque(text)
		require.ErrorContains(t, err, cause)
	}
}

func TestCheckQuery_EnforcesLimits(t *testing.T) {
	t.Parallel()
	require.NoError(t, ref.CheckQuery(strings.Repeat("q", ref.MaxQueryBytes)))
	require.ErrorContains(t, ref.CheckQuery(strings.Repeat("q", ref.MaxQueryBytes+1)), "longer than 256")
	require.ErrorContains(t, ref.CheckQuery("a\x00"), "control")
	require.ErrorContains(t, ref.CheckQuery("a\xff"), "UTF-8")
}

// FuzzParse checks that Parse is idempotent, and that the registry
// client library splits it the same way.
func FuzzParse(f *testing.F) {
	for canonical, others := range listSpellings() {
		f.Add(canonical)
		for _, text := range others {
			f.Add(text)
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		r, err := ref.Parse(text)
		if err != nil {
			return
		}
		reparsed, err := ref.Parse(r.String())
		require.NoError(t, err)
		require.Equal(t, r, reparsed)

		discovered, err := ref.Discovered(r.Registry(), r.Repository())
		require.NoError(t, err)
		require.Equal(t, r.Name(), discovered)

		if strings.HasPrefix(r.Digest(), "sha512") {
			return
		}
		oracle, err := name.ParseReference(r.String(), name.WithDefaultTag(""))
		require.NoError(t, err)
		require.Equal(t, r.Registry(), strings.Replace(oracle.Context().RegistryStr(), name.DefaultRegistry, ref.DockerHub, 1))
		require.Equal(t, r.Repository(), oracle.Context().RepositoryStr())
		require.Equal(t, r.Tag()+r.Digest(), oracle.Identifier())
	})
}
