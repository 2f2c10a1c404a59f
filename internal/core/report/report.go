// Package report stores scanners' reports, unchanged and once per SHA-256.
//
// weir.reports is authoritative: a report exists once its row is committed, which
// happens after its blob is written. A blob is listed in weir.orphan_blobs whenever
// no row refers to it, so a crash at any point leaves nothing that is never deleted.
package report

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/blob"
	"github.com/weirq/weir/internal/base/config"
	"github.com/weirq/weir/internal/core/configstore"
	"github.com/weirq/weir/queries"
)

// gracePeriod is how long an upload is kept although no result refers to it.
const gracePeriod = 24 * time.Hour

// Report is the metadata of a stored report.
type Report struct {
	ID int64
	// SHA256 is 64 lowercase hexadecimal digits.
	SHA256 string
	Size   int64

	store, blobKey string
}

func convertReport(row queries.GetReportRow) Report {
	return Report{ID: row.ID, SHA256: row.Sha256, Size: row.Size, store: row.Store, blobKey: row.BlobKey}
}

// S3Opener connects to an S3 store. s3blob.Open is one.
type S3Opener func(context.Context, config.Reports) (blob.Store, error)

// Archive reads and writes reports in every store. It is safe for concurrent use.
type Archive struct {
	pool   *pgxpool.Pool
	config *configstore.Cache
	openS3 S3Opener

	mu       sync.Mutex
	s3Stores map[config.Reports]blob.Store
}

// NewArchive returns the reports in pool. If openS3 is nil, only the PostgreSQL store is available.
func NewArchive(pool *pgxpool.Pool, openS3 S3Opener) *Archive {
	return &Archive{pool: pool, config: configstore.NewCache(pool), openS3: openS3, s3Stores: map[config.Reports]blob.Store{}}
}

// openStore returns the store with that name, which the config may no longer list.
func (a *Archive) openStore(ctx context.Context, name string) (blob.Store, error) {
	if name == config.StorePostgres {
		return blob.NewPostgres(a.pool), nil
	}
	if a.openS3 == nil {
		return nil, weirtype.Invalidf("the report store is %s and this program has no S3 client; pass s3store.Enable() to client.Connect, or use client.Dial", name)
	}
	settings, err := a.getStoreSettings(ctx, name)
	if err != nil {
		return nil, fmt.Errorf("read the settings of the report store %s: %w", name, err)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.s3Stores[settings] == nil {
		if a.s3Stores[settings], err = a.openS3(ctx, settings); err != nil {
			return nil, err
		}
	}
	return a.s3Stores[settings], nil
}

func (a *Archive) getStoreSettings(ctx context.Context, name string) (settings config.Reports, err error) {
	document, err := queries.New(a.pool).GetReportStoreSettings(ctx, name)
	if err != nil {
		return settings, err
	}
	err = json.Unmarshal(document, &settings)
	return settings, err
}
