package config

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"

	"github.com/dustin/go-humanize"
)

// StorePostgres names the default report store.
const StorePostgres = "postgres"

const (
	defaultMaxReportSize = 512 << 20
	// maxReportSizeLimit keeps a blob under S3's limit of 5 GB for one PUT.
	maxReportSizeLimit = 4 << 30
)

// Reports says where reports are stored. A field that has its default value is zero,
// so a document that was published without the section equals one with its defaults.
type Reports struct {
	// Store is an s3://bucket/prefix URL, or empty for PostgreSQL.
	Store string `json:"store,omitempty"`
	// Endpoint and Region override the S3 SDK's own settings.
	Endpoint string `json:"endpoint,omitempty"`
	Region   string `json:"region,omitempty"`
	MaxSize  int64  `json:"max_size,omitempty"`
}

// GetStore returns [StorePostgres] or an s3:// URL.
func (r Reports) GetStore() string { return cmp.Or(r.Store, StorePostgres) }

// GetMaxSize returns the limit on one report, in bytes before compression.
func (r Reports) GetMaxSize() int64 { return cmp.Or(r.MaxSize, defaultMaxReportSize) }

// SplitS3URL returns the bucket and the key prefix of an S3 store.
func (r Reports) SplitS3URL() (bucket, prefix string) {
	bucket, prefix, _ = strings.Cut(strings.TrimPrefix(r.Store, "s3://"), "/")
	return bucket, prefix
}

func (r *Reports) read(v value) error {
	err := fields{
		"store":    scalar(&r.Store, withZeroKeyword(StorePostgres, parseS3URL)),
		"endpoint": scalar(&r.Endpoint, parseS3Endpoint),
		"region":   scalar(&r.Region, parseName),
		"max_size": scalar(&r.MaxSize, parseReportSize),
	}.read(v)
	if err == nil && r.Store == "" && r.Endpoint+r.Region != "" {
		return v.errorf("endpoint and region apply only to an S3 store; add `store: s3://BUCKET/PREFIX`")
	}
	return err
}

func (r Reports) toMapping() mapping {
	maxSize := fmt.Sprint(r.GetMaxSize())
	if r.GetMaxSize()%humanize.MiByte == 0 {
		maxSize = fmt.Sprint(r.GetMaxSize()/humanize.MiByte, "MiB")
	}
	return mapping{"store", r.GetStore(), "endpoint", r.Endpoint, "region", r.Region, "max_size", maxSize}
}

var s3URLPattern = regexp.MustCompile(`^s3://[a-z0-9][a-z0-9.-]{1,62}(/\w[\w.=-]*)*$`)

// parseS3URL does not quote text, which may contain credentials.
func parseS3URL(text string) (string, error) {
	if text = strings.TrimRight(text, "/"); !s3URLPattern.MatchString(text) {
		return "", errors.New("expected s3://BUCKET or s3://BUCKET/PREFIX, without credentials")
	}
	return text, nil
}

func parseS3Endpoint(text string) (string, error) {
	endpoint, err := url.Parse(text)
	if err != nil || endpoint.Hostname() == "" || endpoint.User != nil || endpoint.RawQuery != "" || (endpoint.Scheme != "https" && endpoint.Scheme != "http") {
		return "", errors.New("expected a URL such as https://s3.example.com, without credentials")
	}
	return strings.TrimRight(text, "/"), nil
}

func parseReportSize(text string) (int64, error) {
	size, err := humanize.ParseBytes(text)
	// ParseBytes drops commas, so it would read 1,5GiB as 15GiB.
	if err != nil || strings.Contains(text, ",") || size < humanize.KiByte || size > maxReportSizeLimit {
		return 0, fmt.Errorf("expected a size from 1KiB to 4GiB, such as 512MiB, not %s", quote(text))
	}
	if size == defaultMaxReportSize {
		return 0, nil
	}
	return int64(size), nil
}
