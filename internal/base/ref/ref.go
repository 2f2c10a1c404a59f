// Package ref parses container references into one canonical form.
//
// Errors name the cause and never quote the input, so they are safe to log.
package ref

import (
	"errors"
	"fmt"
	"strings"
)

const (
	// DockerHub is the one name that all of Docker Hub's hosts share.
	DockerHub = "docker.io"
	// MaxTargetBytes bounds a target, which is part of an index key.
	MaxTargetBytes = 1024

	officialNamespace = "library/"
)

var (
	errEmpty   = errors.New("the target is empty")
	errTooLong = fmt.Errorf("the target is longer than %d bytes", MaxTargetBytes)
	errImageID = errors.New("this is a local image ID, which no registry can resolve; give REPOSITORY:TAG or REPOSITORY@DIGEST, or library/NAME for a Docker Hub repository with this name")
)

// Ref names a repository, one of its tags or one of its digests. Values from
// [Parse] are valid, and equal exactly when they name the same thing.
type Ref struct {
	text    string
	hostEnd int
	nameEnd int
}

// Parse accepts these forms: nginx, nginx:1.27,
// host:5000/team/app@sha256:…, with a docker:// or https:// prefix, or the URL of
// a Docker Hub page. Given both a tag and a digest, it keeps the digest. A
// reference that is canonical already costs no allocation.
func Parse(text string) (Ref, error) {
	text = strings.TrimSpace(text)
	if text == "" {
		return Ref{}, errEmpty
	}
	if len(text) > MaxTargetBytes {
		return Ref{}, errTooLong
	}
	if isImageID(text) {
		return Ref{}, errImageID
	}
	plain, err := convertURL(text)
	if err != nil {
		return Ref{}, err
	}
	name, suffix, err := cutVersion(plain)
	if err != nil {
		return Ref{}, err
	}
	host, path, err := cutHost(name)
	if err != nil {
		return Ref{}, err
	}
	path = qualifyPath(host, path)
	if err := checkPath(path); err != nil {
		return Ref{}, err
	}

	r := Ref{text: text, hostEnd: len(host), nameEnd: len(host) + 1 + len(path)}
	if !r.isCanonical(host, path, suffix) {
		r.text = host + "/" + path + suffix
	}
	if len(r.text) > MaxTargetBytes {
		return Ref{}, errTooLong
	}
	return r, nil
}

// isCanonical reports whether r.text is already the canonical concatenation of the parts.
func (r Ref) isCanonical(host, path, suffix string) bool {
	return len(r.text) == r.nameEnd+len(suffix) && r.text[r.hostEnd] == '/' &&
		r.Registry() == host && r.Repository() == path && r.text[r.nameEnd:] == suffix
}

// String is the canonical form: docker.io/library/nginx, followed by :tag or
// @digest if there is one.
func (r Ref) String() string { return r.text }

// Registry is the host, with its port if it has one.
func (r Ref) Registry() string { return r.text[:r.hostEnd] }

// Repository is the path within the registry, such as library/nginx.
func (r Ref) Repository() string { return strings.TrimPrefix(r.text[r.hostEnd:r.nameEnd], "/") }

// Name is the registry and the repository, such as docker.io/library/nginx.
func (r Ref) Name() string { return r.text[:r.nameEnd] }

// Tag is empty unless the reference names a tag and no digest.
func (r Ref) Tag() string { return r.getVersion(":") }

// Digest is empty unless the reference names a digest, such as sha256:….
func (r Ref) Digest() string { return r.getVersion("@") }

func (r Ref) getVersion(separator string) string {
	if v, ok := strings.CutPrefix(r.text[r.nameEnd:], separator); ok {
		return v
	}
	return ""
}

// isImageID reports whether text is an ID as `docker ps` prints it: 12 or 64 hexadecimal
// digits, or sha256: and 12. cutVersion rejects sha256: and 64.
func isImageID(text string) bool {
	digits, hasPrefix := strings.CutPrefix(text, "sha256:")
	return (len(digits) == 12 || len(digits) == 64 && !hasPrefix) && strings.Trim(digits, "0123456789abcdefABCDEF") == ""
}

// cutVersion splits text into a name and a canonical "", ":tag" or "@digest".
func cutVersion(text string) (name, suffix string, err error) {
	name = text
	if at := strings.IndexByte(text, '@'); at >= 0 {
		name = text[:at]
		if suffix, err = normalizeDigest(text[at:]); err != nil {
			return "", "", err
		}
	}
	colon := strings.LastIndexByte(name, ':')
	if colon <= strings.LastIndexByte(name, '/') {
		return name, suffix, nil
	}
	if suffix == "" {
		if _, err := normalizeDigest("@" + name); err == nil {
			return "", "", errors.New("a digest needs its repository, as in nginx@sha256:…")
		}
		suffix = name[colon:]
	}
	if err := checkTag(name[colon+1:]); err != nil {
		return "", "", err
	}
	return name[:colon], suffix, nil
}

// cutHost follows Docker's rule: the first component is a host only if it could
// not be a Docker Hub namespace.
func cutHost(name string) (host, path string, err error) {
	first, remainder, found := strings.Cut(name, "/")
	if !found || !hasHostSyntax(first) {
		return DockerHub, name, nil
	}
	host, err = Host(first)
	return host, remainder, err
}

// qualifyPath prefixes a Docker Hub official image with its namespace.
func qualifyPath(host, path string) string {
	if host == DockerHub && !strings.Contains(path, "/") {
		return officialNamespace + path
	}
	return path
}
