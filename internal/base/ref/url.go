package ref

import (
	"errors"
	"strings"
)

var (
	errScheme  = errors.New("only docker://, https:// and http:// can prefix a reference")
	errURL     = errors.New("the URL does not name a registry and a repository")
	errHubPage = errors.New("this Docker Hub page is not a repository's, such as https://hub.docker.com/_/nginx or https://hub.docker.com/r/grafana/loki")
)

// convertURL rewrites a URL as a plain reference, and returns other text as it is.
func convertURL(text string) (string, error) {
	scheme, remainder, isURL := strings.Cut(text, "://")
	if !isURL {
		remainder = text
	}
	host, path, _ := strings.Cut(remainder, "/")
	switch {
	case strings.EqualFold(host, "hub.docker.com"),
		strings.EqualFold(host, "registry.hub.docker.com") && (strings.HasPrefix(path, "_/") || strings.HasPrefix(path, "r/")):
		return convertHubPage(path)
	case !isURL || strings.EqualFold(scheme, "docker") || strings.EqualFold(scheme, "docker-pullable"):
		return remainder, nil
	case !strings.EqualFold(scheme, "https") && !strings.EqualFold(scheme, "http"):
		return "", errScheme
	case path == "" || !hasHostSyntax(host):
		return "", errURL
	default:
		return strings.TrimSuffix(remainder, "/"), nil
	}
}

// convertHubPage returns the repository in the path of a Docker Hub web page.
func convertHubPage(path string) (string, error) {
	if end := strings.IndexAny(path, "?#"); end >= 0 {
		path = path[:end]
	}
	switch segments := strings.Split(path, "/"); {
	case len(segments) >= 2 && segments[0] == "_":
		return DockerHub + "/" + officialNamespace + segments[1], nil
	case len(segments) >= 3 && segments[0] == "r":
		return DockerHub + "/" + segments[1] + "/" + segments[2], nil
	case len(segments) >= 4 && segments[0] == "repository" && segments[1] == "docker":
		return DockerHub + "/" + segments[2] + "/" + segments[3], nil
	default:
		return "", errHubPage
	}
}
