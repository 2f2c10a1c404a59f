package api

import (
	"context"
	"encoding/base64"
	"io"
	"iter"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/config"
)

type coverageParameters struct {
	References        []string             `query:"reference,explode" doc:"A repository, tag, digest, external target or pattern. Repeatable."`
	Source            string               `query:"source"`
	Query             string               `query:"query"`
	Scanner           string               `query:"scanner"`
	MaxAge            string               `query:"max_age" doc:"The age limit of a scan, such as 7d, instead of the source's rescan_interval."`
	AsOf              string               `query:"as_of" doc:"Report this past time: RFC 3339, or a date for 00:00 UTC."`
	RequireReport     bool                 `query:"require_report" doc:"A scan without a stored report is a gap."`
	Deployed          bool                 `query:"deployed" doc:"Only the images that run in a cluster, with their workloads."`
	Cluster           string               `query:"cluster" doc:"Only the images that run in this cluster."`
	IncludeSuperseded bool                 `query:"include_superseded" doc:"Also check digests that no tag or pin refers to any more."`
	Allow             []weirtype.GapReason `query:"allow" doc:"Reasons whose gaps are marked as allowed."`
	Gaps              []weirtype.GapReason `query:"gaps" doc:"Only the lines with these gap reasons."`
	After             string               `query:"after" doc:"A line's cursor, from the Go client, in unpadded base64url."`
}

func (p *coverageParameters) parseFilter() (filter weirtype.CoverageFilter, err error) {
	cursor, err := base64.RawURLEncoding.DecodeString(p.After)
	if err != nil {
		return filter, weirtype.Invalidf("after: %v", err)
	}
	filter = weirtype.CoverageFilter{
		References: p.References, Source: p.Source, Query: p.Query, Scanner: p.Scanner, Deployed: p.Deployed, Cluster: p.Cluster,
		RequireReport: p.RequireReport, IncludeSuperseded: p.IncludeSuperseded, Allow: p.Allow, Gaps: p.Gaps, After: string(cursor),
	}
	if p.AsOf != "" {
		if filter.AsOf, err = weirtype.ParseTime(p.AsOf); err != nil {
			return filter, weirtype.Invalidf("as_of: %v", err)
		}
	}
	if p.MaxAge != "" {
		if filter.MaxAge, err = config.ParseDuration(p.MaxAge); err != nil {
			return filter, weirtype.Invalidf("max_age: %v", err)
		}
	}
	return filter, nil
}

type explainParameters struct {
	Target string `query:"target" required:"true" doc:"A repository, a tag, a digest, an external source's target or a row's id."`
}

func (a *routes) addCoverage() {
	a.registerList(route{"coverage", http.MethodGet, "/coverage", weirtype.RoleViewer, "List each current image and scanner, with its scan or gap"},
		func(ctx context.Context, in *coverageParameters) iter.Seq2[weirtype.CoverageLine, error] {
			filter, err := in.parseFilter()
			if err != nil {
				return func(yield func(weirtype.CoverageLine, error) bool) { yield(weirtype.CoverageLine{}, err) }
			}
			return a.Service.ListCoverage(ctx, filter)
		})
	a.registerJSON(route{"coverage-summary", http.MethodGet, "/coverage/summary", weirtype.RoleViewer, "Count the coverage lines by source, scanner and gap reason"},
		func(ctx context.Context, in *coverageParameters) (weirtype.CoverageSummary, error) {
			filter, err := in.parseFilter()
			if err != nil {
				return weirtype.CoverageSummary{}, err
			}
			return a.Service.GetCoverageSummary(ctx, filter)
		})
	a.registerStream(route{"coverage-bundle", http.MethodGet, "/coverage/bundle", weirtype.RoleAuditor, "Download the coverage lines, their reports and checksums as a ZIP file"},
		weirtype.MediaZip, &huma.Schema{Type: huma.TypeString, Format: "binary"},
		func(ctx context.Context, in *coverageParameters, output io.Writer) error {
			filter, err := in.parseFilter()
			if err == nil {
				_, err = a.Service.WriteCoverageBundle(ctx, output, filter)
			}
			return err
		})
	a.registerJSON(route{"explain", http.MethodGet, "/explain", weirtype.RoleViewer, "Show a target's history and what happens next; found is false for an unknown one"},
		func(ctx context.Context, in *explainParameters) (weirtype.Explanation, error) {
			return a.Service.Explain(ctx, in.Target)
		})
	a.registerJSON(route{"search", http.MethodGet, "/search", weirtype.RoleViewer, "Find targets, tags and digests by a partial name"},
		func(ctx context.Context, in *weirtype.SearchRequest) (weirtype.SearchPage, error) {
			return a.Service.SearchTargets(ctx, *in)
		})
}
