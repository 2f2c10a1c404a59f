package ref

import (
	"errors"
	"net/netip"
	"strconv"
	"strings"
)

// The grammar is that of the OCI distribution specification. It is checked
// without regular expressions, which would dominate the CPU time of an admission.

const (
	maxPathBytes = 255
	maxTagBytes  = 128
)

var (
	errHost      = errors.New("the registry is not a host name with a dot or a port, such as registry.example.com or localhost:5000")
	errPath      = errors.New("a repository name is lower-case letters and digits, joined by . _ - or /")
	errPathCase  = errors.New("a repository name must be in lower case")
	errPathSpace = errors.New("a reference cannot contain spaces")
	errPathSize  = errors.New("the repository name is longer than 255 characters")
	errTag       = errors.New("a tag is 1 to 128 letters, digits, _ . or -, and does not start with . or -")
	errDigest    = errors.New("a digest is sha256: and 64 hexadecimal digits, or sha512: and 128")
)

// Host returns the form that a registry's host, with an optional port, has in a
// canonical reference.
func Host(text string) (string, error) {
	host := strings.ToLower(text)
	switch host {
	case DockerHub, "index.docker.io", "registry-1.docker.io", "registry.hub.docker.com":
		return DockerHub, nil
	}
	name := host
	if colon := strings.LastIndexByte(host, ':'); colon > strings.LastIndexByte(host, ']') {
		name = host[:colon]
		if _, err := strconv.ParseUint(host[colon+1:], 10, 16); err != nil {
			return "", errHost
		}
	}
	if !hasHostSyntax(host) || !isDomain(name) && !isBracketedIPv6(name) {
		return "", errHost
	}
	return host, nil
}

func hasHostSyntax(text string) bool {
	return strings.IndexByte(text, '.') >= 0 || strings.IndexByte(text, ':') >= 0 || strings.EqualFold(text, "localhost")
}

func isDomain(name string) bool {
	for label := range strings.SplitSeq(name, ".") {
		if label == "" || !isLowerOrDigit(label[0]) || !isLowerOrDigit(label[len(label)-1]) {
			return false
		}
		for i := range len(label) {
			if c := label[i]; !isLowerOrDigit(c) && c != '-' && c != '_' {
				return false
			}
		}
	}
	return true
}

func isBracketedIPv6(name string) bool {
	if len(name) < 2 || name[0] != '[' || name[len(name)-1] != ']' {
		return false
	}
	addr, err := netip.ParseAddr(name[1 : len(name)-1])
	return err == nil && addr.Is6() && addr.Zone() == ""
}

// IsRepository reports whether path can name a repository within a registry.
func IsRepository(path string) bool { return checkPath(path) == nil }

// IsTag reports whether text can be a tag.
func IsTag(text string) bool { return checkTag(text) == nil }

func checkPath(path string) error {
	if len(path) > maxPathBytes {
		return errPathSize
	}
	separatorStart := 0
	for i := range len(path) {
		switch c := path[i]; {
		case isLowerOrDigit(c):
			if separatorStart < i && (separatorStart == 0 || !isSeparator(path[separatorStart:i])) {
				return errPath
			}
			separatorStart = i + 1
		case 'A' <= c && c <= 'Z':
			return errPathCase
		case c == ' ' || c == '\t':
			return errPathSpace
		}
	}
	if path == "" || separatorStart != len(path) {
		return errPath
	}
	return nil
}

func isSeparator(text string) bool {
	return text == "/" || text == "." || text == "_" || text == "__" || strings.Trim(text, "-") == ""
}

func checkTag(tag string) error {
	if tag == "" || len(tag) > maxTagBytes || tag[0] == '.' || tag[0] == '-' {
		return errTag
	}
	for i := range len(tag) {
		if c := tag[i]; !isLowerOrDigit(c) && (c < 'A' || c > 'Z') && c != '_' && c != '.' && c != '-' {
			return errTag
		}
	}
	return nil
}

// normalizeDigest checks "@algorithm:hex" and returns it in lower case.
func normalizeDigest(text string) (string, error) {
	if isDigest(text) {
		return text, nil
	}
	if lower := strings.ToLower(text); isDigest(lower) {
		return lower, nil
	}
	return "", errDigest
}

func isDigest(text string) bool {
	algorithm, digits, _ := strings.Cut(text, ":")
	if (algorithm != "@sha256" || len(digits) != 64) && (algorithm != "@sha512" || len(digits) != 128) {
		return false
	}
	// One bit per character from '0' to 'f': a branch on digit or letter would be
	// mispredicted for every third character of a hash.
	const hexDigits uint64 = 0x3ff | 0x3f<<('a'-'0')
	valid := uint64(1)
	for i := range len(digits) {
		valid &= hexDigits >> (digits[i] - '0')
	}
	return valid == 1
}

func isLowerOrDigit(c byte) bool { return 'a' <= c && c <= 'z' || '0' <= c && c <= '9' }
