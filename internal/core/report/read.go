package report

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"

	"github.com/jackc/pgx/v5"
	"github.com/klauspost/compress/zstd"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/blob"
	"github.com/weirq/weir/queries"
)

// Find returns the report with that SHA-256, or an error that wraps [weirtype.ErrReportNotFound].
func (a *Archive) Find(ctx context.Context, hash string) (Report, error) {
	row, err := queries.New(a.pool).GetReport(ctx, hash)
	if errors.Is(err, pgx.ErrNoRows) {
		return Report{}, &weirtype.InvalidError{Reason: fmt.Sprintf("no report with the SHA-256 %.80q is stored", hash), Err: weirtype.ErrReportNotFound}
	} else if err != nil {
		return Report{}, fmt.Errorf("look up report %s: %w", hash, err)
	}
	return convertReport(row), nil
}

// FindIntact is [Archive.Find], but rejects a report that is marked as damaged before any of it is read.
func (a *Archive) FindIntact(ctx context.Context, hash string) (Report, error) {
	report, err := a.Find(ctx, hash)
	if err != nil {
		return Report{}, err
	}
	isDamaged, err := queries.New(a.pool).IsReportDamaged(ctx, report.ID)
	if isDamaged {
		err = newDamagedError(report)
	}
	return report, err
}

// Copy writes a report's bytes to output. Its errors are those of [Archive.Open].
func (a *Archive) Copy(ctx context.Context, output io.Writer, report Report) error {
	content, err := a.Open(ctx, report)
	if err != nil {
		return err
	}
	defer content.Close()
	_, err = io.Copy(output, content)
	return err
}

// Open streams a report's bytes. If they are missing or do not match the SHA-256, Open
// or the last Read returns an error that wraps [weirtype.ErrReportDamaged], and the
// report is marked as damaged until it is read intact or uploaded again.
func (a *Archive) Open(ctx context.Context, report Report) (io.ReadCloser, error) {
	store, err := a.openStore(ctx, report.store)
	if err != nil {
		return nil, err
	}
	compressed, err := store.Open(ctx, report.blobKey)
	if errors.Is(err, blob.ErrNotFound) {
		return nil, a.recordIntegrity(ctx, report, false)
	} else if err != nil {
		return nil, fmt.Errorf("read report %s from %s: %w", report.SHA256, report.store, err)
	}
	reader := &verifyingReader{
		report: report, compressed: blobReader{ReadCloser: compressed}, hasher: sha256.New(),
		recordIntegrity: func(isIntact bool) error { return a.recordIntegrity(ctx, report, isIntact) },
	}
	if reader.decoder, err = zstd.NewReader(&reader.compressed, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(windowSize)); err != nil {
		return nil, errors.Join(err, compressed.Close())
	}
	return reader, nil
}

// recordIntegrity updates damaged_at, and returns the error to report for a damaged blob.
func (a *Archive) recordIntegrity(ctx context.Context, report Report, isIntact bool) error {
	db := queries.New(a.pool)
	changedCount, err := db.SetReportDamaged(ctx, !isIntact, report.ID, report.blobKey)
	if changedCount > 0 {
		err = db.AdvanceChainsOfReport(ctx, report.ID)
	}
	if err != nil {
		return fmt.Errorf("record the integrity of report %s: %w", report.SHA256, err)
	}
	if isIntact {
		return nil
	}
	return newDamagedError(report)
}

func newDamagedError(report Report) error {
	return &weirtype.InvalidError{Reason: fmt.Sprintf("report %s is missing or altered in %s", report.SHA256, report.store), Err: weirtype.ErrReportDamaged}
}

// blobReader records the store's error, to distinguish an outage from corrupt data.
type blobReader struct {
	io.ReadCloser
	err error
}

func (r *blobReader) Read(buffer []byte) (int, error) {
	byteCount, err := r.ReadCloser.Read(buffer)
	if err != nil && err != io.EOF { // a wrapped EOF is a broken connection
		r.err = err
	}
	return byteCount, err
}

type verifyingReader struct {
	report          Report
	compressed      blobReader
	decoder         *zstd.Decoder
	hasher          hash.Hash
	readByteCount   int64
	recordIntegrity func(isIntact bool) error
	finalErr        error
}

func (r *verifyingReader) Read(buffer []byte) (int, error) {
	if r.finalErr != nil {
		return 0, r.finalErr
	}
	byteCount, err := r.decoder.Read(buffer)
	r.hasher.Write(buffer[:byteCount])
	r.readByteCount += int64(byteCount)
	switch {
	case r.compressed.err != nil:
		r.finalErr = fmt.Errorf("read report %s from %s: %w", r.report.SHA256, r.report.store, r.compressed.err)
	case err != nil || r.readByteCount > r.report.Size:
		isIntact := errors.Is(err, io.EOF) && hex.EncodeToString(r.hasher.Sum(nil)) == r.report.SHA256
		if r.finalErr = r.recordIntegrity(isIntact); r.finalErr == nil {
			r.finalErr = io.EOF
		}
	}
	return byteCount, r.finalErr
}

func (r *verifyingReader) Close() error {
	r.decoder.Close()
	return r.compressed.Close()
}
