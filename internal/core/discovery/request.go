package discovery

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/config"
	"github.com/weirq/weir/internal/base/ref"
	"github.com/weirq/weir/queries"
)

// RequestPass requests one pass over a query, outside the rotation. The request is kept
// until a pass that began after it completes or fails, and requests that wait for
// the same query count as one. An invalid request is a *weirtype.InvalidError.
func RequestPass(ctx context.Context, db queries.DBTX, source, query string, deep bool) error {
	if err := checkNames(source, query); err != nil {
		return err
	}
	found, err := queries.New(db).RequestPass(ctx, query, source, deep)
	switch {
	case errors.Is(err, pgx.ErrNoRows):
		return weirtype.Invalidf("the published config has no source %q; `weir status` lists the sources", source)
	case err != nil:
		return fmt.Errorf("request a pass: %w", err)
	case found.Driver == config.DriverExternal:
		return weirtype.Invalidf("source %q is external and has no passes; its targets arrive by `weir enqueue`", source)
	case !found.Listed:
		return weirtype.Invalidf("source %q has no query %q; queries are compared exactly, and a new one must be published first", source, query)
	case !found.Enabled:
		return weirtype.Invalidf("source %q is disabled in the published config", source)
	case found.Paused:
		return weirtype.Invalidf("source %q is paused; run `weir source resume %s`", source, source)
	}
	return nil
}

func checkNames(source, query string) error {
	return errors.Join(weirtype.CheckText("source", source, ref.MaxQueryBytes), weirtype.CheckText("query", query, ref.MaxQueryBytes))
}
