package config

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"sort"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// knownToken matches access tokens of Docker Hub, GitHub and GitLab.
var knownToken = regexp.MustCompile(`dckr_[po]at_|\bgh[pos]_\w{20}|\bgithub_pat_\w{20}|\bglpat-[\w-]{20}`)

const secretAdvice = "secrets are never written in the config; name a variable with token_env or a file with token_file"

// parseDocument returns the root of the file's one YAML document.
func parseDocument(data []byte) (value, error) {
	text, err := decodeText(data)
	if err != nil {
		return value{}, err
	}
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	lines := strings.Split(text, "\n")
	if err := checkLines(lines); err != nil {
		return value{}, err
	}
	docs, err := decodeYAML(lines)
	if err != nil {
		return value{}, newSyntaxError(lines, err)
	}

	var root *yaml.Node
	for _, doc := range docs {
		if len(doc.Content) == 0 || (value{node: doc.Content[0]}).isEmpty() {
			continue
		}
		if root != nil {
			return value{}, fmt.Errorf("line %d: a second YAML document starts here; the config is one document", doc.Line)
		}
		root = doc.Content[0]
	}
	if root == nil {
		return value{}, errors.New("the config is empty; `weir config init` prints one to start from")
	}
	budget := expansionBudget{values: maxValues, bytes: maxExpandedBytes}
	if err := budget.consume(root, 0); err != nil {
		return value{}, err
	}
	return value{node: root}, checkFolding(root, lines)
}

func decodeYAML(lines []string) ([]*yaml.Node, error) {
	var docs []*yaml.Node
	for decoder := yaml.NewDecoder(strings.NewReader(strings.Join(lines, "\n") + "\n")); ; {
		doc := new(yaml.Node)
		if err := decoder.Decode(doc); errors.Is(err, io.EOF) {
			return docs, nil
		} else if err != nil {
			return nil, err
		}
		docs = append(docs, doc)
	}
}

var libraryPrefix = regexp.MustCompile(`^yaml: (line \d+: )?`)

// newSyntaxError names the line at which the file first has err. The library names the
// start of the enclosing block instead, which is often the top of the file.
func newSyntaxError(lines []string, err error) error {
	line := 1 + sort.Search(len(lines)-1, func(i int) bool {
		_, prefixErr := decodeYAML(lines[:i+1])
		return prefixErr != nil && prefixErr.Error() == err.Error()
	})
	message := libraryPrefix.ReplaceAllString(err.Error(), "")
	switch {
	case strings.HasPrefix(message, "unknown anchor"): // It quotes the file. An unquoted *-rc causes it.
		message = "it reads a leading * as an alias, and there is no such anchor; quote the text"
	case message == "did not find expected key", message == "mapping values are not allowed in this context":
		message += "; check the indentation and the quotes"
	}
	return fmt.Errorf("line %d: not valid YAML: %s", line, message)
}

// checkFolding rejects unquoted text that continues on the next line. That is how
// YAML reads a list item that is indented too far, or lacks its dash or comma.
// It consumes lines, so that many values on one line cost a single pass.
func checkFolding(n *yaml.Node, lines []string) error {
	if n.Kind == yaml.ScalarNode && n.Style == 0 && strings.Contains(n.Value, " ") {
		var isSingleLine bool
		if _, lines[n.Line-1], isSingleLine = strings.Cut(lines[n.Line-1], n.Value); !isSingleLine {
			return fmt.Errorf("line %d: YAML joins the next line to this value; check that line's indentation, and for a missing dash or comma", n.Line)
		}
	}
	for _, child := range n.Content {
		if err := checkFolding(child, lines); err != nil {
			return err
		}
	}
	return nil
}

// checkLines finds, before any message can quote it, a pasted token, and the
// characters that YAML would reject without naming them, or silently misread.
func checkLines(lines []string) error {
	for i, line := range lines {
		code, _, _ := strings.Cut(line, "#")
		content := strings.TrimLeftFunc(code, unicode.IsSpace)
		indent := code[:len(code)-len(content)]
		switch {
		case strings.ContainsFunc(line, isNotText):
			return fmt.Errorf("line %d: not UTF-8 text; save the file as UTF-8", i+1)
		case strings.ContainsAny(line, "\u2028\u2029") || strings.ContainsAny(code, "\u200b\u2060\ufeff"):
			return fmt.Errorf("line %d: has an invisible character, as text copied from a web page can; type the line again", i+1)
		case knownToken.MatchString(line):
			return fmt.Errorf("line %d: this looks like an access token; %s", i+1, secretAdvice)
		case strings.Trim(indent, " \t") != "" || strings.Contains(content, ":\u00a0"):
			return fmt.Errorf("line %d: has a non-breaking or other special space; use plain spaces", i+1)
		case strings.Contains(indent, "\t") && content != "":
			return fmt.Errorf("line %d: indented with a tab; YAML needs spaces", i+1)
		case strings.HasPrefix(content, "```"):
			return fmt.Errorf("line %d: a Markdown fence; remove it", i+1)
		}
	}
	return nil
}

func isNotText(r rune) bool { return r == utf8.RuneError || unicode.IsControl(r) && r != '\t' }

// expansionBudget is the remaining number of values and bytes for alias expansion.
type expansionBudget struct{ values, bytes int }

func (e *expansionBudget) consume(n *yaml.Node, depth int) error {
	e.values--
	e.bytes -= len(n.Value)
	switch {
	case depth > maxDepth:
		return fmt.Errorf("line %d: nested more than %d deep, or an alias contains itself", n.Line, maxDepth)
	case e.values < 0 || e.bytes < 0:
		return fmt.Errorf("line %d: with its aliases expanded the config has more than %d values or %d MiB", n.Line, maxValues, maxExpandedBytes>>20)
	case n.Alias != nil:
		return e.consume(n.Alias, depth+1)
	}
	for _, child := range n.Content {
		if err := e.consume(child, depth+1); err != nil {
			return err
		}
	}
	return nil
}
