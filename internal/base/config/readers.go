package config

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"

	"go.yaml.in/yaml/v3"
)

// scalar reads a single value through parse, whose error gets the line and key.
func scalar[T any](into *T, parse func(string) (T, error)) reader {
	return func(v value) error {
		switch {
		case v.node.Kind != yaml.ScalarNode:
			return v.errorf("expected a single value; quote text that contains `: ` or starts with [ or {")
		case v.node.Style&yaml.TaggedStyle != 0 && v.node.Tag != "!!str":
			return v.errorf("YAML reads a leading ! as a tag; quote the text")
		case strings.TrimSpace(v.node.Value) == "":
			return v.errorf("has no value")
		case strings.ContainsFunc(v.node.Value, unicode.IsControl):
			return v.errorf("contains a line break or another control character")
		case strings.ContainsAny(v.node.Value, "“”") || strings.HasPrefix(v.node.Value, "‘"):
			return v.errorf("has curly quotes, which YAML takes for part of the text; use straight ones")
		case strings.TrimSpace(v.node.Value) != v.node.Value:
			return v.errorf("starts or ends with a space, perhaps a non-breaking one")
		}
		parsed, err := parse(v.node.Value)
		if err != nil {
			return v.errorf("%v", err)
		}
		*into = parsed
		return nil
	}
}

// list reads at most limit distinct texts.
func list(into *[]string, limit int, parse func(string) (string, error)) reader {
	return func(v value) error {
		items, err := v.items(limit)
		if err != nil {
			return err
		}
		*into = nil
		seen := map[string]int{}
		for _, item := range items {
			var text string
			if err := scalar(&text, parse)(item); err != nil {
				return err
			}
			if line, isDuplicate := seen[text]; isDuplicate {
				return item.errorf("%s is already listed on line %d", quote(text), line)
			}
			seen[text] = item.node.Line
			*into = append(*into, text)
		}
		return nil
	}
}

// nonEmpty rejects an empty list, and otherwise leaves the value to read.
func nonEmpty(advice string, read reader) reader {
	return func(v value) error {
		if v.isEmpty() || v.node.Kind == yaml.SequenceNode && len(v.node.Content) == 0 {
			return v.errorf("is empty; %s", advice)
		}
		return read(v)
	}
}

func parseFilePath(text string) (string, error) {
	if text[0] == '~' || text[0] == '$' || strings.Contains(text, "${") {
		return "", errors.New("~ and variables are not expanded; write the path in full, or from the config file's directory")
	}
	return text, nil
}

func parseBoolean(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true", "yes", "on":
		return true, nil
	case "false", "no", "off":
		return false, nil
	}
	return false, fmt.Errorf("expected true or false, not %s", quote(text))
}

// newCountParser returns a parser of a whole number from 1 to limit.
func newCountParser(limit int) func(string) (int, error) {
	return func(text string) (int, error) {
		n, err := strconv.Atoi(text)
		if err != nil || n < 1 || n > limit {
			return 0, fmt.Errorf("expected a whole number from 1 to %d, not %s", limit, quote(text))
		}
		return n, nil
	}
}

// newDurationParser returns a parser of a duration from minimum to maximum.
func newDurationParser(minimum, maximum time.Duration) func(string) (time.Duration, error) {
	return func(text string) (time.Duration, error) {
		d, err := ParseDuration(text)
		if err != nil {
			return 0, fmt.Errorf("%w, not %s", err, quote(text))
		}
		if d < minimum || d > maximum {
			return 0, fmt.Errorf("expected a duration from %s to %dh, not %s", minimum, maximum/time.Hour, quote(text))
		}
		return d, nil
	}
}

// withZeroKeyword extends parse to accept word as the zero value.
func withZeroKeyword[T any](word string, parse func(string) (T, error)) func(string) (T, error) {
	return func(text string) (T, error) {
		var zero T
		if strings.EqualFold(text, word) {
			return zero, nil
		}
		parsed, err := parse(text)
		if err != nil {
			return zero, fmt.Errorf("%w (or write %s)", err, word)
		}
		return parsed, nil
	}
}

var errDuration = errors.New("expected a duration with its unit, such as 30s, 5m, 6h or 7d")

// ParseDuration is time.ParseDuration with days, which come first: 7d, 1d12h.
// A day is 24 hours. Negative durations are rejected.
func ParseDuration(text string) (time.Duration, error) {
	var days time.Duration
	if number, rest, found := strings.Cut(text, "d"); found {
		hours, err := time.ParseDuration(number + "h")
		if err != nil || strings.Trim(number, "0123456789.") != "" || hours > 100*365*time.Hour {
			return 0, errDuration
		}
		if days = 24 * hours; rest == "" {
			return days, nil
		}
		text = rest
	}
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 || days+d < 0 {
		return 0, errDuration
	}
	return days + d, nil
}
