// Package drivers builds each source's [provider.Driver], inside its provider's
// request budget.
package drivers

import (
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"sync"

	"github.com/jackc/pgx/v5/pgxpool"
	"go.opentelemetry.io/otel/trace"

	"github.com/weirq/weir/internal/base/config"
	"github.com/weirq/weir/internal/provider"
	"github.com/weirq/weir/internal/provider/budget"
	"github.com/weirq/weir/internal/provider/dockerhub"
	"github.com/weirq/weir/internal/provider/login"
	"github.com/weirq/weir/internal/provider/registry"
)

// ErrNoDriver is the error for a source that is external or not configured.
var ErrNoDriver = errors.New("the source has no provider")

// Options are a Set's optional settings.
type Options struct {
	// Observe is called with the result of each provider request.
	Observe budget.Observer
	// Tracer, if not nil, records a span for each provider request.
	Tracer trace.Tracer
}

// Set is a node's drivers. They share budgets, bearers and connections, so a node
// should have one Set. It is safe for concurrent use.
type Set struct {
	pool    *pgxpool.Pool
	options Options
	limiter *login.Limiter
	logins  *dockerhub.Logins

	mu         sync.Mutex
	budgets    map[string]*budget.Budget // by host
	transports map[caVersion]*http.Transport
	drivers    map[string]cachedDriver // by source
}

type cachedDriver struct {
	source config.Source
	ca     caVersion
	driver provider.Driver
}

// New returns a Set that has built nothing yet.
func New(pool *pgxpool.Pool, options Options) *Set {
	limiter := login.NewLimiter(pool)
	return &Set{
		pool:       pool,
		options:    options,
		limiter:    limiter,
		logins:     dockerhub.NewLogins(limiter),
		budgets:    map[string]*budget.Budget{},
		transports: map[caVersion]*http.Transport{},
		drivers:    map[string]cachedDriver{},
	}
}

// For returns the named source's driver, and applies cfg's request limit for its
// provider. It sends no request, and is cheap enough to call for every job: a driver is
// kept until its source's settings or CA file change. Errors are safe to log.
func (s *Set) For(cfg *config.Config, name string) (provider.Driver, error) {
	source, configured := cfg.Sources[name]
	if !configured || source.Driver == config.DriverExternal {
		return nil, fmt.Errorf("%s: %w", name, ErrNoDriver)
	}
	host, perMinute, ca := budget.Host(source), budget.PerMinute(cfg, name), getCAVersion(source.CAFile)

	s.mu.Lock()
	defer s.mu.Unlock()
	if s.budgets[host] == nil {
		s.budgets[host] = budget.New(s.pool, host, perMinute)
	}
	s.budgets[host].SetPerMinute(perMinute)
	if cached, ok := s.drivers[name]; ok && cached.ca == ca && reflect.DeepEqual(cached.source, source) {
		return cached.driver, nil
	}
	driver, err := s.buildDriver(source, ca, s.budgets[host])
	if err != nil {
		return nil, err
	}
	s.drivers[name] = cachedDriver{source, ca, driver}
	return driver, nil
}

func (s *Set) buildDriver(source config.Source, ca caVersion, b *budget.Budget) (provider.Driver, error) {
	if s.transports[ca] == nil {
		base, err := newTransport(source.CAFile)
		if err != nil {
			// Wrapping a Failure gives the correct category to callers that store only that.
			return nil, fmt.Errorf("source %s: %w: %w", source.Name, &provider.Failure{Category: provider.TLS}, err)
		}
		s.transports[ca] = base
	}
	var transport http.RoundTripper = &budget.Transport{Budget: b, Base: s.transports[ca], Observe: s.options.Observe}
	if s.options.Tracer != nil {
		transport = traceTransport{tracer: s.options.Tracer, base: transport}
	}
	if source.Driver == config.DriverRegistry {
		return registry.New(source, transport, s.limiter)
	}
	return dockerhub.New(source, transport, s.logins), nil
}
