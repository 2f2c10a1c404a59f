package service

import (
	"context"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/inspect/findings"
)

type findingBackend interface {
	GetPackagePage(ctx context.Context, filter weirtype.PackageFilter, page weirtype.IndexPageRequest) (weirtype.IndexPage[weirtype.Package], error)
	GetFindingPage(ctx context.Context, filter weirtype.FindingFilter, page weirtype.IndexPageRequest) (weirtype.IndexPage[weirtype.Finding], error)
	GetAdvisoryPage(ctx context.Context, filter weirtype.FindingFilter, page weirtype.IndexPageRequest) (weirtype.IndexPage[weirtype.Advisory], error)
	GetImageSummaries(ctx context.Context, filter weirtype.ImageFilter) ([]weirtype.ImageSummary, error)
	DiffImages(ctx context.Context, request weirtype.DiffRequest) ([]weirtype.ImageDiff, error)
}

// GetPackagePage returns one page of the matching packages in current images.
func (s *Service) GetPackagePage(ctx context.Context, filter weirtype.PackageFilter, page weirtype.IndexPageRequest) (weirtype.IndexPage[weirtype.Package], error) {
	scope, err := s.checkImageFilter(ctx, filter.ImageFilter)
	if err != nil {
		return weirtype.IndexPage[weirtype.Package]{}, err
	}
	return findings.FindPackages(ctx, s.pool, scope, filter, page)
}

// GetFindingPage returns one page of the matching findings in current images.
func (s *Service) GetFindingPage(ctx context.Context, filter weirtype.FindingFilter, page weirtype.IndexPageRequest) (weirtype.IndexPage[weirtype.Finding], error) {
	scope, err := s.checkImageFilter(ctx, filter.ImageFilter)
	if err != nil {
		return weirtype.IndexPage[weirtype.Finding]{}, err
	}
	return findings.FindFindings(ctx, s.pool, scope, filter, page)
}

// GetAdvisoryPage returns one page of the matching findings, grouped by id.
func (s *Service) GetAdvisoryPage(ctx context.Context, filter weirtype.FindingFilter, page weirtype.IndexPageRequest) (weirtype.IndexPage[weirtype.Advisory], error) {
	scope, err := s.checkImageFilter(ctx, filter.ImageFilter)
	if err != nil {
		return weirtype.IndexPage[weirtype.Advisory]{}, err
	}
	return findings.GroupFindings(ctx, s.pool, &s.advisories, scope, filter, page)
}

// GetImageSummaries returns the index state and severity counts of the images that filter.Reference names.
func (s *Service) GetImageSummaries(ctx context.Context, filter weirtype.ImageFilter) ([]weirtype.ImageSummary, error) {
	scope, err := s.checkImageFilter(ctx, filter)
	if err != nil {
		return nil, err
	}
	return findings.SummarizeImages(ctx, s.pool, scope, filter)
}

// DiffImages returns the packages and findings that differ between two references, per platform.
func (s *Service) DiffImages(ctx context.Context, request weirtype.DiffRequest) ([]weirtype.ImageDiff, error) {
	scope, err := s.checkImageFilter(ctx, weirtype.ImageFilter{Source: request.Source, Scanner: request.Scanner})
	if err != nil {
		return nil, err
	}
	return findings.DiffImages(ctx, s.pool, scope, request)
}

// checkImageFilter returns the caller's scope, which must include the source and scanner that filter names.
func (s *Service) checkImageFilter(ctx context.Context, filter weirtype.ImageFilter) (weirtype.Scope, error) {
	scope, err := s.authorizeScope(ctx, weirtype.RoleViewer)
	if err == nil && filter.Source != "" {
		err = restrictName("source", &filter.Source, scope.Sources)
	}
	if err == nil && filter.Scanner != "" {
		err = restrictName("scanner", &filter.Scanner, scope.Scanners)
	}
	if err == nil {
		err = s.checkSource(ctx, filter.Source)
	}
	if err == nil {
		err = s.checkScanner(ctx, filter.Scanner)
	}
	if err == nil {
		err = s.checkCluster(ctx, filter.Cluster)
	}
	return scope, err
}
