package fakehub

import (
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

const (
	defaultPageSize = 10
	maxPageSize     = 100
)

type object = map[string]any

// buildPage returns the call's page of a listing that has length rows and claims to have
// count. noLink is the endpoint's value for an absent link.
func (c *call) buildPage(length, count int, noLink any, row func(i int) any) reply {
	first := (c.Page - 1) * c.PageSize
	end := max(length, count)
	if c.Page > 1 && first >= end {
		return newNotFoundReply()
	}
	results := []any{}
	for i := first; i < min(first+c.PageSize, length); i++ {
		results = append(results, row(i))
	}
	body := object{"count": count, "next": noLink, "previous": noLink, "results": results}
	if first+c.PageSize < end {
		body["next"] = c.buildLink(c.Page + 1)
	}
	if c.Page > 1 {
		body["previous"] = c.buildLink(c.Page - 1)
	}
	return reply{http.StatusOK, body}
}

func (c *call) buildLink(page int) string {
	params := c.raw.URL.Query()
	params.Set("page", strconv.Itoa(page))
	return (&url.URL{Scheme: "http", Host: c.raw.Host, Path: c.raw.URL.Path, RawQuery: params.Encode()}).String()
}

func (h *Hub) search(c *call) reply {
	names, set := h.searches[c.Query]
	length, name := len(names), func(i int) string { return names[i] }
	if !set {
		length, name = h.generated, func(i int) string { return generateHit(c.Query, i) }
	}
	count, set := h.totals[c.Query]
	if !set {
		count = length
	}
	return c.buildPage(length, count, "", func(i int) any {
		hit := name(i)
		return object{"repo_name": hit, "is_official": !strings.Contains(hit, "/"), "pull_count": int64(9e9) / int64(i+1)}
	})
}

func (h *Hub) namespace(c *call) reply {
	var names []string
	for repository := range h.repositories {
		if name, ok := strings.CutPrefix(repository, c.Query+"/"); ok {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	length, name := len(names), func(i int) string { return names[i] }
	if length == 0 {
		length, name = h.generated, generateServiceName
	}
	return c.buildPage(length, length, nil, func(i int) any {
		return object{"name": name(i), "namespace": c.Query, "repository_type": "image", "is_private": false}
	})
}

func (h *Hub) tags(c *call) reply {
	tags, exists := h.findTags(c.Repository)
	if !exists {
		return newNotFoundReply()
	}
	if c.raw.URL.Query().Get("ordering") == "-last_updated" {
		tags = slices.Clone(tags)
		slices.Reverse(tags)
	}
	return c.buildPage(len(tags), len(tags), nil, func(i int) any { return newTagRow(tags[i]) })
}

func (h *Hub) tag(c *call) reply {
	tags, _ := h.findTags(c.Repository)
	i := slices.IndexFunc(tags, func(t Tag) bool { return t.Name == c.Tag })
	if i < 0 {
		return newNotFoundReply()
	}
	return reply{http.StatusOK, newTagRow(tags[i])}
}

type tagRow struct {
	Name        string     `json:"name"`
	Digest      string     `json:"digest,omitempty"`
	Images      []imageRow `json:"images"`
	MediaType   string     `json:"media_type,omitempty"`
	ContentType string     `json:"content_type,omitempty"`
}

type imageRow struct {
	Digest       *string `json:"digest"`
	OS           string  `json:"os"`
	Architecture string  `json:"architecture"`
	Variant      *string `json:"variant"`
}

func newTagRow(t Tag) tagRow {
	row := tagRow{Name: t.Name, Digest: t.Digest, MediaType: t.MediaType, ContentType: t.ContentType}
	for _, image := range t.Images {
		system, rest, _ := strings.Cut(image.Platform, "/")
		architecture, variant, _ := strings.Cut(rest, "/")
		row.Images = append(row.Images, imageRow{nilIfEmpty(image.Digest), system, architecture, nilIfEmpty(variant)})
	}
	return row
}

func nilIfEmpty(s string) *string {
	if s == "" {
		return nil
	}
	return &s
}
