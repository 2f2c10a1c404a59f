package findings

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/queries"
)

// FindPackages returns one page of installed packages, by image and then by name.
func FindPackages(
	ctx context.Context, pool *pgxpool.Pool, allowed weirtype.Scope, filter weirtype.PackageFilter, request weirtype.IndexPageRequest,
) (weirtype.IndexPage[weirtype.Package], error) {
	return readPage(ctx, pool, allowed, filter.ImageFilter, kindPackages, request, func(s *search, limit int) ([]weirtype.Package, int64, error) {
		if err := s.matchPackages(ctx, filter); err != nil {
			return nil, 0, err
		}
		images, next, err := s.readImagePage(ctx, request.After, limit)
		if err != nil {
			return nil, 0, err
		}
		items, err := s.listPackages(ctx, images)
		return items, next, err
	})
}

// matchPackages restricts the search to the packages that filter selects.
func (s *search) matchPackages(ctx context.Context, filter weirtype.PackageFilter) error {
	name, err := parseSearchText("name", filter.Name)
	if err != nil || name == "*" && filter.Version == "" {
		return err
	}
	name = lowerASCII(name)
	isPURL := strings.HasPrefix(name, "pkg:")
	namePattern := compilePURL(name)
	if !isPURL {
		if namePattern, err = compileGlob("name", "^", name); err != nil {
			return err
		}
	}
	versionPattern := ""
	if filter.Version != "" {
		if versionPattern, err = compileGlob("version", "^([0-9]+:|v)?", filter.Version); err != nil {
			return err
		}
	}
	ids, err := s.db.MatchPackageIDs(ctx, isPURL, namePattern, versionPattern)
	if err != nil {
		return fmt.Errorf("look up the package: %w", err)
	}
	s.restrictEntries(ids)
	return nil
}

// listPackages returns a package once per image, although scanners spell its purl differently.
func (s *search) listPackages(ctx context.Context, images []imageEntries) ([]weirtype.Package, error) {
	ids := concatEntryIDs(images...)
	slices.Sort(ids)
	rows, err := s.db.GetPackages(ctx, slices.Compact(ids))
	if err != nil {
		return nil, fmt.Errorf("read the packages: %w", err)
	}
	dictionary := make(map[int32]queries.GetPackagesRow, len(rows))
	for _, row := range rows {
		dictionary[row.ID] = row
	}
	labels, err := s.readLabels(ctx, listKeys(images))
	if err != nil {
		return nil, err
	}
	var items []weirtype.Package
	for _, image := range images {
		var installed []weirtype.Package
		for _, id := range concatEntryIDs(image) {
			p := dictionary[id]
			installed = append(installed, weirtype.Package{Image: labels[image.key], Name: p.Name, Version: p.Version, Type: p.Type, PURL: p.Purl})
		}
		slices.SortStableFunc(installed, comparePackages)
		items = append(items, slices.CompactFunc(installed, func(a, b weirtype.Package) bool { return comparePackages(a, b) == 0 })...)
	}
	return items, nil
}

func comparePackages(a, b weirtype.Package) int {
	return slices.Compare([]string{a.Name, a.Version, a.Type}, []string{b.Name, b.Version, b.Type})
}
