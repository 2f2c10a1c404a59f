package config

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/weirq/weir/internal/base/ref"
)

func readSource(name string, v value) (Source, error) {
	named, err := readAhead(v, "driver", parseDriver)
	if err != nil {
		return Source{}, err
	}
	s := newDefaultSource(name, cmp.Or(named, DriverHubSearch))
	if s.AllowHTTP, err = readAhead(v, "allow_http", parseBoolean); err != nil {
		return Source{}, err
	}
	keys := fields{
		"driver":               scalar(&s.Driver, parseDriver),
		"enabled":              scalar(&s.Enabled, parseBoolean),
		"platform":             scalar(&s.Platform, parseName),
		"url":                  scalar(&s.URL, s.parseURL),
		"allow_http":           scalar(&s.AllowHTTP, parseBoolean),
		"ca_file":              scalar(&s.CAFile, parseFilePath),
		"accounts":             s.readAccounts,
		"queries":              list(&s.Queries, maxQueries, s.parseQuery),
		"exclude_repositories": list(&s.ExcludeRepositories, maxExclusions, parseExclusion),
		"renamed_from":         scalar(&s.RenamedFrom, parseName),
		"max_pages":            scalar(&s.MaxPages, newCountParser(maxPages)),
		"page_size":            scalar(&s.PageSize, newCountParser(maxPageSize)),
		"pass_interval":        scalar(&s.PassInterval, newDurationParser(0, maxDuration)),
		"deep_interval":        scalar(&s.DeepInterval, newDurationParser(time.Millisecond, maxDeepInterval)),
		"requests_per_minute":  scalar(&s.RequestsPerMinute, newCountParser(maxCount)),
		"retry":                s.Retry.read,
		"resolver":             s.Resolver.read,
		"scan":                 s.Scan.read,
		"exceptions":           s.readExceptions,
	}
	if s.Driver == DriverExternal {
		for _, key := range []string{"url", "allow_http", "ca_file", "accounts", "exceptions", "resolver", "exclude_repositories"} {
			keys[key] = func(v value) error {
				return v.errorf("does not apply to an external source, which contacts nothing")
			}
		}
	}
	if err := keys.read(v); err != nil {
		return Source{}, err
	}
	if err := cmp.Or(s.checkEndpoint(named != ""), s.checkExclusions()); err != nil {
		return Source{}, v.errorf("%v", err)
	}
	s.ExcludePattern = s.convertExclusions()
	return s, nil
}

// checkEndpoint checks the url against the other keys.
func (s *Source) checkEndpoint(driverNamed bool) error {
	switch {
	case s.Driver == DriverRegistry && s.URL == "":
		return errors.New("a registry needs a url, such as https://registry.example.com")
	case !driverNamed && s.URL != defaultHubURL && (strings.HasPrefix(s.URL, "https:") || s.AllowHTTP):
		// Forgetting the driver would send the Docker Hub token to one's registry.
		return fmt.Errorf("has a url of its own but no driver; add `driver: %s`, or `driver: %s` if that host should get your Docker Hub account", DriverRegistry, DriverHubSearch)
	case s.Driver == DriverRegistry:
		for _, exception := range s.Exceptions {
			if path, found := strings.CutPrefix(exception.Repository, s.RegistryHost()+"/"); found {
				return fmt.Errorf("the exception for %s repeats the registry's host; write %s", quote(exception.Repository), quote(path))
			}
		}
		for _, query := range s.Queries {
			if path, found := strings.CutPrefix(query, s.RegistryHost()+"/"); found {
				return fmt.Errorf("the query %s repeats the registry's host; write %s", quote(query), quote(path))
			}
		}
	}
	return nil
}

// readAhead reads a key that decides the defaults or the validity of other keys. It
// returns the zero value if the key is absent.
func readAhead[T any](v value, key string, parse func(string) (T, error)) (result T, err error) {
	entries, err := v.entries()
	if i := slices.IndexFunc(entries, func(e entry) bool { return e.name() == key }); i >= 0 {
		err = scalar(&result, parse)(entries[i].value)
	}
	return result, err
}

func parseDriver(text string) (string, error) {
	return newChoiceParser("driver", DriverHubSearch, DriverHubNamespace, DriverRegistry, DriverExternal)(text)
}

// parseURL never quotes the URL, which may hold a password.
func (s *Source) parseURL(text string) (string, error) {
	u, err := url.Parse(text)
	switch {
	case strings.Contains(text, "@"):
		return "", fmt.Errorf("a URL cannot carry credentials; %s", secretAdvice)
	case err != nil || u.Hostname() == "" || u.Scheme != "https" && u.Scheme != "http":
		return "", errors.New("expected a URL such as https://registry.example.com")
	case u.RawQuery != "" || u.Fragment != "" || strings.Trim(u.Path, "/") != "":
		return "", errors.New("the URL must end after the host and port; repositories and namespaces go in queries")
	case u.Scheme == "http" && !isLoopback(u.Hostname()) && !s.AllowHTTP:
		return "", errors.New("plain http is only for loopback; use https, with ca_file for a private authority, or set `allow_http: true` to send credentials unencrypted")
	}
	if s.Driver == DriverRegistry {
		if _, err := ref.Host(u.Host); err != nil {
			return "", err
		}
	}
	return u.Scheme + "://" + strings.ToLower(u.Host), nil
}

func isLoopback(host string) bool {
	addr, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && addr.IsLoopback()
}

var namespacePattern = regexp.MustCompile(`^[a-z0-9][a-z0-9._-]*$`)

func (s *Source) parseQuery(text string) (string, error) {
	if err := ref.CheckQuery(text); err != nil {
		return "", err
	}
	switch {
	case strings.HasPrefix(text, ref.OperationalPrefix):
		return "", fmt.Errorf("the prefix %s is reserved for operational work", ref.OperationalPrefix)
	case s.Driver == DriverHubNamespace && !namespacePattern.MatchString(text):
		return "", fmt.Errorf("%s is not a namespace: give a user or organisation in lower case, such as library", quote(text))
	case s.Driver == DriverRegistry:
		return parseRepositoryPattern(text)
	}
	return text, nil
}

func parseInterval(text string) (time.Duration, error) {
	return newDurationParser(time.Millisecond, maxDuration)(text)
}

func (r *Retry) read(v value) error {
	return readWithBackoff(v, &r.BackoffMin, &r.BackoffMax, fields{
		"lease":    scalar(&r.Lease, newDurationParser(time.Millisecond, day)),
		"per_tick": scalar(&r.PerTick, newCountParser(maxPerTick)),
	})
}

func (s *Scan) read(v value) error {
	return readWithBackoff(v, &s.BackoffMin, &s.BackoffMax, fields{
		"max_attempts":    scalar(&s.MaxAttempts, newCountParser(maxAttempts)),
		"max_per_hour":    scalar(&s.MaxPerHour, withZeroKeyword("unlimited", newCountParser(maxCount))),
		"rescan_interval": scalar(&s.RescanInterval, withZeroKeyword("off", parseInterval)),
	})
}

// readWithBackoff reads a mapping that has a backoff range besides its other keys.
func readWithBackoff(v value, minimum, maximum *time.Duration, keys fields) error {
	keys["backoff_min"] = scalar(minimum, parseInterval)
	keys["backoff_max"] = scalar(maximum, parseInterval)
	if err := keys.read(v); err != nil {
		return err
	}
	if *minimum > *maximum {
		return v.errorf("backoff_min (%s) is longer than backoff_max (%s)", *minimum, *maximum)
	}
	return nil
}

func (r *Resolver) read(v value) error {
	return fields{
		"max_tags":         scalar(&r.MaxTags, withZeroKeyword("all", newCountParser(maxCount))),
		"image_platforms":  nonEmpty("list some platforms or write all", r.readImagePlatforms),
		"include_tags":     list(&r.IncludeTags, maxPatterns, parseTagPattern),
		"exclude_tags":     list(&r.ExcludeTags, maxPatterns, parseTagPattern),
		"refresh_interval": scalar(&r.RefreshInterval, withZeroKeyword("off", parseInterval)),
		"concurrency":      scalar(&r.Concurrency, newCountParser(maxConcurrency)),
	}.read(v)
}

func (r *Resolver) readImagePlatforms(v value) error {
	if v.node.Kind == yaml.ScalarNode && strings.EqualFold(v.node.Value, "all") {
		r.ImagePlatforms = nil
		return nil
	}
	return list(&r.ImagePlatforms, maxPatterns, parseImagePlatform)(v)
}
