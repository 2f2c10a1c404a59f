package report

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/jackc/pgx/v5"
	"github.com/klauspost/compress/zstd"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/queries"
)

// windowSize bounds the memory of one compression or decompression.
const windowSize = 2 << 20

// Upload stores content in the configured store, unless an intact copy exists. It
// spools the compressed bytes to a temporary file, since the hash is known only at
// the end. Content over reports.max_size gives an error that wraps
// [weirtype.ErrReportTooLarge]. The report is deleted unless a result refers to it within a day.
// size is the length of content, or -1 if that is unknown.
func (a *Archive) Upload(ctx context.Context, content io.Reader, size int64) (Report, error) {
	cfg, err := a.config.Get(ctx)
	if err != nil {
		return Report{}, err
	}
	maxSize := cfg.Reports.GetMaxSize()
	if size > maxSize {
		return Report{}, newTooLargeError(maxSize)
	}
	spool, err := os.CreateTemp("", "weir-report-")
	if err != nil {
		return Report{}, fmt.Errorf("spool the report: %w", err)
	}
	defer spool.Close()
	if err := os.Remove(spool.Name()); err != nil { // the space is freed however the process ends
		return Report{}, fmt.Errorf("spool the report: %w", err)
	}

	upload := queries.CommitReportUploadParams{Store: cfg.Reports.GetStore(), GracePeriod: gracePeriod}
	if upload.Sha256, upload.Size, err = compressReport(spool, io.LimitReader(content, maxSize+1)); err != nil {
		return Report{}, fmt.Errorf("receive the report: %w", err)
	}
	if upload.Size > maxSize {
		return Report{}, newTooLargeError(maxSize)
	}
	if size >= 0 && upload.Size != size {
		return Report{}, weirtype.Invalidf("expected a report of %d bytes, got %d", size, upload.Size)
	}
	if existing, isIntact, err := a.retainExisting(ctx, upload.Sha256); err != nil || isIntact {
		return existing, err
	}
	stored, err := a.storeBlob(ctx, spool, upload)
	if err != nil {
		return Report{}, fmt.Errorf("store the report in %s: %w", upload.Store, err)
	}
	return stored, nil
}

func newTooLargeError(maxSize int64) error {
	return &weirtype.InvalidError{Reason: fmt.Sprintf("%v (%d bytes)", weirtype.ErrReportTooLarge, maxSize), Err: weirtype.ErrReportTooLarge}
}

func compressReport(output io.Writer, content io.Reader) (hash string, size int64, err error) {
	encoder, err := zstd.NewWriter(output, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(windowSize), zstd.WithLowerEncoderMem(true), zstd.WithZeroFrames(true))
	if err != nil {
		return "", 0, err
	}
	hasher := sha256.New()
	size, err = io.Copy(io.MultiWriter(hasher, encoder), content)
	return hex.EncodeToString(hasher.Sum(nil)), size, errors.Join(err, encoder.Close())
}

// retainExisting reports whether the report is stored already. It reads the stored copy
// whole, so that scanning an image again repairs a report that was deleted or altered.
func (a *Archive) retainExisting(ctx context.Context, hash string) (existing Report, isIntact bool, err error) {
	row, err := queries.New(a.pool).RetainReport(ctx, gracePeriod, hash)
	if errors.Is(err, pgx.ErrNoRows) {
		return Report{}, false, nil
	} else if err != nil {
		return Report{}, false, fmt.Errorf("look up report %s: %w", hash, err)
	}
	existing = convertReport(queries.GetReportRow(row))
	if err := a.Copy(ctx, io.Discard, existing); err != nil {
		if errors.Is(err, weirtype.ErrReportDamaged) {
			err = nil
		}
		return Report{}, false, err
	}
	return existing, true, nil
}

func (a *Archive) storeBlob(ctx context.Context, spool *os.File, upload queries.CommitReportUploadParams) (Report, error) {
	store, err := a.openStore(ctx, upload.Store)
	if err != nil {
		return Report{}, err
	}
	if upload.StoredSize, err = spool.Seek(0, io.SeekCurrent); err != nil {
		return Report{}, err
	}
	if upload.BlobKey, err = queries.New(a.pool).BeginBlobUpload(ctx, upload.Store, gracePeriod); err != nil {
		return Report{}, err
	}
	if err := store.Put(ctx, upload.BlobKey, io.NewSectionReader(spool, 0, upload.StoredSize)); err != nil {
		return Report{}, err
	}
	row, err := queries.New(a.pool).CommitReportUpload(ctx, upload)
	if err == nil { // the upload may have repaired the input of other rows
		err = queries.New(a.pool).AdvanceChainsOfReport(ctx, row.ID)
	}
	return convertReport(queries.GetReportRow(row)), err
}
