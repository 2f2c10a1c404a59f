package config

import (
	_ "embed"
	"time"
)

// The variables that hold the default Docker Hub account.
const (
	DefaultUsernameEnv = "DOCKERHUB_USERNAME"
	DefaultTokenEnv    = "DOCKERHUB_TOKEN"
)

const (
	defaultScanner = "default"
	defaultHubURL  = "https://hub.docker.com"
)

//go:embed shipped.yaml
var shipped string

// Shipped returns the commented file that `weir config init` prints, and that a
// new installation runs on until another is published.
func Shipped() []byte { return []byte(shipped) }

// newDefaultSource is a source for which the file gives nothing but the driver.
func newDefaultSource(name, driver string) Source {
	s := Source{
		Name:              name,
		Driver:            driver,
		Enabled:           true,
		Platform:          "docker",
		MaxPages:          maxPages,
		PageSize:          maxPageSize,
		PassInterval:      5 * time.Minute,
		DeepInterval:      maxDeepInterval,
		RequestsPerMinute: 150,
		Retry:             Retry{BackoffMin: 30 * time.Second, BackoffMax: 6 * time.Hour, Lease: 30 * time.Second, PerTick: 2},
		Resolver:          Resolver{Concurrency: 16},
		Scan:              Scan{MaxAttempts: 8, BackoffMin: 2 * time.Minute, BackoffMax: 6 * time.Hour},
	}
	if driver == DriverHubSearch || driver == DriverHubNamespace {
		s.URL = defaultHubURL
		s.Accounts = []Account{{UsernameEnv: DefaultUsernameEnv, TokenEnv: DefaultTokenEnv}}
	}
	switch driver {
	case DriverHubSearch:
		s.PassInterval = 30 * time.Second
		s.Resolver.MaxTags = 3
		s.Resolver.ImagePlatforms = []string{"linux/amd64", "linux/arm64"}
	case DriverHubNamespace, DriverRegistry:
		s.Resolver.RefreshInterval = time.Hour
	}
	return s
}
