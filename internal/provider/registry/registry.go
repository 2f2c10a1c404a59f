// Package registry is the driver for any registry that implements the OCI
// distribution API.
//
// Credentials, token exchange and manifest formats come from go-containerregistry.
// Its remote package is not used: it retries internally, guesses the scheme from
// the host, and reads a reply of {} as a repository without tags.
package registry

import (
	"fmt"
	"net/http"

	"github.com/weirq/weir/internal/base/config"
	"github.com/weirq/weir/internal/provider"
	"github.com/weirq/weir/internal/provider/login"
)

// Driver is a [provider.Driver] for one registry source.
type Driver struct {
	source    config.Source
	selection provider.Selection
	client    *client
}

// New returns the driver of a source. Every request goes through rt, which must
// supply the trusted authorities, the request budget, the deadline and the size
// cap. New sends nothing and reads no credential.
func New(source config.Source, rt http.RoundTripper, limiter *login.Limiter) (*Driver, error) {
	c, err := newClient(source, rt, limiter)
	if err != nil {
		return nil, fmt.Errorf("parse the url of source %s: %w", source.Name, err)
	}
	return &Driver{source: source, selection: provider.NewSelection(source.Resolver), client: c}, nil
}
