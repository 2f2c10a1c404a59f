package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// value is a node of the file. Values are read from YAML's syntax tree rather
// than decoded into structs, so that every error has a line, and text stays as
// it was typed whatever type YAML would give it.
type value struct {
	node *yaml.Node
	// path is the key path of the node, such as sources.dockerhub.retry.
	path string
}

// reader checks a value and stores it.
type reader func(value) error

// fields gives the reader for each key that a mapping may have.
type fields map[string]reader

// entry is one key of a mapping and its value.
type entry struct{ key, value value }

func (e entry) name() string { return e.key.node.Value }

func (v value) errorf(format string, args ...any) error {
	location := fmt.Sprintf("line %d: ", v.node.Line)
	if v.path != "" {
		location += v.path + ": "
	}
	return fmt.Errorf("%s%s", location, fmt.Sprintf(format, args...))
}

func (v value) child(n *yaml.Node) value {
	if n.Alias != nil {
		n = n.Alias
	}
	return value{node: n, path: v.path}
}

// isEmpty reports whether v is an empty, unquoted scalar.
func (v value) isEmpty() bool {
	return v.node.Kind == yaml.ScalarNode && v.node.Value == "" && v.node.Style == 0
}

// entries lists a mapping, followed by what its merge key (<<) adds.
func (v value) entries() ([]entry, error) {
	if v.isEmpty() {
		return nil, nil
	}
	if v.node.Kind != yaml.MappingNode {
		return nil, v.errorf("expected keys and values, each written as `key: value`")
	}
	var own, merged []entry
	seen := map[string]int{}
	for pair := range slices.Chunk(v.node.Content, 2) {
		e := entry{key: v.child(pair[0]), value: v.child(pair[1])}
		if e.key.node.Kind != yaml.ScalarNode {
			return nil, e.key.errorf("a key must be plain text")
		}
		if line, isDuplicate := seen[e.name()]; isDuplicate {
			return nil, e.key.errorf("this key is already set on line %d", line)
		}
		seen[e.name()] = e.key.node.Line
		if e.key.node.ShortTag() == "!!merge" {
			var err error
			if merged, err = e.value.mergedEntries(); err != nil {
				return nil, err
			}
			continue
		}
		own = append(own, e)
	}
	for _, e := range merged {
		if _, overridden := seen[e.name()]; !overridden {
			seen[e.name()] = e.key.node.Line
			own = append(own, e)
		}
	}
	for i := range own {
		own[i].value.path = strings.TrimPrefix(v.path+"."+own[i].name(), ".")
	}
	return own, nil
}

func (v value) mergedEntries() ([]entry, error) {
	if v.node.Kind != yaml.SequenceNode {
		return v.entries()
	}
	var all []entry
	for _, n := range v.node.Content {
		entries, err := v.child(n).entries()
		if err != nil {
			return nil, err
		}
		all = append(all, entries...)
	}
	return all, nil
}

// items lists a sequence of at most limit values.
func (v value) items(limit int) ([]value, error) {
	if v.isEmpty() {
		return nil, v.errorf("has no value; write [] for an empty list")
	}
	if v.node.Kind != yaml.SequenceNode {
		return nil, v.errorf("expected a list, written as [a, b] or with one `- item` per line")
	}
	if len(v.node.Content) > limit {
		return nil, v.errorf("has %d entries; the limit is %d", len(v.node.Content), limit)
	}
	items := make([]value, len(v.node.Content))
	for i, n := range v.node.Content {
		items[i] = v.child(n)
	}
	return items, nil
}

// read passes each entry of the mapping v to its reader.
func (f fields) read(v value) error {
	entries, err := v.entries()
	if err != nil {
		return err
	}
	for _, e := range entries {
		read, known := f[e.name()]
		if !known {
			return f.newUnknownKeyError(e)
		}
		if err := read(e.value); err != nil {
			return err
		}
	}
	return nil
}

func (f fields) newUnknownKeyError(e entry) error {
	if slices.Contains([]string{"token", "password", "secret"}, strings.ToLower(e.name())) {
		return e.key.errorf("unknown key %q; %s", e.name(), secretAdvice)
	}
	return e.key.errorf("unknown key %s; %s", quote(e.name()), suggestChoice(e.name(), slices.Sorted(maps.Keys(f))))
}

// quote escapes text and truncates it to 64 characters for an error message.
func quote(text string) string { return fmt.Sprintf("%.64q", text) }
