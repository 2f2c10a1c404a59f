package config

import (
	"errors"
	"fmt"
	"regexp"
)

// Parse reads a configuration file. It rejects anything that it does not
// understand, with the line and the cause.
func Parse(data []byte) (*Config, error) {
	root, err := parseDocument(data)
	if err != nil {
		return nil, err
	}
	cfg := &Config{Scanners: []string{defaultScanner}}
	var switches []entry
	err = fields{
		"scanners":      nonEmpty("name at least one scanner", cfg.readScanners),
		"sources":       cfg.readSources,
		"reports":       cfg.Reports.read,
		"retention":     scalar(&cfg.Retention, withZeroKeyword("off", parseInterval)),
		"notifications": cfg.readNotifications,
		"supervisor": fields{"sources": func(v value) (err error) {
			switches, err = v.entries()
			return err
		}}.read,
	}.read(root)
	if err != nil {
		return nil, err
	}
	if len(cfg.Sources) == 0 {
		return nil, errors.New("the config has no sources; `weir config init` prints one to start from")
	}
	if err := cfg.checkRenames(); err != nil {
		return nil, err
	}
	if err := cfg.readSwitches(switches); err != nil {
		return nil, err
	}
	return cfg, nil
}

func (c *Config) readSources(v value) error {
	entries, err := v.entries()
	if err != nil {
		return err
	}
	if len(entries) > maxSources {
		return v.errorf("has %d entries; the limit is %d", len(entries), maxSources)
	}
	c.Sources = make(map[string]Source, len(entries))
	for _, e := range entries {
		var name string
		if err := scalar(&name, parseName)(e.key); err != nil {
			return err
		}
		if c.Sources[name], err = readSource(name, e.value); err != nil {
			return err
		}
	}
	return nil
}

// readSwitches rejects an unknown source name, since a typo would leave the intended source enabled.
func (c *Config) readSwitches(entries []entry) error {
	for _, e := range entries {
		if _, known := c.Sources[e.name()]; !known {
			return e.key.errorf("there is no source %s; %s", quote(e.name()), suggestChoice(e.name(), c.SourceNames()))
		}
		s := Switch{Enabled: true}
		if err := (fields{"enabled": scalar(&s.Enabled, parseBoolean)}).read(e.value); err != nil {
			return err
		}
		if c.Supervisor.Sources == nil {
			c.Supervisor.Sources = map[string]Switch{}
		}
		c.Supervisor.Sources[e.name()] = s
	}
	return nil
}

var namePattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,62}$`)

// parseName accepts what is safe in a path, a URL, a command line and a metric label.
func parseName(text string) (string, error) {
	if !namePattern.MatchString(text) {
		return "", fmt.Errorf("%s is not a valid name: use up to 63 letters, digits, _ . or -, starting with a letter or digit", quote(text))
	}
	return text, nil
}
