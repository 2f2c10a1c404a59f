package podlist

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"regexp"

	"go.yaml.in/yaml/v3"
)

// maxYAMLLineBytes exceeds the size limit of a Kubernetes object.
const maxYAMLLineBytes = 4 << 20

var (
	itemsKey          = regexp.MustCompile(`^items:\s*(#.*)?$`)
	documentSeparator = regexp.MustCompile(`^(---|\.\.\.)\s*(#.*)?$`)
)

// yamlDocument splits a document's top-level items sequence by indentation, because the
// YAML library holds a whole document in memory at many times its size.
type yamlDocument struct {
	collector *collector
	// envelope is the lines outside the sequence, and item is those of the current element.
	envelope, item []byte
	inItems        bool
	hasItems       bool
	// itemPrefix is the indentation and hyphen that start an element.
	itemPrefix []byte
	// lastPhase is the status.phase of the last pod.
	lastPhase string
}

// readYAML reads one or more documents, each a list or a pod.
func readYAML(in io.Reader, c *collector) error {
	lines := bufio.NewScanner(in)
	lines.Buffer(nil, maxYAMLLineBytes)
	document := &yamlDocument{collector: c}
	for lines.Scan() {
		var err error
		if documentSeparator.Match(lines.Bytes()) {
			err, document = document.finish(), &yamlDocument{collector: c}
		} else {
			err = document.addLine(lines.Bytes())
		}
		if err != nil {
			return err
		}
	}
	if err := lines.Err(); err != nil {
		return fmt.Errorf("read YAML: %w", err)
	}
	return document.finish()
}

func (d *yamlDocument) addLine(line []byte) error {
	content := bytes.TrimLeft(line, " \t")
	if len(content) == 0 || line[0] == '#' {
		return nil
	}
	if d.inItems && d.itemPrefix == nil && content[0] == '-' {
		d.itemPrefix = bytes.Clone(line[:len(line)-len(content)+1])
	}
	startsItem := d.itemPrefix != nil && bytes.HasPrefix(line, d.itemPrefix)
	isTopLevelKey := len(content) == len(line) && !startsItem
	if startsItem || isTopLevelKey {
		if err := d.flushItem(); err != nil {
			return err
		}
	}
	if isTopLevelKey {
		d.inItems, d.itemPrefix = itemsKey.Match(line), nil
		d.hasItems = d.hasItems || d.inItems
	}
	if d.inItems && !isTopLevelKey {
		d.item = append(append(d.item, line...), '\n')
	} else {
		d.envelope = append(append(d.envelope, line...), '\n')
	}
	return nil
}

func (d *yamlDocument) flushItem() error {
	var pods []pod
	if err := yaml.Unmarshal(d.item, &pods); err != nil {
		return fmt.Errorf("item %d is truncated or not a pod: %w", d.collector.podCount+1, err)
	}
	d.item = d.item[:0]
	return d.addPods(pods)
}

func (d *yamlDocument) addPods(pods []pod) error {
	for i := range pods {
		if err := d.collector.addPod(&pods[i]); err != nil {
			return err
		}
		d.lastPhase = pods[i].Status.Phase
	}
	return nil
}

// finish rejects a truncated document. YAML has no closing token, but kubectl sorts keys:
// a list's kind follows its items, and a pod's phase follows its container statuses.
func (d *yamlDocument) finish() error {
	if len(d.envelope) == 0 {
		return nil
	}
	var document struct {
		Pod pod `yaml:",inline"`
		// Items is set only for a sequence in flow style, such as [].
		Items *[]pod `yaml:"items"`
	}
	if err := yaml.Unmarshal(d.envelope, &document); err != nil {
		return fmt.Errorf("the YAML is truncated or invalid: %w", err)
	}
	if document.Pod.Kind == "" {
		return fmt.Errorf("%w: the YAML has no top-level kind, which kubectl writes after the items", errTruncated)
	}
	if err := d.flushItem(); err != nil {
		return err
	}
	if document.Items != nil {
		if err := d.addPods(*document.Items); err != nil {
			return err
		}
	}
	if document.Pod.Kind == "Pod" && document.Pod.Status.Phase == "" || d.inItems && d.lastPhase == "" {
		return fmt.Errorf("%w: the last pod has no status.phase", errTruncated)
	}
	return d.collector.addDocument(&document.Pod, d.hasItems || document.Items != nil)
}
