// Package config reads Weir's configuration file into a [Config] with every
// default applied and every limit checked.
//
// A Config names secrets and holds none, except a destination's url. It survives a round trip through
// JSON unchanged, and that JSON is what package configstore publishes.
package config

import (
	"maps"
	"slices"
	"time"
)

// Config is a whole configuration. It is shared, so treat it as read-only.
type Config struct {
	// Scanners each get their own row for every digest. There is at least one.
	Scanners []string `json:"scanners"`
	// ScannerSettings has an entry for each scanner that has a setting.
	ScannerSettings map[string]ScannerSettings `json:"scanner_settings,omitempty"`
	Supervisor      Supervisor                 `json:"supervisor"`
	Sources         map[string]Source          `json:"sources"`
	Reports         Reports                    `json:"reports,omitzero"`
	// Retention is how long replaced results, reports and history are kept. Zero is off.
	Retention     time.Duration          `json:"retention,omitzero"`
	Notifications map[string]Destination `json:"notifications,omitempty"`
}

// Supervisor is the outer of the two layers that enable a source.
type Supervisor struct {
	// Sources holds the exceptions: a source that is absent is enabled.
	Sources map[string]Switch `json:"sources,omitempty"`
}

// Switch is the supervisor's setting for one source.
type Switch struct {
	Enabled bool `json:"enabled"`
}

// Enabled reports whether the source exists and both layers enable it.
func (c *Config) Enabled(name string) bool {
	outer, listed := c.Supervisor.Sources[name]
	return c.Sources[name].Enabled && (!listed || outer.Enabled)
}

// SourceNames returns the names of all sources, sorted.
func (c *Config) SourceNames() []string {
	return slices.Sorted(maps.Keys(c.Sources))
}

// SecretEnv returns the sorted names of the environment variables that hold
// secrets. Docker Hub's default variable is always among them, since it
// may be set whether or not a source uses it.
func (c *Config) SecretEnv() []string {
	names := []string{DefaultTokenEnv}
	for _, source := range c.Sources {
		for _, account := range source.Accounts {
			names = append(names, account.TokenEnv)
		}
	}
	for _, destination := range c.Notifications {
		names = append(names, destination.URLEnv, destination.SecretEnv)
	}
	names = slices.DeleteFunc(names, func(name string) bool { return name == "" })
	slices.Sort(names)
	return slices.Compact(names)
}
