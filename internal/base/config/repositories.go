package config

import (
	"fmt"
	"path"
	"regexp"
	"strings"
)

// MatchRepository is path.Match, except that a final ** also matches any further components.
func MatchRepository(pattern, name string) bool {
	if strings.HasSuffix(pattern, "**") {
		parts := strings.Split(name, "/")
		name = strings.Join(parts[:min(len(parts), strings.Count(pattern, "/")+1)], "/")
	}
	matched, _ := path.Match(pattern, name) // The configuration holds only valid patterns.
	return matched
}

// FindQuery returns the first query whose listing would contain the repository path, or
// "". It returns "" for a search, whose results only the provider knows.
func (s Source) FindQuery(repository string) string {
	for _, query := range s.Queries {
		if s.Driver == DriverRegistry && MatchRepository(query, repository) || s.Driver == DriverHubNamespace && path.Dir(repository) == query {
			return query
		}
	}
	return ""
}

// convertExclusions returns the value of [Source.ExcludePattern].
func (s Source) convertExclusions() string {
	if len(s.ExcludeRepositories) == 0 {
		return ""
	}
	alternatives := make([]string, len(s.ExcludeRepositories))
	for i, pattern := range s.ExcludeRepositories {
		alternatives[i] = convertGlob(pattern)
	}
	return "^[^/]+/(?:" + strings.Join(alternatives, "|") + ")(?:[:@]|$)"
}

var (
	globToken = regexp.MustCompile(`\[[^]]*]|\*\*|[*?.]`)
	globClass = regexp.MustCompile(`^\[\^?(?:[a-z]-[a-z]|[0-9]-[0-9]|[a-z0-9._])+]$`)
)

func convertGlob(pattern string) string {
	return globToken.ReplaceAllStringFunc(pattern, func(token string) string {
		switch token {
		case "**":
			return "[^:@]*"
		case "*":
			return "[^/:@]*"
		case "?":
			return "[^/:@]"
		case ".":
			return `\.`
		}
		return strings.Replace(token, "[^", "[^/:@", 1)
	})
}

// parseExclusion accepts the patterns of a registry's queries, with plain character ranges.
func parseExclusion(text string) (string, error) {
	if _, err := parseRepositoryPattern(text); err != nil {
		return "", err
	}
	for _, token := range globToken.FindAllString(text, -1) {
		if _, err := regexp.Compile(convertGlob(token)); err != nil || token[0] == '[' && !globClass.MatchString(token) {
			return "", fmt.Errorf("%s has an invalid range; expected one such as [a-z] or [^0-9]", quote(text))
		}
	}
	return text, nil
}

// checkExclusions rejects a pattern that no repository of the source can match.
func (s Source) checkExclusions() error {
	for _, pattern := range s.ExcludeRepositories {
		if remainder, found := strings.CutPrefix(pattern, s.RegistryHost()+"/"); found {
			return fmt.Errorf("the exclude_repositories pattern %s repeats the registry's host; write %s", quote(pattern), quote(remainder))
		}
		if s.Driver != DriverRegistry && !strings.Contains(pattern, "/") && !strings.HasSuffix(pattern, "**") {
			return fmt.Errorf("the exclude_repositories pattern %s has no namespace; write %s or %s", quote(pattern), quote("library/"+pattern), quote(pattern+"/*"))
		}
	}
	return nil
}

// checkRenames requires each renamed_from to name a source that is absent from the
// config, and that no other source takes over.
func (c *Config) checkRenames() error {
	newNames := map[string]string{}
	for _, name := range c.SourceNames() {
		oldName := c.Sources[name].RenamedFrom
		if _, isConfigured := c.Sources[oldName]; isConfigured {
			return fmt.Errorf("sources.%s.renamed_from: the config still has a source %s; remove that source or this key", name, quote(oldName))
		}
		if other, isTaken := newNames[oldName]; isTaken && oldName != "" {
			return fmt.Errorf("sources.%s.renamed_from: the source %s is already renamed from %s", name, other, quote(oldName))
		}
		newNames[oldName] = name
	}
	return nil
}
