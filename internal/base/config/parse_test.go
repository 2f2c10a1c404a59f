package config_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/weirq/weir/internal/base/config"
)

const everyKey = `
scanners: [syft, trivy]
supervisor: {sources: {own: {enabled: no}}}
sources:
  own:
    enabled: false
    platform: oci
    url: https://Registry.Example.com:5000/
    ca_file: /ca.pem
    accounts: [{username: me, token_file: /token}, {username_env: USER_2, token_env: TOKEN_2}]
    queries: [team/app, "base/*"]
    max_pages: 1
    page_size: 2
    pass_interval: 0
    deep_interval: 1d12h
    requests_per_minute: 3
    retry: {backoff_min: 4s, backoff_max: 5m, lease: 6s, per_tick: 7}
    resolver:
      {max_tags: 8, image_platforms: [linux/arm/v7], include_tags: [v*], exclude_tags: ["*-rc"], refresh_interval: 0.5d, concurrency: 9}
    scan: {max_attempts: 10, backoff_min: 11s, backoff_max: 12h, max_per_hour: 13, rescan_interval: 7d}
    driver: registry
`

func parseSource(t *testing.T, keys string) config.Source {
	t.Helper()
	return parse(t, "sources: {s: {"+keys+"}}").Sources["s"]
}

func TestParse_ReadsEveryKey(t *testing.T) {
	t.Parallel()
	require.Equal(t, &config.Config{
		Scanners:   []string{"syft", "trivy"},
		Supervisor: config.Supervisor{Sources: map[string]config.Switch{"own": {}}},
		Sources: map[string]config.Source{"own": {
			Name: "own", Driver: config.DriverRegistry, Platform: "oci", URL: "https://registry.example.com:5000", CAFile: "/ca.pem",
			Accounts: []config.Account{{Username: "me", TokenFile: "/token"}, {UsernameEnv: "USER_2", TokenEnv: "TOKEN_2"}},
			Queries:  []string{"team/app", "base/*"},
			MaxPages: 1, PageSize: 2, DeepInterval: 36 * time.Hour, RequestsPerMinute: 3,
			Retry: config.Retry{BackoffMin: 4 * time.Second, BackoffMax: 5 * time.Minute, Lease: 6 * time.Second, PerTick: 7},
			Resolver: config.Resolver{
				MaxTags: 8, ImagePlatforms: []string{"linux/arm/v7"}, IncludeTags: []string{"v*"}, ExcludeTags: []string{"*-rc"},
				RefreshInterval: 12 * time.Hour, Concurrency: 9,
			},
			Scan: config.Scan{MaxAttempts: 10, BackoffMin: 11 * time.Second, BackoffMax: 12 * time.Hour, MaxPerHour: 13, RescanInterval: 168 * time.Hour},
		}},
	}, parse(t, everyKey))
}

func TestDefaults_SelectAndRefreshAllOwnImages(t *testing.T) {
	t.Parallel()
	namespace := parseSource(t, "driver: dockerhub-namespace")
	registry := parseSource(t, "driver: registry, url: 'https://registry.example.com'")
	for _, s := range []config.Source{namespace, registry} {
		require.Equal(t, parseSource(t, "resolver: {max_tags: all, image_platforms: all, refresh_interval: 1h}").Resolver, s.Resolver)
		require.Equal(t, 5*time.Minute, s.PassInterval)
	}
	require.Equal(t, parseSource(t, "").Accounts, namespace.Accounts)
	require.Empty(t, registry.Accounts, "Docker Hub's account must not reach a registry")
	require.Empty(t, parseSource(t, "accounts: []").Accounts)
}

func TestParse_KeepsQueriesAsText(t *testing.T) {
	t.Parallel()
	typed := []string{"1.10", "007", "0x1F", "1e3", "1_000", "true", "No", "off", "null", "~", ".inf", "2024-01-02", "12:30", "Café"}

	require.Equal(t, typed, parseSource(t, "queries: ["+strings.Join(typed, ", ")+"]").Queries)
}

func TestParse_AcceptsEncodingsAndLineEndings(t *testing.T) {
	t.Parallel()
	crlf := strings.ReplaceAll(everyKey, "\n", "\r\n")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	require.NoError(t, err)

	for _, text := range []string{crlf, utf16, "\ufeff" + everyKey, strings.ReplaceAll(everyKey, "\n", "\r"), "---" + everyKey + "---\n"} {
		require.Equal(t, parse(t, everyKey), parse(t, text))
	}
}

func TestParse_ResolvesAnchorsAndMerges(t *testing.T) {
	t.Parallel()
	b := parse(t, `
sources:
  a: &base {driver: dockerhub-namespace, page_size: 5, queries: &teams [one]}
  b: {page_size: 6, <<: *base, queries: *teams}
`).Sources["b"]

	require.Equal(t, []any{"b", config.DriverHubNamespace, 6, []string{"one"}}, []any{b.Name, b.Driver, b.PageSize, b.Queries})
}

func TestParse_ReportsTheLineOfAnInvalidSetting(t *testing.T) {
	t.Parallel()
	for setting, expected := range map[string]string{
		"max_page: 3":                                   `sources.hub: unknown key "max_page"; did you mean "max_pages"?`,
		"retry: {colour: red}":                          "expected one of: backoff_max, backoff_min, lease, per_tick",
		"platform: again":                               "already set on line 3",
		"driver: regixtry":                              `did you mean "registry"?`,
		"enabled: maybe":                                "expected true or false",
		"enabled:":                                      "has no value",
		"max_pages: 31":                                 `sources.hub.max_pages: expected a whole number from 1 to 30, not "31"`,
		"max_pages: 0":                                  "from 1 to 30",
		"page_size: 101":                                "from 1 to 100",
		"page_size: [1]":                                "expected a single value",
		"deep_interval: 73h":                            "to 72h",
		"pass_interval: 30":                             "with its unit",
		"pass_interval: -1s":                            "with its unit",
		"pass_interval: 1h1d":                           "with its unit",
		"pass_interval: 999999d":                        "with its unit",
		"scan: {max_per_hour: 0}":                       "or write unlimited",
		"scan: {rescan_interval: 0}":                    "or write off",
		"scan: {backoff_max: 1s}":                       "backoff_min (2m0s) is longer than backoff_max (1s)",
		"scan: 3":                                       "expected keys and values",
		"resolver: {image_platforms: []}":               "write all",
		"resolver: {image_platforms: [amd64]}":          "os/architecture",
		"resolver: {exclude_tags: ['[a']}":              "not a valid pattern",
		"resolver: {include_tags: ['^v[0-9]+$']}":       "no tag can match",
		"resolver: {exclude_tags: ['.*-rc']}":           "no tag can match",
		"resolver: {exclude_tags: ['pr-*, dev-*']}":     "one pattern to an item",
		"resolver: {image_platforms: [linux/x86_64]}":   "write amd64 for x86_64",
		"queries: [nginx\n      redis]":                 "joins the next line",
		"queries: [a\u200b]":                            "invisible character",
		"ca_file: ~/ca.pem":                             "not expanded",
		"accounts: [{username: '${ME}', token_env: T}]": "name one with username_env",
		"queries: nginx":                                "expected a list",
		"queries: [a, a]":                               "already listed on line 4",
		"queries: ['']":                                 "has no value",
		"queries: [a\u00a0]":                            "non-breaking",
		"queries: [“a”]":                                "curly quotes",
		"queries: [!not this]":                          "quote the text",
		`queries: ["a\0b"]`:                             "control character",
		"queries: ['weir:x']":                           "reserved",
		"queries: [caf\xe9]":                            "not UTF-8",
		"url: http://registry.example.com":              "only for loopback",
		"url: http://127.0.0.1.example.com":             "only for loopback",
		"url: registry.example.com":                     "expected a URL",
		"url: https://registry.example.com/a":           "must end after the host",
		"accounts: [{username: me}]":                    "either token_env or token_file",
		"accounts: [{token_env: T}]":                    "either username or username_env",
		"\u00a0enabled: true":                           "non-breaking",
		"queries: [" + strings.Repeat("q", 257) + "]":   "longer than 256",
	} {
		_, err := config.Parse([]byte("sources:\n  hub:\n    platform: docker\n    " + setting + "\n"))
		require.ErrorContains(t, err, "line 4: ", setting)
		require.ErrorContains(t, err, expected, setting)
	}
}

func TestParse_RejectsInvalidFiles(t *testing.T) {
	t.Parallel()
	bomb := "a0: &a0 [x, x]\n"
	for i := range 12 {
		bomb += fmt.Sprintf("a%d: &a%d [%s]\n", i+1, i+1, strings.Repeat(fmt.Sprintf("*a%d,", i), 9))
	}
	for _, c := range []struct{ text, expected string }{
		{"", "the config is empty"},
		{"# nothing\n---\n", "the config is empty"},
		{"scanners: [a]", "no sources"},
		{"sources: {a: {}}\n---\nsources: {b: {}}", "line 2: a second YAML document"},
		{"sources:\n\ta: {}", "line 2: indented with a tab"},
		{"sources:\u00a0{}", "line 1: has a non-breaking"},
		{"```yaml\nsources: {a: {}}\n```", "line 1: a Markdown fence"},
		{"sources:\n  a: {queries: [x}\n", "line 2: not valid YAML"},
		{"sources:\n  a:\n    queries: [x]\n\n   enabled: true\n  b: {}", "line 5: not valid YAML: did not find expected key; check the indentation"},
		{"sources:\n  a:\n    queries:\n      - nginx\n        - redis", "line 4: YAML joins the next line"},
		{"sources: {a: {url: 'https://registry.example.com'}}", "add `driver: registry`"},
		{"sources: {a: {driver: registry, queries: [r.example/app], url: 'https://r.example'}}", `repeats the registry's host; write "app"`},
		{"sources: {a: {driver: registry, queries: [team/]}}", "not a repository"},
		{"sources: {a: {driver: registry, queries: ['{a,b}/app']}}", "not a repository"},
		{"sources: {a: {driver: registry, queries: ['**/app']}}", "** before its end"},
		{"sources:\n  a: {}\n  a: {}", "line 3: sources: this key is already set on line 2"},
		{"sources: {../a: {}}", "not a valid name"},
		{"scanners: [-a]", "not a valid name"},
		{"scanners: [syft, Syft]", "differ only in case"},
		{"scanners: []", "at least one scanner"},
		{"scanners: [" + strings.Repeat("a,", 33) + "]", "the limit is 32"},
		{"sources: {hub: {}}\nsupervisor: {sources: {hib: {enabled: false}}}", `line 2: supervisor.sources: there is no source "hib"; did you mean "hub"?`},
		{"sources: {a: {driver: registry}}", "needs a url"},
		{"sources: {a: {driver: registry, url: 'https://dotless'}}", "a dot or a port"},
		{"sources: {a: {driver: registry, queries: ['team/app:v1']}}", "not a repository"},
		{"sources: {a: {driver: dockerhub-namespace, queries: [team/app]}}", "not a namespace"},
		{"sources: {a: {driver: external, url: 'https://example.com'}}", "does not apply"},
		{"sources: &s {a: *s}", "alias contains itself"},
		{bomb, "aliases expanded"},
		{strings.Repeat("#", 1<<20+1), "larger than 1 MiB"},
	} {
		_, err := config.Parse([]byte(c.text))
		require.ErrorContains(t, err, c.expected)
	}
}

func TestParse_RejectsASecretWithoutQuotingIt(t *testing.T) {
	t.Parallel()
	for _, setting := range []string{
		"token: hunter2",
		"accounts: [{username: me, token: hunter2}]",
		"accounts: [{username: me, password: hunter2}]",
		"accounts: [{username: me, token:hunter2}]",
		"accounts: [{username: me, token_env: hunter2}]",
		"accounts: [{username: me, token_file: dckr_pat_hunter2}]",
		"accounts: [{username: me, password: *hunter2}]",
		"accounts: ['me:hunter2']",
		"accounts: [{me: hunter2}]",
		"url: https://me:hunter2@registry.example.com",
		"url: https://registry.example.com?token=hunter2",
	} {
		_, err := config.Parse([]byte("sources:\n  hub:\n    " + setting))
		require.ErrorContains(t, err, "line 3", setting)
		require.NotContains(t, err.Error(), "hunter2")
	}
}

// FuzzParse checks that whatever is accepted can be published or written, and read back.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{everyKey, string(config.Shipped()), "sources: {a: &a {queries: [1.10, null, 'a: b', '<<'], accounts: []}, b: {<<: [*a]}}\nsupervisor:"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		cfg, err := config.Parse(data)
		if err != nil {
			return
		}
		document, err := json.Marshal(cfg)
		require.NoError(t, err)
		var decoded config.Config
		require.NoError(t, json.Unmarshal(document, &decoded))
		require.Equal(t, cfg, &decoded)

		var file strings.Builder
		require.NoError(t, cfg.WriteYAML(&file))
		require.Equal(t, cfg, parse(t, file.String()))
	})
}
