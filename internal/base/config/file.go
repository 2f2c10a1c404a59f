package config

import (
	"fmt"
	"io"
	"os"
	"path/filepath"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Load parses the file at path. A relative token_file or ca_file is resolved from
// the file's directory, since the processes that read it may run anywhere.
func Load(path string) (*Config, error) {
	text, directory, err := ReadFile(path)
	if err != nil {
		return nil, err
	}
	cfg, err := Parse([]byte(text))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	cfg.ResolvePaths(directory)
	return cfg, nil
}

// ReadFile returns a config file's text as UTF-8, and its absolute directory.
func ReadFile(path string) (text, directory string, err error) {
	data, err := readBytes(path)
	if err != nil {
		return "", "", fmt.Errorf("read the config: %w", err)
	}
	if text, err = decodeText(data); err != nil {
		return "", "", fmt.Errorf("%s: %w", path, err)
	}
	if directory, err = filepath.Abs(filepath.Dir(path)); err != nil {
		return "", "", fmt.Errorf("locate the config: %w", err)
	}
	return text, directory, nil
}

// ResolvePaths makes each relative token_file and ca_file absolute, from directory,
// and returns the paths that it changed.
func (c *Config) ResolvePaths(directory string) (resolved []string) {
	resolve := func(path *string) {
		if *path != "" && !filepath.IsAbs(*path) {
			*path = filepath.Join(directory, *path)
			resolved = append(resolved, *path)
		}
	}
	for _, name := range c.SourceNames() {
		source := c.Sources[name]
		resolve(&source.CAFile)
		for i := range source.Accounts {
			resolve(&source.Accounts[i].TokenFile)
		}
		c.Sources[name] = source
	}
	return resolved
}

// readBytes stops one byte past the limit, which is enough for decodeText to reject.
func readBytes(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, maxFileBytes+1))
}

// decodeText reads UTF-8, or the encoding that a byte order mark specifies.
func decodeText(data []byte) (string, error) {
	if len(data) > maxFileBytes {
		return "", fmt.Errorf("the file is larger than %d MiB", maxFileBytes>>20)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)
	return string(text), err
}
