package config

import (
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

// ScannerSettings are the optional settings of one scanner.
type ScannerSettings struct {
	// Input names the scanner whose report this one reads instead of the image.
	Input string `json:"input,omitempty"`
	// RescanInterval, unless nil, replaces each source's scan.rescan_interval; 0 means off.
	RescanInterval *time.Duration `json:"rescan_interval,omitempty"`
}

func (c *Config) readScanners(v value) error {
	items, err := v.items(maxScanners)
	if err != nil {
		return err
	}
	c.Scanners = nil
	for _, item := range items {
		name, settings, err := readScanner(item)
		if err != nil {
			return err
		}
		// A scanner's name becomes a directory, and some file systems ignore case.
		switch index := slices.IndexFunc(c.Scanners, func(other string) bool { return strings.EqualFold(other, name) }); {
		case index >= 0 && c.Scanners[index] == name:
			return item.errorf("%s is already listed on line %d", quote(name), items[index].node.Line)
		case index >= 0:
			return item.errorf("%s and %s differ only in case", quote(c.Scanners[index]), quote(name))
		}
		c.Scanners = append(c.Scanners, name)
		if settings != (ScannerSettings{}) {
			if c.ScannerSettings == nil {
				c.ScannerSettings = map[string]ScannerSettings{}
			}
			c.ScannerSettings[name] = settings
		}
	}
	for index, name := range c.Scanners {
		if err := c.checkChain(name, findInputValue(items[index])); err != nil {
			return err
		}
	}
	return nil
}

// readScanner reads a name, or a mapping with a name.
func readScanner(item value) (name string, settings ScannerSettings, err error) {
	if item.node.Kind != yaml.MappingNode {
		err = scalar(&name, parseName)(item)
		return name, settings, err
	}
	err = fields{
		"name":  scalar(&name, parseName),
		"input": scalar(&settings.Input, parseName),
		"rescan_interval": func(v value) error {
			settings.RescanInterval = new(time.Duration)
			return scalar(settings.RescanInterval, withZeroKeyword("off", parseInterval))(v)
		},
	}.read(item)
	if err == nil && name == "" {
		err = item.errorf("has no name; expected a scanner such as {name: grype, input: syft}")
	}
	return name, settings, err
}

// findInputValue returns the value of item's input key, or item if it has none.
func findInputValue(item value) value {
	entries, _ := item.entries()
	for _, e := range entries {
		if e.name() == "input" {
			return e.value
		}
	}
	return item
}

// checkChain rejects an unknown input of the scanner name, and a cycle through it. The error has the line of input.
func (c *Config) checkChain(name string, input value) error {
	if inputName := c.ScannerSettings[name].Input; inputName != "" && !slices.Contains(c.Scanners, inputName) {
		return input.errorf("unknown scanner %s; %s", quote(inputName), suggestChoice(inputName, c.Scanners))
	}
	chain := []string{name}
	for next := c.ScannerSettings[name].Input; next != "" && len(chain) <= len(c.Scanners); next = c.ScannerSettings[next].Input {
		if chain = append(chain, next); next == name {
			return input.errorf("the inputs form a cycle: %s", strings.Join(chain, " reads "))
		}
	}
	return nil
}

// convertScanners returns the list that readScanners reads: names and mappings.
func (c *Config) convertScanners() (list []any) {
	for _, name := range c.Scanners {
		settings, hasSettings := c.ScannerSettings[name]
		if !hasSettings {
			list = append(list, name)
			continue
		}
		item := mapping{"name", name, "input", settings.Input}
		if settings.RescanInterval != nil {
			item = append(item, "rescan_interval", formatZeroAs("off", *settings.RescanInterval))
		}
		list = append(list, item)
	}
	return list
}
