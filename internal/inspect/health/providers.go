package health

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"golang.org/x/sync/errgroup"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/config"
	"github.com/weirq/weir/internal/core/configstore"
	"github.com/weirq/weir/internal/provider"
	"github.com/weirq/weir/queries"
)

const (
	// probeTimeout bounds the requests to one source, including their wait for the budget.
	probeTimeout        = 20 * time.Second
	maxConcurrentProbes = 8
)

// probeSources checks the credentials and the provider of each running source, in name order.
func probeSources(ctx context.Context, pool *pgxpool.Pool, drivers provider.Factory, s Snapshot) []weirtype.HealthCheck {
	if s.ConfigVersion == 0 {
		return nil
	}
	cfg, _, err := configstore.Current(ctx, pool)
	if err != nil {
		return []weirtype.HealthCheck{newQueryProblem("config", err)}
	}
	results := make([][]weirtype.HealthCheck, len(s.Sources))
	var group errgroup.Group
	group.SetLimit(maxConcurrentProbes)
	for i, source := range s.Sources {
		if source.State == weirtype.SourceRunning && source.Driver != config.DriverExternal {
			group.Go(func() error {
				results[i] = setSource(source.Name, probeSource(ctx, drivers, cfg, s, source))
				return nil
			})
		}
	}
	_ = group.Wait() // failures are results
	return slices.Concat(results...)
}

func probeSource(ctx context.Context, drivers provider.Factory, cfg *config.Config, s Snapshot, source weirtype.SourceStatus) []weirtype.HealthCheck {
	if drivers == nil {
		return []weirtype.HealthCheck{newWarning("provider", "the provider was not probed, because this program has no drivers", "run `weir doctor`")}
	}
	switch err := drivers.CheckCredentials(cfg.Sources[source.Name]); {
	case err == nil:
	case source.MissingCredentials != nil:
		return nil // checkCredentials reports it
	case len(s.Nodes) == 0:
		return []weirtype.HealthCheck{newProblem("credentials", "credentials are missing, so no request is sent to the provider", err.Error())}
	default:
		return []weirtype.HealthCheck{newWarning("credentials", "the nodes have the credentials, but this process does not", "to probe the provider from here, "+err.Error())}
	}
	result, category := probeProvider(ctx, drivers, cfg, source.Name)
	if isCredentialCategory(string(category)) || hasCredentialFailure(s, source) {
		return []weirtype.HealthCheck{result}
	}
	return []weirtype.HealthCheck{newOK("credentials", "no configured credential is missing"), result}
}

// hasCredentialFailure reports whether [Evaluate] reports missing or rejected credentials for source.
func hasCredentialFailure(s Snapshot, source weirtype.SourceStatus) bool {
	return len(checkCredentials(s, source)) > 0 ||
		source.Failure != nil && isCredentialCategory(source.Failure.Category) ||
		slices.ContainsFunc(s.FailedListings, func(row queries.CountFailedListingsRow) bool {
			return row.Source == source.Name && isCredentialCategory(row.Category)
		})
}

func isCredentialCategory(category string) bool {
	return category == string(provider.NoCredentials) || category == string(provider.CredentialRefused)
}

// probeProvider returns the result of a test request and, if it failed, the failure's category.
func probeProvider(ctx context.Context, drivers provider.Factory, cfg *config.Config, name string) (weirtype.HealthCheck, provider.Category) {
	const check = "provider"
	source := cfg.Sources[name]
	if len(source.Queries) == 0 {
		return newOK(check, "there is no query to probe"), ""
	}
	driver, err := drivers.For(cfg, name)
	if err != nil {
		failure := provider.AsFailure(err)
		return newProblem(check, err.Error(), failure.Remedy()), failure.Category
	}
	err = requestFirstPage(ctx, driver, source.Queries[0])
	if err == nil {
		return newOK(check, source.URL+" responds"), ""
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return newProblem(check, fmt.Sprintf("%s did not respond within %s", source.URL, probeTimeout), provider.Timeout.Remedy()), provider.Timeout
	}
	failure := provider.AsFailure(err)
	result := newProblem(check, fmt.Sprintf("a request to %s failed: %v", source.URL, failure), failure.Remedy())
	if failure.Category == provider.Cooldown || failure.Category == provider.RateLimited {
		result.Status = weirtype.HealthWarning
	}
	return result, failure.Category
}

// requestFirstPage requests the first page of query, within the provider's budget. A
// registry's named repository needs no request, so for that it reads one tag.
func requestFirstPage(ctx context.Context, driver provider.Driver, query string) error {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	ctx, meter := provider.WithMeter(ctx, provider.Discovering)
	page, err := driver.Repositories(ctx, query, provider.Position{Number: 1})
	if err != nil || meter.Sent() > 0 || len(page.Names) == 0 {
		return err
	}
	// A not-found response also proves that the provider accepts requests.
	_, err = driver.NewTagReader(page.Names[0], nil)(ctx, "latest")
	if err != nil && provider.AsFailure(err).Category == provider.NotFound {
		return nil
	}
	return err
}
