package config

import (
	"io"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

// WriteYAML writes a file that parses to c, with every default explicit.
func (c *Config) WriteYAML(w io.Writer) error {
	var sources, switches mapping
	for _, name := range c.SourceNames() {
		sources = append(sources, name, c.Sources[name].toMapping())
		if outer, listed := c.Supervisor.Sources[name]; listed {
			switches = append(switches, name, mapping{"enabled", outer.Enabled})
		}
	}
	encoder := yaml.NewEncoder(w)
	encoder.SetIndent(2)
	document := mapping{
		"scanners", c.convertScanners(),
		"reports", c.Reports.toMapping(), "retention", formatZeroAs("off", c.Retention),
		"notifications", c.notificationsToMapping(),
		"supervisor", mapping{"sources", switches},
		"sources", sources,
	}
	if err := encoder.Encode(document); err != nil {
		return err
	}
	return encoder.Close()
}

func (s Source) toMapping() mapping {
	m := mapping{"driver", s.Driver, "enabled", s.Enabled, "platform", s.Platform, "queries", s.Queries, "renamed_from", s.RenamedFrom}
	if s.Driver != DriverExternal {
		m = append(m, "url", s.URL, "allow_http", s.AllowHTTP, "ca_file", s.CAFile, "accounts", convertAccounts(s.Accounts), "resolver", s.Resolver.toMapping(),
			"exclude_repositories", s.ExcludeRepositories)
	}
	if len(s.Exceptions) > 0 {
		m = append(m, "exceptions", convertExceptions(s.Exceptions))
	}
	return append(m,
		"max_pages", s.MaxPages, "page_size", s.PageSize, "pass_interval", s.PassInterval, "deep_interval", s.DeepInterval,
		"requests_per_minute", s.RequestsPerMinute,
		"retry", mapping{"backoff_min", s.Retry.BackoffMin, "backoff_max", s.Retry.BackoffMax, "lease", s.Retry.Lease, "per_tick", s.Retry.PerTick},
		"scan", mapping{
			"max_attempts", s.Scan.MaxAttempts, "backoff_min", s.Scan.BackoffMin, "backoff_max", s.Scan.BackoffMax,
			"max_per_hour", formatZeroAs("unlimited", s.Scan.MaxPerHour), "rescan_interval", formatZeroAs("off", s.Scan.RescanInterval),
		})
}

func convertAccounts(accounts []Account) (list []mapping) {
	for _, a := range accounts {
		list = append(list, mapping{"username", a.Username, "username_env", a.UsernameEnv, "token_env", a.TokenEnv, "token_file", a.TokenFile})
	}
	return list
}

func (r Resolver) toMapping() mapping {
	var platforms any = r.ImagePlatforms
	if len(r.ImagePlatforms) == 0 {
		platforms = "all"
	}
	return mapping{
		"max_tags", formatZeroAs("all", r.MaxTags), "image_platforms", platforms, "include_tags", r.IncludeTags, "exclude_tags", r.ExcludeTags,
		"refresh_interval", formatZeroAs("off", r.RefreshInterval), "concurrency", r.Concurrency,
	}
}

func formatZeroAs[T int | time.Duration](word string, n T) any {
	if n == 0 {
		return word
	}
	return n
}

// mapping is alternating keys and values, which keep their order. A key whose value is
// the empty text is left out.
type mapping []any

// MarshalYAML implements [yaml.Marshaler].
func (m mapping) MarshalYAML() (any, error) {
	node := &yaml.Node{Kind: yaml.MappingNode}
	for i := 0; i < len(m); i += 2 {
		setting := m[i+1]
		if setting == "" {
			continue
		}
		if d, ok := setting.(time.Duration); ok {
			setting = strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(d.String())
		}
		var pair yaml.Node
		if err := pair.Encode([]any{m[i], setting}); err != nil {
			return nil, err
		}
		node.Content = append(node.Content, pair.Content...)
	}
	return node, nil
}
