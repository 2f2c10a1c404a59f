package client

import (
	"context"
	"iter"

	"github.com/weirq/weir/client/weirtype"
)

type (
	// ImageFilter selects current images.
	ImageFilter = weirtype.ImageFilter
	// PackageFilter selects packages.
	PackageFilter = weirtype.PackageFilter
	// FindingFilter selects findings.
	FindingFilter = weirtype.FindingFilter
	// Package is a package that is installed in an image.
	Package = weirtype.Package
	// Finding is an advisory that a scanner reports for a package of an image.
	Finding = weirtype.Finding
	// Advisory is the findings that have one id.
	Advisory = weirtype.Advisory
	// IndexPageRequest selects one page of packages, findings or advisories.
	IndexPageRequest = weirtype.IndexPageRequest
	// IndexPage is one page of packages, findings or advisories.
	IndexPage[Item any] = weirtype.IndexPage[Item]
	// ImageSummary is an image and each scanner's latest report of it.
	ImageSummary = weirtype.ImageSummary
	// DiffRequest names two images.
	DiffRequest = weirtype.DiffRequest
	// ImageDiff is the difference between two images.
	ImageDiff = weirtype.ImageDiff
)

// Packages yields the matching packages in current images, by image. An image without an
// indexed report yields none; [Client.GetPackagePage] counts those images.
func (c *Client) Packages(ctx context.Context, filter PackageFilter) iter.Seq2[Package, error] {
	return weirtype.IterateIndexPages(func(page IndexPageRequest) (IndexPage[Package], error) { return c.GetPackagePage(ctx, filter, page) })
}

// Findings yields the matching findings in current images, by image. An image without an
// indexed report yields none; [Client.GetFindingPage] counts those images.
func (c *Client) Findings(ctx context.Context, filter FindingFilter) iter.Seq2[Finding, error] {
	return weirtype.IterateIndexPages(func(page IndexPageRequest) (IndexPage[Finding], error) { return c.GetFindingPage(ctx, filter, page) })
}

// GetPackagePage returns one page of [Client.Packages]. The first has Gaps.
func (c *Client) GetPackagePage(ctx context.Context, filter PackageFilter, page IndexPageRequest) (IndexPage[Package], error) {
	return c.backend.GetPackagePage(ctx, filter, page)
}

// GetFindingPage returns one page of [Client.Findings]. The first has Gaps.
func (c *Client) GetFindingPage(ctx context.Context, filter FindingFilter, page IndexPageRequest) (IndexPage[Finding], error) {
	return c.backend.GetFindingPage(ctx, filter, page)
}

// GetAdvisoryPage returns one page of the findings grouped by id, most severe first.
func (c *Client) GetAdvisoryPage(ctx context.Context, filter FindingFilter, page IndexPageRequest) (IndexPage[Advisory], error) {
	return c.backend.GetAdvisoryPage(ctx, filter, page)
}

// GetImageSummaries returns the index state and severity counts of each image that
// filter.Reference names, which is a tag, a digest or an external source's target.
func (c *Client) GetImageSummaries(ctx context.Context, filter ImageFilter) ([]ImageSummary, error) {
	return c.backend.GetImageSummaries(ctx, filter)
}

// DiffImages compares two references, once for each platform that both have.
func (c *Client) DiffImages(ctx context.Context, request DiffRequest) ([]ImageDiff, error) {
	return c.backend.DiffImages(ctx, request)
}
