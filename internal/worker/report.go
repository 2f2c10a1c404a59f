package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/weirq/weir/client/weirtype"
)

// drainTransferTimeout is how long a drain retries while the report store fails. Other workers retry indefinitely.
const drainTransferTimeout = 15 * time.Second

// WriteReport stores content as the job's report, replacing that of an earlier call. It
// retries while the store is unavailable. Return its error from the handler: only a
// report over reports.max_size counts as an attempt. A probe's report is discarded.
func (j *Job) WriteReport(ctx context.Context, content io.Reader) (weirtype.StoredReport, error) {
	var stored weirtype.StoredReport
	if j.Probe {
		_, err := io.Copy(io.Discard, content)
		return stored, err
	}
	section, isSection := content.(*io.SectionReader)
	if !isSection {
		spool, err := createSpoolFile()
		if err != nil {
			return stored, j.recordTransferError(Stop(err))
		}
		defer spool.Close()
		size, err := io.Copy(spoolWriter{spool}, content)
		if err != nil {
			return stored, j.recordTransferError(err)
		}
		section = io.NewSectionReader(spool, 0, size)
	}
	offset, _ := section.Seek(0, io.SeekCurrent)
	size := max(section.Size()-offset, 0)
	err := j.retryTransfer(ctx, "store the report", func() (err error) {
		stored, err = j.loop.backend.UploadReport(ctx, j.Lease, io.NewSectionReader(section, offset, size), size)
		return err
	})
	j.ack.ReportSHA256 = stored.SHA256
	return stored, j.recordTransferError(err)
}

// OpenInput returns the report that a chained scanner reads, downloaded and verified.
// Return its error from the handler; it does not count as an attempt.
func (j *Job) OpenInput(ctx context.Context) (io.ReadCloser, error) {
	spool, err := createSpoolFile()
	if err != nil {
		return nil, j.recordTransferError(Stop(err))
	}
	if err := j.downloadInput(ctx, spool); err != nil {
		return nil, errors.Join(err, spool.Close())
	}
	return spool, nil
}

// SaveInput is OpenInput for a scanner that needs a path. It creates the file, readable only by its owner.
func (j *Job) SaveInput(ctx context.Context, path string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return j.recordTransferError(Stop(err))
	}
	return errors.Join(j.downloadInput(ctx, file), file.Close())
}

// downloadInput writes the input from the start of file, and leaves the file's offset unchanged.
func (j *Job) downloadInput(ctx context.Context, file *os.File) error {
	return j.recordTransferError(j.retryTransfer(ctx, "read the input", func() error {
		if err := file.Truncate(0); err != nil {
			return Stop(err)
		}
		return j.loop.backend.CopyInput(ctx, spoolWriter{io.NewOffsetWriter(file, 0)}, j.Lease)
	}))
}

func (j *Job) recordTransferError(err error) error {
	j.transferErr = cmp.Or(j.transferErr, err)
	return err
}

// createSpoolFile returns a temporary file without a name, so its space is freed however the process ends.
func createSpoolFile() (*os.File, error) {
	file, err := os.CreateTemp("", "weir-spool-")
	if err != nil {
		return nil, err
	}
	return file, os.Remove(file.Name())
}

// spoolWriter stops the worker if its disk is full, since that is no fault of the target.
type spoolWriter struct{ file io.Writer }

func (w spoolWriter) Write(data []byte) (int, error) {
	byteCount, err := w.file.Write(data)
	if err != nil {
		return byteCount, Stop(err)
	}
	return byteCount, nil
}

// retryTransfer calls transfer until it succeeds or fails permanently. Every error but
// weirtype.ErrReportTooLarge releases the claim with attempts unchanged.
func (j *Job) retryTransfer(ctx context.Context, action string, transfer func() error) error {
	startedAt := time.Now()
	for delay := minRetryDelay; ; delay = min(2*delay, maxRetryDelay) {
		err := transfer()
		_, isPermanent := errors.AsType[*weirtype.InvalidError](err)
		_, isLocal := errors.AsType[*outcomeError](err)
		switch {
		case err == nil, errors.Is(err, weirtype.ErrReportTooLarge):
			return err
		case ctx.Err() != nil, errors.Is(err, weirtype.ErrLeaseLost), errors.Is(err, weirtype.ErrReportDamaged):
			return &outcomeError{cause: fmt.Errorf("%s: %w", action, err), outcome: weirtype.Released}
		case isPermanent, isLocal, j.loop.Drain && time.Since(startedAt) > drainTransferTimeout:
			return Stop(fmt.Errorf("%s: %w", action, err))
		case delay == minRetryDelay:
			j.loop.Logger.Warn("cannot "+action+"; retrying, and no attempt is counted", "id", j.ID, "error", err)
		}
		select {
		case <-time.After(delay):
		case <-ctx.Done():
		}
	}
}
