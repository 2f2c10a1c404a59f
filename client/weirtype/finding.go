package weirtype

import (
	"iter"
	"time"
)

// Image is one platform's image in one repository, or an external source's target.
type Image struct {
	// Repository is the whole target if that has no digest.
	Repository string `json:"repository"`
	// Tags point at the image now. They are sorted.
	Tags          []string `json:"tags"`
	Digest        string   `json:"digest"`
	ImagePlatform string   `json:"image_platform"`
	Source        string   `json:"source"`
	Target        string   `json:"target"`
}

// Package is a package that is installed in an image.
type Package struct {
	Image
	Name    string `json:"name"`
	Version string `json:"version"`
	Type    string `json:"type"`
	PURL    string `json:"purl"`
}

// Finding is an advisory or rule that one scanner reports for a package of an image.
type Finding struct {
	Image
	Scanner  string   `json:"scanner"`
	ID       string   `json:"id"`
	Aliases  []string `json:"aliases"`
	Severity Severity `json:"severity"`
	Package  string   `json:"package"`
	Version  string   `json:"version"`
	Type     string   `json:"type"`
	PURL     string   `json:"purl"`
	// FixedVersion is empty if the scanner knows no fix.
	FixedVersion string `json:"fixed_version"`
	// FirstSeenAt is when this scanner first reported it for this image.
	FirstSeenAt time.Time `json:"first_seen_at"`
}

// Advisory is the findings that have one id. Its lists are sorted.
type Advisory struct {
	ID      string   `json:"id"`
	Aliases []string `json:"aliases"`
	// Severity is the highest that a scanner reports.
	Severity      Severity `json:"severity"`
	ImageCount    int64    `json:"image_count"`
	Packages      []string `json:"packages"`
	FixedVersions []string `json:"fixed_versions"`
}

// ImageFilter selects current images, and the scanners whose reports are read.
type ImageFilter struct {
	Reference  string `query:"reference" doc:"A repository, tag, digest or external target. A digest need not be current."`
	Repository string `query:"repository" doc:"A repository or a pattern, in which only ** matches a slash."`
	Source     string `query:"source"`
	Scanner    string `query:"scanner"`
	Deployed   bool   `query:"deployed" doc:"Only the images that run in a cluster."`
	Cluster    string `query:"cluster" doc:"Only the images that run in this cluster."`
}

// PackageFilter selects packages.
type PackageFilter struct {
	ImageFilter
	Name    string `query:"name" doc:"A name, glob or purl, in any letter case."`
	Version string `query:"version" doc:"A glob. It may omit the version's epoch or leading v."`
}

// FindingFilter selects findings.
type FindingFilter struct {
	ImageFilter
	ID       string   `query:"id" doc:"An advisory's id or alias, in any letter case."`
	Severity Severity `query:"severity" doc:"The minimum severity."`
	Fixable  bool     `query:"fixable" doc:"Only findings with a fixed version."`
}

// IndexPageRequest selects one page of a search of the index.
type IndexPageRequest struct {
	After int64 `query:"after" doc:"The next cursor of the page before this one."`
	Limit int   `query:"limit" doc:"At most this many images, or advisories: 1 to 1,000; 100 by default."`
}

// IndexPage is one page of a search of the index. It holds all of an image's items or none.
type IndexPage[Item any] struct {
	Items []Item `json:"items"`
	// Next is the After of the next page, which can be empty, or 0 on the last page.
	Next int64 `json:"next,string"`
	// Gaps is set on the first page only.
	Gaps *IndexGaps `json:"gaps,omitempty"`
}

// IterateIndexPages yields the items of every page. An error ends the sequence.
func IterateIndexPages[Item any](getPage func(IndexPageRequest) (IndexPage[Item], error)) iter.Seq2[Item, error] {
	return func(yield func(Item, error) bool) {
		for request := (IndexPageRequest{}); ; request.Limit = MaxPageSize {
			page, err := getPage(request)
			if err != nil {
				var zero Item
				yield(zero, err)
				return
			}
			for _, item := range page.Items {
				if !yield(item, nil) {
					return
				}
			}
			if request.After = page.Next; page.Next == 0 {
				return
			}
		}
	}
}
