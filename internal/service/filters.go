package service

import (
	"context"
	"fmt"
	"slices"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/queries"
)

// checkSource rejects a source that no published config has listed. An empty name means no filter.
func (s *Service) checkSource(ctx context.Context, name string) error {
	return checkName(ctx, name, weirtype.ErrUnknownSource, queries.New(s.pool).ListSourceNames)
}

// checkScanner rejects a scanner that no published config has listed. An empty name means no filter.
func (s *Service) checkScanner(ctx context.Context, name string) error {
	return checkName(ctx, name, weirtype.ErrUnknownScanner, queries.New(s.pool).ListScannerNames)
}

func checkName(ctx context.Context, name string, sentinel error, listNames func(context.Context) ([]string, error)) error {
	if name == "" {
		return nil
	}
	names, err := listNames(ctx)
	if err != nil {
		return fmt.Errorf("list the configured names: %w", err)
	}
	if slices.Contains(names, name) {
		return nil
	}
	return weirtype.NewUnknownNameError(sentinel, name, names)
}
