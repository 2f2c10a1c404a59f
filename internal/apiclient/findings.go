package apiclient

import (
	"context"
	"net/url"
	"strconv"

	"github.com/weirq/weir/client/weirtype"
)

// GetPackagePage calls GET /packages.
func (c *Client) GetPackagePage(ctx context.Context, filter weirtype.PackageFilter, page weirtype.IndexPageRequest) (weirtype.IndexPage[weirtype.Package], error) {
	query := encodeImageFilter(filter.ImageFilter)
	query.Set("name", filter.Name)
	query.Set("version", filter.Version)
	return c.getIndexPage[weirtype.Package](ctx, "/packages", query, page)
}

// GetFindingPage calls GET /findings.
func (c *Client) GetFindingPage(ctx context.Context, filter weirtype.FindingFilter, page weirtype.IndexPageRequest) (weirtype.IndexPage[weirtype.Finding], error) {
	return c.getIndexPage[weirtype.Finding](ctx, "/findings", encodeFindingFilter(filter), page)
}

// GetAdvisoryPage calls GET /advisories.
func (c *Client) GetAdvisoryPage(ctx context.Context, filter weirtype.FindingFilter, page weirtype.IndexPageRequest) (weirtype.IndexPage[weirtype.Advisory], error) {
	return c.getIndexPage[weirtype.Advisory](ctx, "/advisories", encodeFindingFilter(filter), page)
}

// GetImageSummaries calls GET /images.
func (c *Client) GetImageSummaries(ctx context.Context, filter weirtype.ImageFilter) ([]weirtype.ImageSummary, error) {
	return c.get[[]weirtype.ImageSummary](ctx, "/images", encodeImageFilter(filter))
}

// DiffImages calls GET /diff.
func (c *Client) DiffImages(ctx context.Context, request weirtype.DiffRequest) ([]weirtype.ImageDiff, error) {
	return c.get[[]weirtype.ImageDiff](ctx, "/diff", url.Values{
		"from": {request.From}, "to": {request.To}, "image_platform": {request.ImagePlatform}, "source": {request.Source}, "scanner": {request.Scanner},
	})
}

func encodeImageFilter(f weirtype.ImageFilter) url.Values {
	return url.Values{
		"reference": {f.Reference}, "repository": {f.Repository}, "source": {f.Source}, "scanner": {f.Scanner},
		"deployed": {strconv.FormatBool(f.Deployed)}, "cluster": {f.Cluster},
	}
}

func encodeFindingFilter(f weirtype.FindingFilter) url.Values {
	query := encodeImageFilter(f.ImageFilter)
	query.Set("id", f.ID)
	query.Set("severity", string(f.Severity))
	query.Set("fixable", strconv.FormatBool(f.Fixable))
	return query
}

func (c *Client) getIndexPage[Item any](ctx context.Context, path string, query url.Values, page weirtype.IndexPageRequest) (weirtype.IndexPage[Item], error) {
	query.Set("after", strconv.FormatInt(page.After, 10))
	query.Set("limit", strconv.Itoa(page.Limit))
	return c.get[weirtype.IndexPage[Item]](ctx, path, query)
}
