package discovery

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"github.com/jackc/pgx/v5"

	"github.com/weirq/weir/internal/base/config"
	"github.com/weirq/weir/internal/base/ref"
	"github.com/weirq/weir/internal/core/queue"
	"github.com/weirq/weir/internal/provider"
	"github.com/weirq/weir/queries"
)

// maxInvalidNameRunes keeps an escaped name within the size limit of an index entry.
const maxInvalidNameRunes = 150

// parsedPage holds a page's distinct names, sorted.
type parsedPage struct {
	anchors []string
	// excluded are the repositories in exclude_repositories, which get no anchor.
	excluded []string
	// invalidNames cannot be repositories. They are escaped as in a Go string literal.
	invalidNames []string
}

func parsePage(source config.Source, page provider.Page) parsedPage {
	var anchors, excluded, invalidNames []string
	exclusion := regexp.MustCompile(source.ExcludePattern)
	for _, name := range page.Names {
		switch anchor, err := ref.Discovered(source.RegistryHost(), name); {
		case err != nil:
			invalidNames = append(invalidNames, escapeName(name))
		case source.ExcludePattern != "" && exclusion.MatchString(anchor):
			excluded = append(excluded, anchor)
		default:
			anchors = append(anchors, anchor)
		}
	}
	slices.Sort(anchors)
	slices.Sort(excluded)
	slices.Sort(invalidNames)
	return parsedPage{slices.Compact(anchors), slices.Compact(excluded), slices.Compact(invalidNames)}
}

func escapeName(name string) string {
	quoted := strconv.Quote(fmt.Sprintf("%.*s", maxInvalidNameRunes, name))
	return quoted[1 : len(quoted)-1]
}

// checkNames fails a search page that has an invalid name. Only a listing records
// such names, because the diagnostics of a search must not hold a provider's text.
func (p parsedPage) checkNames() *provider.Failure {
	if len(p.invalidNames) > 0 {
		return &provider.Failure{Category: provider.InvalidName}
	}
	return nil
}

// admitPage adds the page's new anchors, adopts those of retired queries and records
// its excluded and invalid names. It returns the number of new anchors.
func (e *execution) admitPage(ctx context.Context, tx pgx.Tx, page parsedPage) (int64, error) {
	admitted, err := queue.Admit(ctx, tx, queue.Admission{Source: e.source.Name, Kind: queue.KindAnchor, Query: e.query, Targets: page.anchors})
	if err == nil && admitted.Existing > 0 {
		_, err = queue.Adopt(ctx, tx, e.source.Name, e.query, page.anchors)
	}
	if err == nil && admitted.Existing > 0 && !e.isSearch() {
		err = queries.New(tx).MarkRepositoriesListed(ctx, e.source.Name, page.anchors)
	}
	if err == nil && len(page.excluded) > 0 {
		err = queries.New(tx).RecordExcludedRepositories(ctx, page.excluded, e.source.Name)
	}
	if err == nil && len(page.invalidNames) > 0 {
		err = queries.New(tx).RecordInvalidNames(ctx, e.source.Name, e.query, page.invalidNames)
	}
	return admitted.New, err
}
